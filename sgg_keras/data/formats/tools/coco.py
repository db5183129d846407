"""COCO files: with `rel_annotations`, or with boxes alone as labelling tools export them."""

import logging
from collections.abc import Iterable, Sequence
from functools import partial
from pathlib import Path
from typing import Annotated, Any, TypeVar

import msgspec
import numpy as np

from sgg_keras.data.formats.building import checked_graph, refuse_misplaced_relations, tidy
from sgg_keras.data.formats.dataset import Dataset, files_by_split
from sgg_keras.data.formats.locating import DATA_FILES, locate, note_unread, visible
from sgg_keras.data.formats.parsing import Coordinate, FileName, Name, convert, decode, read_json, read_text
from sgg_keras.errors import InputError, faults_in
from sgg_keras.graphs.boxes import MAX_COORDINATE, Box, hull
from sgg_keras.graphs.scene_graph import SceneGraph

logger = logging.getLogger(__name__)

FORMAT = "COCO"
LOOKS_FOR = "a .json file with `images`, `annotations` and `categories`, or <split>/_annotations.coco.json"
BOX_FRAME = None
_PLACES = ("*/_annotations.coco.json", "annotations/instances_*.json", "annotations/*.json", "*.json")
_BACKGROUND = ("__background__", "background")

T = TypeVar("T")
_Id = int | str
# Some tools write 0 for a size that they do not know.
_Side = Annotated[int, msgspec.Meta(ge=0, le=int(MAX_COORDINATE))]


class Category(msgspec.Struct):
    id: _Id
    name: Name

    @property
    def is_background(self) -> bool:
        return self.id in (0, "0") and self.name.lower() in _BACKGROUND


class _Image(msgspec.Struct, gc=False):
    id: _Id
    file_name: FileName
    width: _Side | None = None
    height: _Side | None = None


class _Annotation(msgspec.Struct, gc=False):
    image_id: _Id
    category_id: _Id | None
    bbox: tuple[Coordinate, ...] | None
    id: _Id | None = None
    iscrowd: Any = 0
    attributes: Any = None

    @property
    def is_empty(self) -> bool:
        """Some tools write such an annotation for an image that has no object."""
        return not any(self.bbox or ())

    def box(self) -> Box:
        x, y, width, height = self.bbox or ()
        rotation = self.attributes.get("rotation") if isinstance(self.attributes, dict) else None
        if not rotation:
            return x, y, x + width, y + height
        # CVAT gives the box before it is turned about its centre.
        corners = [(across * width / 2, down * height / 2) for across in (-1, 1) for down in (-1, 1)]
        return hull(corners, convert({"rotation": rotation}, _Turn).rotation, (x + width / 2, y + height / 2))


class _Turn(msgspec.Struct):
    rotation: Coordinate


class Relation(msgspec.Struct, gc=False):
    image_id: _Id
    subject_id: _Id
    object_id: _Id
    predicate_id: _Id


class _Names(msgspec.Struct, kw_only=True):
    categories: list[Category]
    rel_categories: list[Category | Name] = []


class _File(_Names):
    images: list[_Image]
    annotations: list[_Annotation]
    rel_annotations: list[Relation] | None = None


def open_dataset(path: Path) -> Dataset | None:
    if not (files := find_files(path)):
        return None
    note_unread(path, files, *DATA_FILES, _PLACES[0])
    loaders = {split: partial(read_graphs, file) for split, file in files_by_split(files).items()}
    return Dataset(path, FORMAT, loaders, *declared(files))


def find_files(path: Path) -> list[Path]:
    places = (visible(path, place) for place in _PLACES) if path.is_dir() else [[path]]
    return next(filter(None, ([file for file in place if _is_coco(file)] for place in places)), [])


def declared(files: Sequence[Path]) -> tuple[list[str], list[str]]:
    """The labels and the predicates that the files list."""
    names = [read_json(file, _Names) for file in files]
    labels = names_of(entry for each in names for entry in each.categories)
    return labels, names_of(entry for each in names for entry in numbered(each.rel_categories))


def numbered(entries: Iterable[Category | str]) -> list[Category]:
    """A plain name has its position as its id."""
    return [Category(at, entry) if isinstance(entry, str) else entry for at, entry in enumerate(entries)]


def names_of(entries: Iterable[Category]) -> list[str]:
    return [tidy(entry.name) for entry in entries if not entry.is_background]


def read_file(file: Path) -> _File:
    text = read_text(file)
    with faults_in(file):
        content = decode(text, _File)
        if content.rel_annotations is None:
            refuse_misplaced_relations(text, "rel_annotations", known=["rel_categories"])
    return content


def read_graphs(file: Path, content: _File | None = None) -> list[SceneGraph]:
    """One for each of the file's images, in order. `content` stands in for what the file holds."""
    content = content or read_file(file)
    if empty := [number for number, annotation in enumerate(content.annotations) if annotation.is_empty]:
        logger.warning(
            "%s: left out %d empty annotations, such as annotations[%d]: they have no box.",
            *(file, len(empty), empty[0]),
        )
    with faults_in(file):
        return _graphs(content, locate([image.file_name for image in content.images], file))


def _is_coco(file: Path) -> bool:
    text = read_text(file) if file.suffix.lower() == ".json" else ""
    return '"images"' in text and '"annotations"' in text


def _graphs(content: _File, pictures: dict[str, tuple[str, Path]]) -> list[SceneGraph]:
    labels = _by_id(content.categories, "categories")
    predicates = _by_id(numbered(content.rel_categories), "rel_categories")
    objects: dict[_Id, list[_Annotation]] = {key: [] for key in _by_id(content.images, "images")}
    for number, annotation in enumerate(content.annotations):
        if annotation.is_empty:
            continue
        bbox, place = annotation.bbox or (), ("annotations", number)
        if len(bbox) != 4 or min(bbox[2:]) < 0:
            field = f"[{2 + (bbox[2] >= 0)}] is negative" if len(bbox) == 4 else f" has {len(bbox)} numbers"
            raise InputError(f"annotations[{number}].bbox{field}. Give x, y, width and height.")
        members = _find(objects, annotation.image_id, *place, "image_id", "images")
        if not _find(labels, annotation.category_id, *place, "category_id", "categories").is_background:
            members.append(annotation)

    rows: dict[_Id, list[tuple[int, str, int]]] = {key: [] for key in objects}
    positions: dict[_Id, dict[Any, int]] = {}
    for number, relation in enumerate(content.rel_annotations or ()):
        image, place = relation.image_id, ("rel_annotations", number)
        members = _find(objects, image, *place, "image_id", "images")
        if image not in positions:
            ids = _by_id(members, f"annotations of image {image}")
            positions[image] = {key: at for at, key in enumerate(ids)}
        predicate = _find(predicates, relation.predicate_id, *place, "predicate_id", "rel_categories")
        s = _find(positions[image], relation.subject_id, *place, "subject_id", "that image's boxes")
        o = _find(positions[image], relation.object_id, *place, "object_id", "that image's boxes")
        if not predicate.is_background:
            rows[image].append((s, tidy(predicate.name), o))
    if dropped := len(content.rel_annotations or ()) - sum(map(len, rows.values())):
        logger.warning(
            "Left out %d relations whose predicate is 0, which is named as the background.", dropped
        )

    graphs = []
    for entry in content.images:
        members, sized = objects[entry.id], entry.width and entry.height
        name, folder = pictures[entry.file_name]
        with faults_in(f"image {entry.file_name}"):
            graph = checked_graph(
                [tidy(labels[member.category_id].name) for member in members],
                [member.box() for member in members],
                rows[entry.id],
                image=name,
                width=entry.width if sized else None,
                height=entry.height if sized else None,
                data={"id": np.fromiter((member.id for member in members), object)},
                labelled=content.rel_annotations is not None,
                folder=folder,
            )
        graphs.append(graph)
    return graphs


def _by_id(entries: Iterable[Any], where: str) -> dict[Any, Any]:
    table = {}
    for entry in entries:
        if entry.id in table:
            raise InputError(f"{where}: the id {entry.id!r} is used twice. Give each its own.")
        table[entry.id] = entry
    return table


def _find(table: dict[Any, T], key: _Id | None, section: str, number: int, field: str, target: str) -> T:
    if key not in table:
        raise InputError(f"{section}[{number}].{field}: {key!r} is not an id in {target}.")
    return table[key]
