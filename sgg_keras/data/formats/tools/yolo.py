"""YOLO folders: for each picture a text file with a class number and a normalised box on each line."""

import logging
import math
import os
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from sgg_keras.data.formats.building import checked_graph, tidy, tidy_path
from sgg_keras.data.formats.dataset import UNSPLIT, Dataset, split_named
from sgg_keras.data.formats.locating import DATA_FILES, note_unread, visible
from sgg_keras.data.formats.parsing import convert, read_text
from sgg_keras.errors import InputError, faults_in
from sgg_keras.files import is_file
from sgg_keras.graphs.scene_graph import SceneGraph
from sgg_keras.pictures.opening import SUFFIXES, picture_size
from sgg_keras.settings import read_yaml

logger = logging.getLogger(__name__)

FORMAT = "YOLO"
LOOKS_FOR = "a .yaml file with `names`, or classes.txt or a .names file, beside pictures and their .txt files"
# Ultralytics measures and opens a photo as its EXIF tag says.
BOX_FRAME = "upright"
_YAML = (".yaml", ".yml")
_LISTS = ("classes.txt", "*.names", "labels/classes.txt")
# Boxes that were drawn at an edge poke outside a little.
_LOWEST, _HIGHEST = -0.1, 1.1
_EXPECTED = "a class number, then the centre's x and y, the width and the height, each from 0 to 1"


class _Description(msgspec.Struct):
    names: list[Any] | dict[Any, Any]
    path: str | None = None
    kpt_shape: tuple[int, int] | None = None


def is_description(path: Path) -> bool:
    """Whether this is a dataset's YAML file, and not one of settings."""
    if path.suffix.lower() not in _YAML or not is_file(path):
        return False
    return any(line.startswith("names") for line in read_text(path).splitlines())


def open_dataset(path: Path) -> Dataset | None:
    if path.is_dir():
        files = list(filter(is_description, visible(path, "*.y*ml"))) or visible(path, *_LISTS)[:1]
    else:
        files = [path] if is_description(path) or any(map(path.match, _LISTS)) else []
    if len(files) > 1:
        raise InputError(f"{path} has {files[0].name} and {files[1].name}. Name the one to read.")
    if not files:
        return None
    file, pose_width = files[0], None
    root = file.parent.parent if file.match("labels/classes.txt") else file.parent
    if file.suffix.lower() in _YAML:
        values = read_yaml(file)
        with faults_in(file):
            description = convert(
                {key: values.get(key) for key in _Description.__struct_fields__}, _Description
            )
            names, splits = _names(description.names), _described_splits(values, root, description.path)
        pose_width = description.kpt_shape and 4 + math.prod(description.kpt_shape)
    else:
        with faults_in(file):
            names, splits = _names(read_text(file).strip().splitlines()), {}
    note_unread(path, [root / "notes.json"], *DATA_FILES)
    splits = splits or _splits_by_folder(root)
    _mention_orphans([picture for pictures in splits.values() for picture in pictures], file)
    loaders = {name: partial(_read, each, root, names, pose_width) for name, each in splits.items()}
    return Dataset(path, FORMAT, loaders, labels=tuple(names.values()))


def _names(given: Sequence[Any] | Mapping[Any, Any]) -> dict[int, str]:
    numbered = {}
    for number, name in given.items() if isinstance(given, Mapping) else enumerate(given):
        # YAML reads `no` and `on` as truth values, and keeps no trace of the spelling.
        if not str(number).isdecimal() or type(name) not in (str, int) or not tidy(str(name)):
            raise InputError(
                f"class {number!r:.40} is {name!r:.40}. Give each class, from 0, a name; in YAML, in quotes."
            )
        numbered[int(number)] = tidy(str(name))
    return dict(sorted(numbered.items()))


def _described_splits(values: Mapping[str, Any], folder: Path, root: str | None) -> dict[str, list[Path]]:
    splits: dict[str, list[Path]] = {}
    for key, entries in values.items():
        if (name := split_named(str(key))) and entries:
            with faults_in(key):
                places = convert([entries] if isinstance(entries, str) else entries, list[str])
                pictures = [
                    each for place in places for each in _pictures(_found(place, folder, root), folder)
                ]
            # `val` is required there, so people who have none repeat `train`, and `val` for `test`.
            if pictures and pictures not in splits.values():
                splits[name] = pictures
    return {UNSPLIT: splits["train"]} if list(splits) == ["train"] else splits


def _found(place: str, folder: Path, root: str | None) -> Path:
    """The longest end of the path that exists, since these files name folders of other machines."""
    parts = Path(tidy_path(root or ""), tidy_path(place)).parts
    # A last name alone, such as `images`, could be another split's.
    least = min(2, len([part for part in Path(tidy_path(place)).parts if part != ".."]))
    for start in range(len(parts) - least + 1):
        if os.path.exists(path := folder.joinpath(*parts[start:])):  # noqa: PTH110
            return Path(os.path.normpath(path))
    raise InputError(f"{place!r:.200} is not in {folder}. Correct the path, or remove it.")


def _pictures(place: Path, folder: Path) -> list[Path]:
    """Those in and below a folder, or those that a text file lists."""
    if place.is_dir():
        return [path for path in visible(place, "**/*") if path.suffix.lower() in SUFFIXES]
    lines = filter(None, map(str.strip, read_text(place).splitlines()))
    return [
        _found(line, place.parent if tidy_path(line).startswith("./") else folder, None) for line in lines
    ]


def _splits_by_folder(root: Path) -> dict[str, list[Path]]:
    splits: dict[str, list[Path]] = {}
    for picture in _pictures(root / "images" if (root / "images").is_dir() else root, root):
        named = filter(None, map(split_named, picture.parent.relative_to(root).parts))
        splits.setdefault(next(named, UNSPLIT), []).append(picture)
    if not splits:
        raise InputError(f"{root} has no pictures, without whose sizes YOLO's boxes mean nothing. Add them.")
    if UNSPLIT in splits and len(splits) > 1:
        raise InputError(f"{splits[UNSPLIT][0]} is in no split's folder, as others are. Move it into one.")
    return splits


def _mention_orphans(pictures: Sequence[Path], names: Path) -> None:
    used = {file for picture in pictures if (file := _label_file(picture))}
    beside = {file for folder in {file.parent for file in used} for file in visible(folder, "*.txt")}
    if orphans := sorted(file for file in beside - used if file.name != names.name):
        logger.warning(
            "%d text files belong to no picture and are not read, such as %s.", len(orphans), orphans[0]
        )


def _read(
    pictures: Sequence[Path], root: Path, names: Mapping[int, str], pose_width: int | None
) -> list[SceneGraph]:
    graphs, bare = [], []
    for picture in pictures:
        width, height = picture_size(picture)
        file = _label_file(picture)
        rows = []
        for number, line in enumerate(read_text(file).splitlines() if file else (), start=1):
            with faults_in(f"{file}, line {number}"):
                rows += [_object(line, names, pose_width)] if line.strip() else []
        bare += [] if file else [picture]
        image = picture.relative_to(root) if picture.is_relative_to(root) else picture.absolute()
        fields = {"image": image.as_posix(), "folder": root, "width": width, "height": height}
        boxes = [_in_pixels(box, width, height) for _, box, _ in rows]
        scores = np.array([score for *_, score in rows])
        with faults_in(file):
            labels = [label for label, *_ in rows]
            graphs.append(checked_graph(labels, boxes, [], object_scores=scores, labelled=False, **fields))
    if bare:
        logger.warning("%d pictures have no label file and count as empty, such as %s.", len(bare), bare[0])
    return graphs


def _label_file(picture: Path) -> Path | None:
    """With `labels` for the last `images` in its path, or else beside it."""
    parts = picture.absolute().with_suffix(".txt").parts
    last = [at for at, part in enumerate(parts) if part == "images"][-1:]
    apart = [Path(*parts[:at], "labels", *parts[at + 1 :]) for at in last]
    return next(filter(is_file, (*apart, Path(*parts))), None)


def _object(line: str, names: Mapping[int, str], pose_width: int | None) -> tuple[str, np.ndarray, float]:
    """The label, the corners from 0 to 1, and the score."""
    try:
        number, *values = map(float, line.split())
    except ValueError:
        raise InputError(f"expected {_EXPECTED}, with spaces between, received {line!r:.80}.") from None
    if number not in names:
        raise InputError(f"class {number:g} has no name. There are {len(names)} names, which count from 0.")
    values = values[:4] if len(values) == pose_width else values
    if len(values) < 4 or not all(_LOWEST <= value <= _HIGHEST for value in values):
        raise InputError(f"expected {_EXPECTED}, received {line!r:.80}.")
    # An odd value at the end is a detector's confidence.
    score = min(max(values.pop(), 0.0), 1.0) if len(values) % 2 else 1.0
    points = np.reshape(values, (-1, 2))
    if len(points) > 2:
        return names[int(number)], np.concatenate([points.min(axis=0), points.max(axis=0)]), score
    centre, sides = points
    if sides.min() < 0:
        raise InputError(f"the width or the height is negative in {line!r:.80}.")
    return names[int(number)], np.concatenate([centre - sides / 2, centre + sides / 2]), score


def _in_pixels(shares: np.ndarray, width: int, height: int) -> np.ndarray:
    return (shares * [width, height, width, height]).round(3)
