"""Whatever `predict` is given, as a stream of scenes."""

import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from sgg_keras.data.formats import read_dataset
from sgg_keras.data.formats.json_lines import SUFFIXES as GRAPH_SUFFIXES
from sgg_keras.data.formats.json_lines import read_graphs
from sgg_keras.data.formats.orientation import turned_photo, upright
from sgg_keras.data.formats.sizes import measured
from sgg_keras.errors import InputError
from sgg_keras.graphs.boxes import check_boxes
from sgg_keras.graphs.scene_graph import SceneGraph
from sgg_keras.inference.detections import objects_in
from sgg_keras.inference.folders import Folder
from sgg_keras.pictures.frame import Frame
from sgg_keras.pictures.opening import PictureSource, open_picture, picture_size
from sgg_keras.pictures.sizing import PictureFormat

Source: TypeAlias = PictureSource | SceneGraph

_DATASET_SUFFIXES = (
    *GRAPH_SUFFIXES,
    ".json",
    ".csv",
    ".tsv",
    ".h5",
    ".yaml",
    ".yml",
    "classes.txt",
    ".names",
)


@dataclass(frozen=True)
class Failure:
    """Stands in the results for an input that could not be used."""

    image: str | None
    error: InputError


def is_many(source: Any) -> bool:
    """Whether `source` gives a list of results: a list or an iterator, a folder, or a dataset's file."""
    if isinstance(source, str | os.PathLike):
        return os.path.isdir(source) or _is_dataset_file(source)  # noqa: PTH112
    return isinstance(source, list | tuple | Iterator)


def listed(sources: str | Path | Iterable[Source]) -> Iterator[Any]:
    """The sources, for `count` and `scenes`, with each folder's contents looked up."""
    for source in [sources] if isinstance(sources, str | Path) else sources:
        is_folder = isinstance(source, str | os.PathLike) and os.path.isdir(source)  # noqa: PTH112
        yield Folder(Path(source)) if is_folder else source  # type: ignore[arg-type]


def count(sources: Sequence[Any]) -> int | None:
    """How many results `listed` sources give; None if that takes reading a dataset."""
    counts = [len(s.pictures) if isinstance(s, Folder) else not _is_dataset_file(s) for s in sources]
    return sum(counts) if all(counts) else None


def scenes(sources: Iterable[Any], sizing: PictureFormat | None) -> Iterator[SceneGraph | Failure]:
    """A scene per picture, and per image of a dataset."""
    for source in sources:
        try:
            if isinstance(source, Folder):
                yield from _folder_scenes(source, sizing)
            elif not _is_dataset_file(source):
                yield scene_of(source, sizing)
            elif os.fspath(source).lower().endswith(GRAPH_SUFFIXES):
                yield from _lines(Path(source))
            else:
                yield from map(measured, read_dataset(source).graphs())
        except InputError as error:
            yield Failure(os.fspath(source) if isinstance(source, str | os.PathLike) else None, error)


def _folder_scenes(folder: Folder, sizing: PictureFormat | None) -> Iterator[SceneGraph | Failure]:
    """Its own pictures, or else its dataset. A model that reads no pictures needs the dataset."""
    if sizing is None or not folder.pictures:
        try:
            dataset = read_dataset(folder.path)
        except InputError as error:
            if not folder.pictures:
                folder.mention_the_rest()
                raise InputError(f"{folder.path} holds no pictures of its own. {error}") from None
        else:
            yield from map(measured, dataset.graphs())
            return
    folder.mention_the_rest()
    yield from scenes(folder.pictures, sizing)


def _lines(path: Path) -> Iterator[SceneGraph]:
    started = False
    try:
        for graph in (graphs := read_graphs(path)):
            if graph.labels and turned_photo(graph):
                # All turned photos together decide which frame the boxes are in, as in `read_dataset`.
                yield from map(measured, upright([graph, *graphs], defined="upright"))
            else:
                yield measured(graph)
            started = True
    except InputError as error:
        raise InputError(f"{error}{' The file is read no further.' * started}") from None


def scene_of(source: Source, sizing: PictureFormat | None) -> SceneGraph:
    """A file's pixels are read only when a model needs them, so its graph holds none."""
    if isinstance(source, SceneGraph):
        return measured(source)
    if isinstance(source, str | os.PathLike):
        width, height = picture_size(source)
        return SceneGraph(image=os.fspath(source), width=width, height=height, labelled=False)
    if isinstance(source, bytes):
        width, height = picture_size(source)
        picture = open_picture(source, sizing.scaled_size(width, height) if sizing else None)
    else:
        picture = open_picture(source)
        width, height = picture.size
    return SceneGraph(frame=Frame(picture), width=width, height=height, labelled=False)


def with_detections(scene: SceneGraph, detections: Any, labels: Any = None, **others: Any) -> SceneGraph:
    """As `with_objects`, from another library's detections."""
    if clash := sorted(others.keys() & {"boxes", "scores"}):
        raise InputError(f"`detections` has its own {clash[0]}. Leave one of the two out.")
    found = objects_in(detections, labels)
    ids, size = found.pop("ids"), found["size"]
    if size and scene.width and size != (scene.width, scene.height):
        raise InputError(
            f"detections: they are for a picture of {size[0]}×{size[1]} pixels, and this one, upright, has "
            f"{scene.width}×{scene.height}. Give the picture that the detector was given."
        )
    given = with_objects(scene, **found | others)
    if ids is None:
        return given
    return replace(given, data=given.data | {"id": np.fromiter(map(int, ids), object)})


def with_objects(
    scene: SceneGraph,
    boxes: Any = None,
    labels: Sequence[str] | None = None,
    scores: Any = None,
    size: tuple[int, int] | None = None,
    features: Any = None,
) -> SceneGraph:
    """The scene's picture with the user's own objects. Without `labels`, each is the empty string."""
    if boxes is None:
        raise InputError("Give `boxes` too: N×4, as x1, y1, x2, y2 in pixels.")
    corners = _numbers("boxes", boxes)
    corners = corners if corners.size else corners.reshape(0, 4)
    if corners.ndim != 2 or corners.shape[1] != 4:
        raise InputError(f"boxes: expected N×4 (x1, y1, x2, y2), received shape {corners.shape}.")
    names = ("",) * len(corners) if labels is None else tuple(labels)
    if isinstance(labels, str) or not all(isinstance(name, str) for name in names):
        raise InputError(f"labels: expected a list of names such as 'person', received {labels!r:.80}.")
    confidences = np.ones(len(corners)) if scores is None else _numbers("scores", scores)
    if confidences.ndim != 1 or not ((confidences >= 0) & (confidences <= 1)).all():
        raise InputError(f"scores: expected a number from 0 to 1 for each box, received {scores!r:.80}.")
    rows = None if features is None else _numbers("features", features).astype(np.float32)
    for name, values in (("labels", names), ("scores", confidences), ("features", rows)):
        if values is not None and len(values) != len(corners):
            raise InputError(
                f"{name}: expected one for each of the {len(corners)} boxes, received {len(values)}."
            )
    width, height = scene.width, scene.height
    if size is not None:
        sides = _numbers("size", size)
        if sides.shape != (2,) or not (np.isfinite(sides) & (sides >= 1)).all():
            raise InputError(f"size: expected (width, height) in pixels, received {size!r:.80}.")
        width, height = map(int, sides)
    given = SceneGraph(
        labels=tuple(map(str, names)),
        boxes=corners,
        object_scores=confidences,
        image=scene.image,
        width=width,
        height=height,
        data={} if rows is None else {"features": rows},
        labelled=False,
        folder=scene.folder,
        frame=scene.frame,
    )
    check_boxes(given)
    return given


def _numbers(name: str, values: Any) -> np.ndarray:
    try:
        return np.atleast_1d(np.asarray(values, np.float64))
    except (TypeError, ValueError):
        raise InputError(f"{name}: expected an array of numbers, received {values!r:.80}.") from None


def _is_dataset_file(source: Any) -> bool:
    return isinstance(source, str | os.PathLike) and os.fspath(source).lower().endswith(_DATASET_SUFFIXES)
