"""RelTR's layout (Cong, Yang and Rosenhahn): a COCO file for each split, and their relations in rel.json."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import msgspec

from sgg_keras.data.formats.dataset import UNSPLIT, Dataset, files_by_split, split_named
from sgg_keras.data.formats.locating import DATA_FILES, note_unread
from sgg_keras.data.formats.parsing import Name, convert, read_json
from sgg_keras.data.formats.tools import coco
from sgg_keras.errors import InputError, faults_in
from sgg_keras.graphs.scene_graph import SceneGraph

FORMAT = "RelTR"
LOOKS_FOR = "rel.json beside train.json, val.json and test.json in COCO's format"
BOX_FRAME = None
_RELATIONS = "rel.json"


class _Names(msgspec.Struct):
    rel_categories: list[coco.Category | Name]


def open_dataset(path: Path) -> Dataset | None:
    folder = path if path.is_dir() else path.parent
    homes = [home for home in (folder, folder / "annotations") if (home / _RELATIONS).is_file()]
    if not homes or not (files := coco.find_files(folder if path.name == _RELATIONS else path)):
        return None
    source = homes[0] / _RELATIONS
    content = read_json(source, dict[str, Any])
    with faults_in(source):
        predicates = coco.numbered(convert(content, _Names).rel_categories)
    note_unread(path, [source, *files], *DATA_FILES)
    keys = {split: key for key in content if (split := split_named(key))}

    def load(split: str, file: Path) -> list[SceneGraph]:
        split = split_named(file.stem) or split
        key = next(iter(keys.values())) if split == UNSPLIT and len(keys) == 1 else keys.get(split)
        if key is None:
            raise InputError(
                f"{source} has no relations for {file.name}. "
                "Name the file and its key alike: train, val or test."
            )
        return _read(file, content[key], predicates, f"{source}, {key}")

    loaders = {split: partial(load, split, file) for split, file in files_by_split(files).items()}
    return Dataset(path, FORMAT, loaders, coco.declared(files)[0], coco.names_of(predicates))


def _read(file: Path, listed: Any, predicates: list[coco.Category], place: str) -> list[SceneGraph]:
    content = coco.read_file(file)
    if content.rel_annotations:
        raise InputError(
            f"{file} has `rel_annotations`, and {_RELATIONS} lies beside it. Keep only one of them."
        )
    images = {str(image.id): image.id for image in content.images}
    members: dict[str, list[Any]] = {key: [] for key in images}
    for number, annotation in enumerate(content.annotations):
        if annotation.id is None:
            annotation.id = f"#{number}"
        # RelTR's loader drops crowds before it counts.
        if not annotation.iscrowd:
            members.setdefault(str(annotation.image_id), []).append(annotation.id)

    content.rel_categories, content.rel_annotations = list(predicates), []
    known = {entry.id for entry in predicates}
    with faults_in(place):
        triplets = convert(listed, dict[str, Any])
        for key, rows in triplets.items():
            if key not in images:
                raise InputError(f"{key!r} is not the id of an image in {file.name}.")
            with faults_in(f"image {key}"):
                # Subject and object as positions among the image's annotations, then the predicate.
                checked = convert(rows, list[tuple[int, int, int]])
            for s, o, predicate in checked:
                if not (0 <= min(s, o) <= max(s, o) < len(members[key]) and predicate in known):
                    raise InputError(
                        f"image {key}: {[s, o, predicate]} should be two positions among its "
                        f"{len(members[key])} annotations and one of the {len(known)} "
                        "`rel_categories`, all from 0."
                    )
                ends = members[key][s], members[key][o]
                content.rel_annotations.append(coco.Relation(images[key], *ends, predicate))
    graphs = zip(content.images, coco.read_graphs(file, content), strict=True)
    return [replace(graph, labelled=str(image.id) in triplets) for image, graph in graphs]
