"""Open Images as the scene-graph papers use it: the JSON files preprocessed for PySGG."""

import logging
from functools import partial
from pathlib import Path

import msgspec

from sgg_keras.data.formats.building import checked_graph, name_at, tidy
from sgg_keras.data.formats.dataset import Dataset, files_by_split, split_named
from sgg_keras.data.formats.locating import DATA_FILES, first_folder, note_unread, visible
from sgg_keras.data.formats.parsing import Corners, FileName, Name, Side, read_json
from sgg_keras.errors import InputError, faults_in
from sgg_keras.graphs.scene_graph import SceneGraph

logger = logging.getLogger(__name__)

FORMAT = "Open Images (preprocessed)"
LOOKS_FOR = "annotations/vrd-train-anno.json with categories_dict.json"
# As its publisher says: boxes are to be turned together with their picture.
BOX_FRAME = "stored"


class _Names(msgspec.Struct):
    obj: list[Name]
    rel: list[Name]


class _Record(msgspec.Struct, gc=False):
    img_fn: FileName
    img_size: tuple[Side, Side]
    bbox: list[Corners]
    det_labels: list[int]
    rel: list[tuple[int, int, int]]


def open_dataset(path: Path) -> Dataset | None:
    folder = first_folder(path, "annotations") if path.is_dir() else path.parent
    files = [file for file in visible(folder, "vrd-*-anno.json") if path.is_dir() or path == file]
    files = [file for file in files if split_named(file.name.split("-")[1])]
    if not files:
        return None
    note_unread(path, [*files, folder / "categories_dict.json"], *DATA_FILES)
    names = read_json(folder / "categories_dict.json", _Names)
    labels, predicates = tuple(map(tidy, names.obj)), tuple(map(tidy, names.rel))
    loaders = {part: partial(_read, file, labels, predicates) for part, file in files_by_split(files).items()}
    return Dataset(path, FORMAT, loaders, labels, predicates)


def _read(file: Path, labels: tuple[str, ...], predicates: tuple[str, ...]) -> list[SceneGraph]:
    folder = first_folder(file.parent, "images", "../images")
    records = read_json(file, list[_Record])
    graphs = []
    for number, record in enumerate(records):
        with faults_in(f"{file}, record {number} ({record.img_fn})"):
            if len(record.bbox) != len(record.det_labels):
                raise InputError(
                    f"{len(record.bbox)} boxes in `bbox` but {len(record.det_labels)} `det_labels`."
                )
            if record.bbox and record.rel:
                graph = checked_graph(
                    [name_at(labels, label, "det_labels") for label in record.det_labels],
                    record.bbox,
                    [(s, name_at(predicates, predicate, "rel"), o) for s, o, predicate in record.rel],
                    image=f"{record.img_fn}.jpg",
                    width=record.img_size[0],
                    height=record.img_size[1],
                    folder=folder,
                )
                graphs.append(graph)
    if skipped := len(records) - len(graphs):
        logger.info("%s: left out %d images without relations, as the papers do.", file, skipped)
    return graphs
