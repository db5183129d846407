"""Visual Relationship Detection (Lu, Krishna, Bernstein and Fei-Fei, 2016)."""

from functools import partial
from pathlib import Path
from typing import Any

import msgspec

from sgg_keras.data.formats.building import merged_graph, name_at, read_names
from sgg_keras.data.formats.dataset import Dataset, files_by_split, split_named
from sgg_keras.data.formats.locating import DATA_FILES, first_folder, note_unread, visible
from sgg_keras.data.formats.parsing import Corners, FileName, Side, convert, read_json
from sgg_keras.errors import faults_in
from sgg_keras.files import is_file
from sgg_keras.graphs.scene_graph import SceneGraph

FORMAT = "VRD"
LOOKS_FOR = "annotations_train.json with objects.json and predicates.json"
BOX_FRAME = None


class _End(msgspec.Struct, gc=False):
    category: int
    bbox: Corners

    def as_object(self, labels: tuple[str, ...], field: str) -> tuple[str, Corners]:
        top, bottom, left, right = self.bbox
        return name_at(labels, self.category, field), (left, top, right, bottom)


class _Relation(msgspec.Struct, gc=False):
    subject: _End
    predicate: int
    object: _End


class _Size(msgspec.Struct, gc=False):
    width: Side
    height: Side


def open_dataset(path: Path) -> Dataset | None:
    root = path if path.is_dir() else path.parent
    folder = first_folder(root, "json_dataset")
    tables = folder / "objects.json", folder / "predicates.json"
    # COCO files go by the name annotations_train.json too.
    files = [file for file in visible(folder, "annotations_*.json") if path in (root, file)]
    files = [file for file in files if split_named(file.stem.partition("_")[2])]
    if not (files and any(table.exists() for table in tables)):
        return None
    labels, predicates = map(read_names, tables)
    known = [*files, *tables, *folder.glob("*_image_metadata.json")]
    note_unread(path, known, *DATA_FILES, "json_dataset/*.json")
    loaders = {part: partial(_read, file, labels, predicates) for part, file in files_by_split(files).items()}
    return Dataset(path, FORMAT, loaders, labels, predicates)


def _read(file: Path, labels: tuple[str, ...], predicates: tuple[str, ...]) -> list[SceneGraph]:
    split = file.stem.partition("_")[2]
    images = f"sg_{split}_images"
    folder = first_folder(file.parent, images, f"sg_dataset/{images}", f"../sg_dataset/{images}")
    size_file = file.with_name(f"{split}_image_metadata.json")
    recorded = read_json(size_file, dict[str, _Size]) if size_file.exists() else {}
    # One test picture is a .jpg in the annotations and a .gif everywhere else, so stems are compared.
    sizes = {name.rpartition(".")[0]: msgspec.structs.asdict(size) for name, size in recorded.items()}
    on_disk = {picture.stem: picture.name for picture in folder.glob("*.gif")}
    graphs = []
    for name, relations in read_json(file, dict[FileName, Any]).items():
        stem = name.rpartition(".")[0]
        image = on_disk[stem] if stem in on_disk and not is_file(folder / name) else name
        with faults_in(f"{file}, image {name}"):
            rows = []
            for relation in convert(relations, list[_Relation]):
                subject = relation.subject.as_object(labels, "subject.category")
                predicate = name_at(predicates, relation.predicate, "predicate")
                rows.append((subject, predicate, relation.object.as_object(labels, "object.category")))
            graphs.append(merged_graph(rows, image=image, folder=folder, **sizes.get(stem, {})))
    return graphs
