"""The scene-graph file: JSON Lines, one image a line. See docs/data.md."""

import logging
import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cache, partial
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec
import numpy as np

from sgg_keras.data.formats.building import checked_graph, refuse_misplaced_relations, tidy, tidy_path
from sgg_keras.data.formats.dataset import SPLIT_NAMES, UNSPLIT, Dataset, files_by_split, split_named
from sgg_keras.data.formats.locating import note_unread
from sgg_keras.data.formats.parsing import Corners, FileName, Side, decode
from sgg_keras.errors import InputError, faults_in
from sgg_keras.files import atomic, is_file
from sgg_keras.graphs.scene_graph import SceneGraph

logger = logging.getLogger(__name__)

FORMAT = "scene-graph file"
BOX_FRAME = "upright"
LOOKS_FOR = "a .jsonl file, or a folder with train.jsonl"
SUFFIXES = (".jsonl", ".ndjson")
MAX_LINE_LENGTH = 64_000_000

# Negative scores, such as logits, would rank wrongly once multiplied.
_Score = Annotated[float, msgspec.Meta(ge=0, le=1e9)]


class _Object(msgspec.Struct, gc=False):
    label: str
    box: Corners | None = None
    score: _Score = 1.0
    id: Any = None
    bbox: Any = None


class _Relation(msgspec.Struct, gc=False):
    subject: int
    predicate: str
    object: int
    score: _Score = 1.0


class _Line(msgspec.Struct, gc=False):
    objects: list[_Object]
    relations: list[_Relation] | None = None
    image: FileName | None = None
    width: Side | None = None
    height: Side | None = None
    nominal_size: bool = False
    features: FileName | None = None
    published_split: Literal["train", "validation", "test"] | None = None
    split: Any = None


def read_graphs(path: str | Path) -> Iterator[SceneGraph]:
    """The graphs of one scene-graph file, a line at a time."""
    return (graph for *_, graph in _read(Path(path)))


def write_graphs(path: str | Path, graphs: Iterable[SceneGraph]) -> None:
    """Writes a scene-graph file whole or not at all. Paths of files that exist are made relative to it."""
    write_splits(Path(path), {UNSPLIT: graphs})


def write_splits(path: Path, splits: Mapping[str, Iterable[SceneGraph]]) -> None:
    """Where there are several splits, each line names its own, so that they never get mixed."""
    home = path.parent.resolve()
    resolved = cache(Path.resolve)
    encoder = msgspec.json.Encoder(enc_hook=lambda numpy_scalar: numpy_scalar.item())
    with atomic(path) as scratch, scratch.open("wb") as file:
        for name, graphs in splits.items():
            for graph in graphs:
                line = graph.to_dict()
                if (folder := resolved(graph.folder or Path())) != home:
                    for key in line.keys() & {"image", "features"}:
                        line[key] = _moved(line[key], folder, home)
                if len(splits) > 1:
                    line["published_split"] = name
                file.write(encoder.encode(line) + b"\n")


def _moved(name: str, folder: Path, home: Path) -> str:
    """A path that leads nowhere is only a key, and an absolute one stays right: both are kept."""
    target = folder / name
    if not is_file(target) or Path(name).is_absolute():
        return name
    try:
        return Path(os.path.relpath(target, home)).as_posix()
    except ValueError:  # No relative path leads to another drive on Windows.
        return target.as_posix()


def open_dataset(path: Path) -> Dataset | None:
    if path.is_dir():
        files = _split_files(path)
        if "train" not in files:
            return None
        note_unread(path, files.values(), "*.[jJ][sS][oO][nN]*", "*.ndjson*", "*.csv")
        if len(files) == 1 and any(next(_read(files["train"]), (None, None))[:2]):
            return Dataset(path, FORMAT, _by_line(files["train"]))
        return _folder(path, files)
    return Dataset(path, FORMAT, _by_line(path)) if path.suffix.lower() in SUFFIXES else None


def _by_line(path: Path) -> dict[str, Callable[[], list[SceneGraph]]]:
    """The splits that a file's lines name."""
    lines = [(published or own, graph) for published, own, graph in _read(path)]
    if not lines:
        raise InputError(f"{path} is empty. It needs a line of JSON for each image.")
    splits: dict[str, list[SceneGraph]] = {}
    for name, graph in lines:
        splits.setdefault(split_named(str(name)) or UNSPLIT, []).append(graph)
    odd = next((name for name, _ in lines if name is not None and not split_named(str(name))), None)
    if UNSPLIT in splits and len(splits) > 1:
        fault = "only some lines have" if odd is None else f"{odd!r:.60} is no known"
        raise InputError(
            f"{path}: {fault} `published_split` or `split`. "
            "Give train, validation or test to all of the lines or to none."
        )
    if odd is not None:
        logger.warning("%s: `split` is ignored, since %.60r is not train, validation or test.", path, odd)
    return {name: graphs.copy for name, graphs in splits.items()}


def as_before_format_3(dataset: Dataset) -> Dataset:
    """The splits that such a run was given: it knew no `split` key, and only the plainest file names."""
    path = dataset.path
    if dataset.format != FORMAT:
        return dataset
    files = _plainly_named(path) if path.is_dir() else {} if next(_read(path))[0] else {UNSPLIT: path}
    if not files.keys() & {"train", UNSPLIT}:
        return dataset
    earlier = _folder(path, files)
    earlier.adjust = dataset.adjust
    return earlier


def _plainly_named(folder: Path) -> dict[str, Path]:
    return files_by_split([file for name in SPLIT_NAMES if (file := folder / f"{name}.jsonl").is_file()])


def _split_files(folder: Path) -> dict[str, Path]:
    files = _plainly_named(folder)
    for file in sorted(folder.iterdir()):
        if file.suffix.lower() in SUFFIXES and (name := split_named(file.stem)) and file.is_file():
            files.setdefault(name, file)
    return files


def _folder(path: Path, files: Mapping[str, Path]) -> Dataset:
    return Dataset(path, FORMAT, {part: partial(_read_all, file, part) for part, file in files.items()})


def _read_all(path: Path, part: str) -> list[SceneGraph]:
    lines = [(split_named(str(published or own)), graph) for published, own, graph in _read(path)]
    if part != UNSPLIT and (others := sum(name not in (None, part) for name, _ in lines)):
        logger.warning(
            "%s: %d lines name another split, but the file's name makes them %s.", path, others, part
        )
    return [graph for _, graph in lines]


def _read(path: Path) -> Iterator[tuple[str | None, Any, SceneGraph]]:
    """Each line's `published_split`, its `split` and its graph."""
    if path.is_dir() or not path.exists():
        raise InputError(f"{path}: expected a scene-graph file (.jsonl), but there is no such file.")
    folder = path.parent
    # Bytes that are not UTF-8 pass here and are refused by the parser, which knows the line.
    with path.open(encoding="utf-8-sig", errors="surrogateescape") as file:
        for number, text in enumerate(iter(partial(file.readline, MAX_LINE_LENGTH + 1), ""), start=1):
            with faults_in(f"{path}, line {number}"):
                if len(text) > MAX_LINE_LENGTH:
                    raise InputError(f"longer than {MAX_LINE_LENGTH:,} characters. Write one image a line.")
                # Joining files with `cat` leaves their byte-order marks at the start of lines.
                if not (text := text.lstrip("\ufeff").strip()):
                    continue
                if text == "{" or text[0] == "[":
                    raise InputError(
                        "expected one whole image on each line, as `jq -c` writes it, and no list."
                    )
                line = decode(text, _Line)
                if line.relations is None:
                    refuse_misplaced_relations(text, "relations")
                graph = _graph(line, folder)
            yield line.published_split, line.split, graph


def _graph(line: _Line, folder: Path) -> SceneGraph:
    objects, relations = line.objects, line.relations or []
    boxes = [entry.box for entry in objects]
    located = None not in boxes
    if not located and any(boxes):
        raise InputError(f"objects[{boxes.index(None)}].box is missing. Give every object a box, or none.")
    if not located and objects[0].bbox is not None:
        raise InputError("objects[0]: looked for `box` (x1, y1, x2, y2), but found `bbox`. Rename that key.")
    if (line.width is None) != (line.height is None):
        raise InputError("give both `width` and `height`, or neither.")
    ids = tuple([entry.id for entry in objects])
    graph = checked_graph(
        [tidy(entry.label) for entry in objects],
        boxes if located else None,
        [(entry.subject, tidy(entry.predicate), entry.object) for entry in relations],
        object_scores=np.array([entry.score for entry in objects]),
        relation_scores=np.array([entry.score for entry in relations]),
        image=line.image and tidy_path(line.image),
        width=line.width,
        height=line.height,
        nominal_size=line.nominal_size,
        data={} if ids.count(None) == len(ids) else {"id": np.fromiter(ids, object)},
        features=line.features and tidy_path(line.features),
        labelled=line.relations is not None,
        folder=folder,
    )
    for names, field in ((graph.labels, "objects[{}].label"), (graph.predicates, "relations[{}].predicate")):
        if "" in names:
            raise InputError(f"{field.format(names.index(''))} is empty. Give it a name.")
    return graph
