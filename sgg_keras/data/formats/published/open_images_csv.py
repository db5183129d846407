"""Open Images as Google publishes it: a CSV row for each relation, with normalised boxes."""

import csv
import logging
import re
from collections.abc import Iterator
from functools import partial
from itertools import chain, islice
from pathlib import Path

from sgg_keras.data.formats.building import merged_graph, tidy
from sgg_keras.data.formats.dataset import Dataset, files_by_split
from sgg_keras.data.formats.locating import DATA_FILES, first_folder, note_unread, visible
from sgg_keras.data.formats.parsing import NOT_UTF8
from sgg_keras.data.formats.sizes import measured
from sgg_keras.errors import InputError, faults_in
from sgg_keras.graphs.boxes import Box
from sgg_keras.graphs.scene_graph import SceneGraph

logger = logging.getLogger(__name__)

FORMAT = "Open Images (CSV)"
LOOKS_FOR = "*vrd*.csv with the columns ImageID, LabelName1, LabelName2, XMin1, …, RelationshipLabel"
# Its boxes are for the stored pixels, and `measured` has turned them.
BOX_FRAME = "upright"
# The long side of the published pictures, so that a box's one extra pixel weighs about what it should.
NOMINAL_SIDE = 1024
_NAMES = ("ImageID", "LabelName1", "LabelName2", "RelationshipLabel")
_CORNERS = ("XMin1", "YMin1", "XMax1", "YMax1", "XMin2", "YMin2", "XMax2", "YMax2")
_COLUMNS = _NAMES + _CORNERS
_TABLES = ("class", "description")
_ATTRIBUTE = "is"
_ROUNDED_ID = re.compile(r"\d([.,]\d+)?E[+-]\d+")
# Spreadsheets put a title or a `sep=` line above the header.
_HEADER_LINES = 20

_Relation = tuple[tuple[str, Box], str, tuple[str, Box]]


def open_dataset(path: Path) -> Dataset | None:
    if path.is_dir():
        files = visible(path, "*vrd*.csv", "annotations/*vrd*.csv")
        # The challenge's name tables and its lists of boxes and image labels have "vrd" in their names too.
        files = [file for file in files if not re.search("classes|bbox|labels", file.name)]
    else:
        files = [path] if path.suffix.lower() in (".csv", ".tsv") else []
    if not files:
        return None
    tables = visible(path, *(f"{place}*{word}*.csv" for place in ("", "annotations/") for word in _TABLES))
    note_unread(path, [*files, *tables], *DATA_FILES, "*.csv", "annotations/*.csv")
    loaders = {split: partial(_read, file, split) for split, file in files_by_split(files).items()}
    return Dataset(path, FORMAT, loaders)


def _read(file: Path, split: str) -> list[SceneGraph]:
    tables = [table for table in visible(file.parent, "*class*.csv") if table != file]
    names = {row[0].strip(): tidy(row[1]) for table in tables for _, row in _rows(table) if len(row) > 1}
    images: dict[str, list[_Relation]] = {}
    attributes = 0
    for line, cells in _records(file):
        image, subject, object_, predicate = (cell.strip() for cell in cells[:4])
        if predicate == _ATTRIBUTE:
            attributes += 1
            continue
        with faults_in(f"{file}, line {line}"):
            _check_names(image, subject, object_, predicate)
            boxes = _box(cells[4:8], _CORNERS[:4]), _box(cells[8:], _CORNERS[4:])
        first, second = names.get(subject) or tidy(subject), names.get(object_) or tidy(object_)
        images.setdefault(image, []).append(((first, boxes[0]), tidy(predicate), (second, boxes[1])))

    folder = first_folder(file.parent, split, f"images/{split}", "images", f"../{split}", "../images")
    size = {"width": NOMINAL_SIDE, "height": NOMINAL_SIDE, "nominal_size": True}
    graphs = []
    for image, relations in images.items():
        with faults_in(f"{file}, image {image}"):
            graphs.append(measured(merged_graph(relations, image=f"{image}.jpg", folder=folder, **size)))
    _report(file, graphs, attributes)
    return graphs


def _rows(file: Path) -> Iterator[tuple[int, list[str]]]:
    """The rows that are not blank, with their line numbers."""
    try:
        with file.open(encoding="utf-8-sig", newline="") as text:
            head = list(islice(text, _HEADER_LINES))
            # The header decides, since rows may have decimal commas; a name table has none.
            sample = next((line for line in head if "imageid" in line.lower()), "".join(head))
            delimiter = max(",;\t|", key=sample.count)
            reader = csv.reader(chain(head, text), delimiter=delimiter, skipinitialspace=True, strict=True)
            yield from ((reader.line_num, row) for row in reader if "".join(row).strip())
    except UnicodeDecodeError:
        raise InputError(f"{file}: {NOT_UTF8}") from None
    except csv.Error as error:
        raise InputError(f"{file}, line {reader.line_num}: {error}. Check its quotes.") from None


def _records(file: Path) -> Iterator[tuple[int, list[str]]]:
    """Each row's cells in the order of `_COLUMNS`."""
    rows = _rows(file)
    headers = ([cell.strip().lower() for cell in row] for _, row in islice(rows, _HEADER_LINES))
    header = next((row for row in headers if "imageid" in row), [])
    header = ["relationshiplabel" if name == "relationlabel" else name for name in header]
    if wrong := [name for name in _COLUMNS if header.count(name.lower()) != 1]:
        raise InputError(
            f"{file} is not Open Images' list of relations: it needs one column each of {', '.join(wrong)}."
        )
    positions = [header.index(name.lower()) for name in _COLUMNS]
    last = max(positions)
    for line, row in rows:
        if len(row) <= last or "".join(row[len(header) :]).strip():
            raise InputError(
                f"{file}, line {line}: {len(row)} cells where the header has {len(header)}. "
                "Is the line truncated, or has a value a separator in it?"
            )
        yield line, [row[position] for position in positions]


def _check_names(*names: str) -> None:
    if "" in names:
        raise InputError(f"{_NAMES[names.index('')]} is empty.")
    if _ROUNDED_ID.fullmatch(names[0]):
        raise InputError(
            f"ImageID {names[0]} was turned into a number by a spreadsheet. Import that column as text."
        )


def _box(cells: list[str], columns: tuple[str, ...]) -> Box:
    values = []
    for cell, column in zip(cells, columns, strict=True):
        try:
            # No value is over 1, so a comma can only be the decimal mark.
            value = float(cell.replace(",", "."))
        except ValueError:
            value = -1
        if not 0 <= value <= 1:
            raise InputError(f"{column} is {cell!r}, but must be a number from 0 to 1.")
        values.append(value * NOMINAL_SIDE)
    for low, high in ((0, 2), (1, 3)):
        if values[low] > values[high]:
            raise InputError(f"the box is inverted: {columns[low]} is greater than {columns[high]}.")
    return tuple(values)


def _report(file: Path, graphs: list[SceneGraph], attributes: int) -> None:
    if attributes:
        logger.info("%s: left out %d `is` rows, which are attributes and not relations.", file, attributes)
    if unnamed := {label for graph in graphs for label in graph.labels if label.startswith("/m/")}:
        logger.warning(
            "%s: %d labels, such as %s, stay ids. Put class-descriptions-boxable.csv beside it.",
            *(file, len(unnamed), min(unnamed)),
        )
    if nominal := sum(graph.nominal_size for graph in graphs):
        logger.warning(
            "%s: %d of %d pictures are not there to give their size, so their boxes are laid on a square "
            "of %d pixels. Overlaps hold to about a pixel; shapes and angles are stretched.",
            *(file, nominal, len(graphs), NOMINAL_SIDE),
        )
