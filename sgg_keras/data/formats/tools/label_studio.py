"""Label Studio's own JSON export: a list of tasks, with regions in percent and relations between them."""

import logging
import math
import re
from collections import defaultdict
from functools import partial
from pathlib import Path
from typing import Any, Literal

import msgspec
import numpy as np

from sgg_keras.data.formats.building import Row, checked_graph, tidy
from sgg_keras.data.formats.dataset import Dataset, files_by_split
from sgg_keras.data.formats.locating import DATA_FILES, locate, note_unread, visible
from sgg_keras.data.formats.parsing import Coordinate, FileName, Name, Side, convert, read_json, read_text
from sgg_keras.errors import InputError, faults_in
from sgg_keras.files import is_file
from sgg_keras.graphs.boxes import Box, hull
from sgg_keras.graphs.scene_graph import SceneGraph

logger = logging.getLogger(__name__)

FORMAT = "Label Studio"
LOOKS_FOR = "its JSON export: a list of tasks with `data` and `annotations`"
# It measures the picture as the browser shows it.
BOX_FRAME = "upright"
OWN_FILE = "picture_file"
"""The key of a task's `data` in which pre-annotations say where the picture is on this machine."""
_SHAPES = ("rectangle", "polygon", "ellipse")
_UNNAMED_RELATIONS = "relations without a label"
_PICTURE = re.compile(r"\.(jpe?g|png|webp|bmp|gif|tiff?|avif|hei[cf])($|\?)", re.IGNORECASE)
_Id = str | int


class _Task(msgspec.Struct):
    data: dict[str, Any]
    annotations: list["_Annotation"] = []
    id: Any = None


class _Annotation(msgspec.Struct):
    result: list[dict[str, Any]] | None = None
    was_cancelled: bool = False
    ground_truth: bool = False
    updated_at: str | None = None


class _Result(msgspec.Struct):
    type: Name


class _Relation(msgspec.Struct):
    from_id: _Id
    to_id: _Id
    direction: Literal["right", "left", "bi"] = "right"
    labels: list[Name] | None = None


class _Shape(msgspec.Struct, rename="camel"):
    x: Coordinate | None = None
    y: Coordinate | None = None
    width: Coordinate | None = None
    height: Coordinate | None = None
    radius_x: Coordinate | None = None
    radius_y: Coordinate | None = None
    rotation: Coordinate | None = None
    points: list[tuple[Coordinate, Coordinate]] = []


class _Region(msgspec.Struct):
    """Its `image_rotation` only turned the view: the value is for the unturned picture."""

    value: _Shape
    original_width: Side
    original_height: Side
    item_index: int | None = None

    def box(self) -> Box:
        shape, across, down = self.value, self.original_width / 100, self.original_height / 100
        if shape.points:
            return hull([(x * across, y * down) for x, y in shape.points])
        if shape.x is None or shape.y is None:
            raise InputError("value: `x` or `y` is missing.")
        # A rectangle turns about its first corner and an ellipse about its centre, in pixels.
        turn = partial(hull, degrees=shape.rotation or 0, pivot=(shape.x * across, shape.y * down))
        if shape.width is not None and shape.height is not None:
            return turn([(x, y) for x in (0, shape.width * across) for y in (0, shape.height * down)])
        if shape.radius_x is None or shape.radius_y is None:
            raise InputError("value: `width` or `height` is missing.")
        angles = [math.radians(degrees) for degrees in range(360)]
        wide, high = shape.radius_x * across, shape.radius_y * down
        return turn([(wide * math.cos(angle), high * math.sin(angle)) for angle in angles])


def open_dataset(path: Path) -> Dataset | None:
    candidates = visible(path, "*.json", "annotations/*.json") if path.is_dir() else [path]
    if not (files := [file for file in candidates if _is_export(file, file == path)]):
        return None
    note_unread(path, files, *DATA_FILES)
    loaders = {split: partial(_read, file) for split, file in files_by_split(files).items()}
    return Dataset(path, FORMAT, loaders)


def _is_export(file: Path, named: bool) -> bool:
    text = read_text(file) if file.suffix.lower() == ".json" else ""
    if named and '"annotation_id"' in text and '"original_width"' in text and '"annotations"' not in text:
        raise InputError(
            f"{file} is Label Studio's JSON-MIN, which has no relations. Export as JSON instead."
        )
    if named and '"predictions"' in text and f'"{OWN_FILE}"' in text and '"annotations"' not in text:
        raise InputError(f"{file} holds pre-annotations. Correct them in Label Studio, and export as JSON.")
    return bool(re.match(r"\s*\[", text)) and '"data"' in text and '"annotations"' in text


def _read(file: Path) -> list[SceneGraph]:
    graphs = []
    left_out: defaultdict[str, list[str]] = defaultdict(list)
    for number, task in enumerate(read_json(file, list[_Task])):
        place, omitted = f"task {task.id}" if task.id is not None else f"[{number}]", []
        done = [annotation for annotation in task.annotations if not annotation.was_cancelled]
        with faults_in(f"{file}, {place}"):
            if done:
                # Of equals, `max` takes the first.
                chosen = max(reversed(done), key=lambda each: (each.ground_truth, each.updated_at or ""))
                omitted += ["annotations besides their task's ground truth or latest"] * (len(done) - 1)
                graphs.append(_graph(task, chosen.result or [], omitted))
            else:
                omitted.append("tasks that were cancelled or not annotated")
        for what in omitted:
            left_out[what].append(place)

    related = any(graph.predicates for graph in graphs)
    if _UNNAMED_RELATIONS in left_out and not related:
        raise InputError(
            f"{file}: no relation has a label. List the predicates in a <Relations> tag of Label Studio's "
            "labelling interface, choose one for each relation, and export again."
        )
    for what, places in left_out.items():
        logger.warning("%s: left out %d %s, such as in %s.", file, len(places), what, places[0])
    if not any(graph.labels for graph in graphs):
        raise InputError(f"{file}: no task of this Label Studio export has a submitted, labelled box.")
    pictures = locate([graph.image or "" for graph in graphs], file)
    for graph in graphs:
        graph.image, graph.folder = pictures[graph.image or ""]
        graph.labelled = related
    return graphs


def _graph(task: _Task, results: list[dict[str, Any]], omitted: list[str]) -> SceneGraph:
    regions: dict[str, _Region] = {}
    labels: defaultdict[str, list[str]] = defaultdict(list)
    relations, known, drawn, tag = [], set(), set(), "image"
    for number, result in enumerate(results):
        # The parts of one region, such as its shape, its label and a choice, share an id.
        key = str(result.get("id", f"#{number}"))
        known.add(key)
        with faults_in(f"result[{number}]"):
            kind = convert(result, _Result).type.lower()
            if kind == "relation":
                relations.append(convert(result, _Relation))
            elif kind.removesuffix("labels") in _SHAPES:
                regions[key], tag = convert(result, _Region), str(result.get("to_name"))
            elif "original_width" in result:
                drawn.add(key)
            if kind.endswith("labels"):
                value = convert(result.get("value"), dict[str, Any])
                labels[key] += map(tidy, convert(value.get(kind) or [], list[Name]))

    sizes = {(region.original_width, region.original_height) for region in regions.values()}
    if len(sizes) > 1 or any(region.item_index for region in regions.values()):
        raise InputError("its regions are on several pictures. Give each picture a task of its own.")
    omitted += ["regions that are no rectangle, polygon or ellipse"] * len(drawn - regions.keys())
    omitted += ["regions without a label" for key in regions if not labels[key]]
    positions = {key: at for at, key in enumerate(key for key in regions if labels[key])}
    if doubled := [key for key in positions if len(set(labels[key])) > 1]:
        raise InputError(f"the region {doubled[0]} has the labels {labels[doubled[0]]}. Keep one.")
    width, height = sizes.pop() if sizes else (None, None)
    return checked_graph(
        [labels[key][0] for key in positions],
        [regions[key].box() for key in positions],
        [row for relation in relations for row in _rows(relation, positions, known, omitted)],
        image=_picture(task.data, tag),
        width=width,
        height=height,
        data={"id": np.fromiter(positions, object)},
    )


def _rows(relation: _Relation, positions: dict[str, int], known: set[str], omitted: list[str]) -> list[Row]:
    ends = str(relation.from_id), str(relation.to_id)
    if unknown := [end for end in ends if end not in known]:
        raise InputError(f"a relation names the region {unknown[0]!r}, which is not in its annotation.")
    if not all(end in positions for end in ends):
        omitted.append("relations of a region that was left out")
        return []
    if not relation.labels:
        omitted.append(_UNNAMED_RELATIONS)
        return []
    start, end = positions[ends[0]], positions[ends[1]]
    pairs = {"right": [(start, end)], "left": [(end, start)], "bi": [(start, end), (end, start)]}
    return [(s, tidy(label), o) for label in relation.labels for s, o in pairs[relation.direction]]


def _picture(data: dict[str, Any], tag: str) -> str:
    """The export does not say which key of `data` the picture's tag reads."""
    texts = {key: value for key, value in data.items() if isinstance(value, str)}
    if OWN_FILE in texts and is_file(Path(texts[OWN_FILE])):
        return texts[OWN_FILE]
    keys = [key for key in (tag, "image") if key in texts][:1]
    keys = keys or [key for key in texts if len(texts) == 1 or _PICTURE.search(texts[key])]
    if len(keys) != 1:
        raise InputError(f"it is unclear which of {list(data)} in `data` is the picture. Name it `image`.")
    return convert({keys[0]: texts[keys[0]]}, dict[str, FileName])[keys[0]]
