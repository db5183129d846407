"""Visual Genome with 150 labels and 50 predicates, in the HDF5 file and split of Xu et al. (2017)."""

import logging
from functools import cache, partial
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from sgg_keras.data.formats.building import tidy, tidy_path
from sgg_keras.data.formats.dataset import Dataset
from sgg_keras.data.formats.locating import DATA_FILES, note_unread, visible
from sgg_keras.data.formats.orientation import turned_photo
from sgg_keras.data.formats.parsing import FileName, Name, Side, read_json
from sgg_keras.errors import InputError, faults_in
from sgg_keras.graphs.boxes import MAX_COORDINATE, MAX_OBJECTS, check_fit
from sgg_keras.graphs.scene_graph import SceneGraph

logger = logging.getLogger(__name__)

FORMAT = "VG150"
LOOKS_FOR = "VG-SGG*.h5 with VG-SGG-dicts*.json and image_data.json"
BOX_FRAME = None
PUBLISHED_IMAGES, VALIDATION_IMAGES = 108_073, 5000
# image_data.json lists these four, and the HDF5 file does not.
_CORRUPT_IMAGES = ("1592", "1722", "4616", "4617")
_FLAGS = {"train": 0, "validation": 1, "test": 2}
# So spelled by the SQUAT authors and by PySGG.
_SUBFOLDER = "stanford_spilt"
_SCALE = 1024
_IMAGE_KEYS = ("split", "img_to_first_box", "img_to_last_box", "img_to_first_rel", "img_to_last_rel")
# The key of each array, with its columns and the array that it runs parallel to.
_ARRAYS = dict.fromkeys(_IMAGE_KEYS, (1, "split")) | {
    "labels": (1, "labels"),
    "boxes_1024": (4, "labels"),
    "predicates": (1, "predicates"),
    "relationships": (2, "predicates"),
}


_Arrays = dict[str, np.ndarray]
_Table = dict[int, str]


class _Names(msgspec.Struct):
    idx_to_label: dict[int, Name] = {}
    idx_to_predicate: dict[int, Name] = {}
    label_to_idx: dict[Name, int] = {}
    predicate_to_idx: dict[Name, int] = {}


class _Image(msgspec.Struct, gc=False):
    width: Side
    height: Side
    image_id: int | FileName | None = None
    file_name: FileName | None = None

    def __post_init__(self) -> None:
        if self.image_id is None and self.file_name is None:
            raise ValueError("Expected `image_id` or `file_name`")

    @property
    def name(self) -> str:
        return tidy_path(self.file_name or f"{self.image_id}.jpg")


def open_dataset(path: Path) -> Dataset | None:
    file = (visible(path, "VG-SGG*.h5") or visible(path, f"{_SUBFOLDER}/VG-SGG*.h5") or [path])[0]
    if file.suffix != ".h5" or not file.is_file():
        return None
    root = file.parent.parent if file.parent.name == _SUBFOLDER else file.parent
    dictionaries, listing = (
        (visible(file.parent, name) or visible(root, name) or [root / name.replace("*", "")])[0]
        for name in ("VG-SGG-dicts*.json", "image_data.json")
    )
    note_unread(path, [file, dictionaries, listing], *DATA_FILES)
    names = read_json(dictionaries, _Names)
    labels = _table(names.idx_to_label, names.label_to_idx)
    predicates = _table(names.idx_to_predicate, names.predicate_to_idx)
    arrays = _read_arrays(file)
    _check(file, arrays, labels, predicates)
    _check_scale(file, arrays["boxes_1024"])
    rows = _split_rows(file, arrays)
    images = cache(partial(_read_images, file, listing, len(arrays["split"])))

    def load(name: str) -> list[SceneGraph]:
        listed = images()
        with faults_in(file):
            return _graphs(arrays, rows[name], listed, labels, predicates, root)

    loaders = {name: partial(load, name) for name in rows if len(rows[name])}
    if not loaders:
        raise InputError(f"{file} has no image with a relation. Download the file again.")
    return Dataset(path, FORMAT, loaders, tuple(labels.values()), tuple(predicates.values()))


def _table(names: dict[int, str], indices: dict[str, int]) -> dict[int, str]:
    names = names or {index: name for name, index in indices.items()}
    return {index: tidy(names[index]) for index in sorted(names) if index}


def _split_rows(file: Path, arrays: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    usable = (arrays["img_to_first_box"] >= 0) & (arrays["img_to_first_rel"] >= 0)
    rows = {name: np.flatnonzero(usable & (arrays["split"] == flag)) for name, flag in _FLAGS.items()}
    if skipped := np.count_nonzero(~usable):
        logger.info("%s: left out %d images without relations, as the standard split does.", file, skipped)
    if unflagged := np.count_nonzero(usable) - sum(map(len, rows.values())):
        logger.warning("%s: left out %d images whose split is none of 0, 1 and 2.", file, unflagged)
    train = rows["train"]
    # Files that only borrow the format have no standard validation part, and 5,000 may be most of them.
    if len(usable) == PUBLISHED_IMAGES and not len(rows["validation"]) and len(train) > 2 * VALIDATION_IMAGES:
        rows |= {"train": train[VALIDATION_IMAGES:], "validation": train[:VALIDATION_IMAGES]}
    return rows


def _read_arrays(file: Path) -> dict[str, np.ndarray]:
    import h5py

    try:
        with h5py.File(file) as store:
            arrays = {key: np.asarray(store[key]) for key in _ARRAYS if key in store}
            # IndoorVG's own split of the images with relations.
            if "split_rel" in store:
                arrays["split"] = np.asarray(store["split_rel"])
    except (OSError, KeyError, RuntimeError, TypeError, ValueError) as error:
        raise InputError(f"{file} is not a whole HDF5 file ({error}). Download it again.") from None
    if missing := [key for key in _ARRAYS if key not in arrays]:
        raise InputError(f"{file} is not VG150's file: it lacks {', '.join(missing)}.")
    for key, (columns, parallel) in _ARRAYS.items():
        array, count = arrays[key], arrays[parallel].size
        if array.dtype.kind not in "iuf" or array.size != count * columns:
            raise InputError(
                f"{file}: `{key}` should be {count}×{columns} numbers, not {array.shape} of {array.dtype}."
            )
        exact = key == "boxes_1024" and array.dtype.kind == "f"
        if array.dtype.kind == "f" and not (
            (np.abs(array) <= MAX_COORDINATE).all() and (exact or (array == array.round()).all())
        ):
            raise InputError(f"{file}: `{key}` should hold {'finite' if exact else 'whole'} numbers only.")
        shape = (count, columns) if columns > 1 else (count,)
        arrays[key] = array.astype(np.float64 if exact else np.int64).reshape(shape)
    return arrays


def _check(file: Path, arrays: _Arrays, labels: _Table, predicates: _Table) -> None:
    def require(key: str, right: np.ndarray, what: str, rows: np.ndarray | None = None) -> None:
        if not right.all():
            row = right.argmin() if rows is None else rows[right.argmin()]
            raise InputError(f"{file}: `{key}` row {row} is {arrays[key][row].tolist()}, which {what}.")

    for key, names in (("labels", labels), ("predicates", predicates)):
        require(key, np.isin(arrays[key], list(names)), "has no name in the dictionaries")
    require("boxes_1024", arrays["boxes_1024"][:, 2:].min(axis=1) >= 0, "has a negative width or height")
    _, first_box, last_box, first_relation, last_relation = (arrays[key] for key in _IMAGE_KEYS)
    for key, first, last, total in (
        ("img_to_last_box", first_box, last_box, len(arrays["labels"])),
        ("img_to_last_rel", first_relation, last_relation, len(arrays["predicates"])),
    ):
        require(key, (first < 0) | ((first <= last) & (last < total)), "ends no range of rows")
    few_enough = (first_box < 0) | (last_box - first_box < MAX_OBJECTS)
    require("img_to_last_box", few_enough, f"gives over {MAX_OBJECTS} boxes")

    related = np.flatnonzero((first_box >= 0) & (first_relation >= 0))
    rows, owners = _spans(first_relation[related], last_relation[related])
    ends, image = arrays["relationships"][rows], related[owners]
    inside = (first_box[image] <= ends.min(axis=1)) & (ends.max(axis=1) <= last_box[image])
    require("relationships", inside, "are not both boxes of its image", rows)


def _check_scale(file: Path, boxes: np.ndarray) -> None:
    """Clipping would hide that boxes are corners, or are in the picture's own pixels."""
    centres, sides = np.hsplit(boxes, 2)
    reach = (np.abs(centres - _SCALE / 2) + sides / 2).max(axis=1) - _SCALE / 2
    # Read as centre and size, corners always give a size that is larger than the centre.
    ordered = (sides > centres).all() and len(np.unique(boxes, axis=0)) >= 20
    if ordered or np.count_nonzero(reach > _SCALE / 50) > len(boxes) / 10:
        raise InputError(
            f"{file}: `boxes_1024` reaches {boxes.max():g} and has rows such as "
            f"{boxes[reach.argmax()].tolist()}, so it is not centre and size on a scale of {_SCALE}. "
            "Write centre x, centre y, width and height, and not corners, "
            f"with the picture's long side scaled to {_SCALE}."
        )


def _spans(first: np.ndarray, last: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """All rows of the inclusive ranges, end to end, and the range that each comes from."""
    lengths = last - first + 1
    owners = np.repeat(np.arange(len(first)), lengths)
    return np.arange(len(owners)) + (first + lengths - lengths.cumsum())[owners], owners


def _read_images(file: Path, listing: Path, count: int) -> list[_Image] | None:
    if not listing.exists():
        logger.warning(
            "%s is missing, so images are named by their row and boxes keep the file's scale of %d. That "
            "serves for learning from boxes, but no picture or outside prediction can be paired with them.",
            *(listing, _SCALE),
        )
        return None
    images = read_json(listing, list[_Image])
    if len(images) != count:
        images = [image for image in images if str(image.image_id) not in _CORRUPT_IMAGES]
    if len(images) != count:
        raise InputError(
            f"{listing} lists {len(images):,} sound images and {file.name} has {count:,}, so they cannot be "
            "aligned. Use the image_data.json that was published with it."
        )
    return images


def _graphs(
    arrays: _Arrays, rows: Any, images: list[_Image] | None, labels: _Table, predicates: _Table, root: Path
) -> list[SceneGraph]:
    _, first_box, last_box, first_relation, last_relation = (arrays[key][rows] for key in _IMAGE_KEYS)
    box_rows, box_owners = _spans(first_box, last_box)
    relation_rows, relation_owners = _spans(first_relation, last_relation)
    centres, sides = np.hsplit(arrays["boxes_1024"][box_rows], 2)
    corners = centres - sides / 2
    if centres.dtype.kind != "f":
        corners = np.trunc(corners)  # As in the loader that the published figures come from.
    boxes = np.hstack([corners, corners + sides])
    if images is None:
        places = [(f"row-{row}", None, None) for row in rows.tolist()]
    else:
        chosen = [images[row] for row in rows.tolist()]
        places = [(image.name, image.width, image.height) for image in chosen]
        sizes = np.array([place[1:] for place in places])[box_owners]
        boxes *= sizes.max(axis=1, keepdims=True) / _SCALE

    label_names = [labels[index] for index in arrays["labels"][box_rows].tolist()]
    predicate_names = [predicates[index] for index in arrays["predicates"][relation_rows].tolist()]
    pairs = arrays["relationships"][relation_rows] - first_box[relation_owners, None]
    object_scores, relation_scores = np.ones(len(boxes)), np.ones(len(pairs))
    folders = _picture_folders(root)
    spans = zip(_slices(last_box - first_box + 1), _slices(last_relation - first_relation + 1), strict=True)
    graphs = [
        SceneGraph(
            labels=tuple(label_names[objects]),
            boxes=boxes[objects],
            object_scores=object_scores[objects],
            pairs=pairs[relations],
            predicates=tuple(predicate_names[relations]),
            relation_scores=relation_scores[relations],
            image=name,
            width=width,
            height=height,
            folder=folders.get(name.partition("/")[0], root),
        )
        for (name, width, height), (objects, relations) in zip(places, spans, strict=True)
    ]
    if images is not None:
        # Boxes that leave a turned photo tell which frame they are in, so they stay whole.
        strays = np.unique(box_owners[(boxes[:, 2:] > sizes).any(axis=1)]).tolist()
        turned = {at for at in strays if turned_photo(graphs[at])}
        check_fit([graph for at, graph in enumerate(graphs) if at not in turned])
        clipped = ~np.isin(box_owners, list(turned))
        # In place, since the graphs hold views of it.
        boxes[clipped] = boxes[clipped].clip(0, np.tile(sizes[clipped] - 1, 2))
    return graphs


def _slices(lengths: np.ndarray) -> list[slice]:
    ends = lengths.cumsum().tolist()
    return list(map(slice, [0, *ends], ends))


def _picture_folders(root: Path) -> dict[str, Path]:
    """The folder of each picture: they come in two archives, which some people unpack into one."""
    patterns = (f"{place}VG_100[Kk]*" for place in ("", "images*/", f"{_SUBFOLDER}/"))
    folders = [root / "images", *visible(root, *patterns)]
    return {picture.name: folder for folder in folders if folder.is_dir() for picture in folder.iterdir()}
