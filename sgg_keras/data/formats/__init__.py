"""The field's dataset formats, all read as `SceneGraph`s. No Keras, no TensorFlow."""

from functools import partial
from importlib import import_module
from pathlib import Path
from typing import cast, get_args

from sgg_keras.data.formats.dataset import Dataset
from sgg_keras.data.formats.json_lines import read_graphs, write_graphs
from sgg_keras.data.formats.locating import visible
from sgg_keras.data.formats.orientation import BoxFrame, upright
from sgg_keras.data.formats.parsing import read_json
from sgg_keras.data.formats.sizes import with_sizes
from sgg_keras.errors import InputError

__all__ = ["Dataset", "read_dataset", "read_graphs", "with_sizes", "write_graphs"]

# A format is a module of this package and a name here. The first that knows a path reads it.
# It defines `FORMAT`, `LOOKS_FOR`, `open_dataset(path)`, which gives None for a path in another format, and
# `BOX_FRAME`: the frame of a turned photo that its boxes are in, or None if that varies with the tool.
_MODULES = (
    "json_lines", "published.vrd", "published.vg150", "published.open_images_json",
    "published.open_images_csv", "tools.label_studio", "published.reltr", "tools.coco", "tools.yolo",
)  # fmt: skip


def read_dataset(path: str | Path, box_frame: str | None = None) -> Dataset:
    """Opens a file or a folder, in whichever format it has.

    `box_frame` says what the boxes of photos with an EXIF rotation were drawn on, where both frames fit.
    """
    path = Path(path).expanduser()
    if box_frame not in (None, *get_args(BoxFrame)):
        raise InputError(f"The box frame is 'upright' or 'stored', and not {box_frame!r}.")
    told = cast(BoxFrame | None, box_frame)
    if not path.exists():
        raise InputError(f"{path}: there is no such file or folder.")
    readers = [import_module(f"{__name__}.{name}") for name in _MODULES]
    for reader in readers:
        if dataset := reader.open_dataset(path):
            dataset.adjust = partial(upright, defined=reader.BOX_FRAME, told=told)
            return dataset
    if path.suffix.lower() == ".json" and path.is_file():
        read_json(path, object)  # Broken syntax is the likelier cause.
    looked_for = "".join(f"\n  {reader.FORMAT}: {reader.LOOKS_FOR}" for reader in readers)
    found = [file.name for file in visible(path, "*.jsonl")]
    hint = f"\nTo use one of its files, name it: {', '.join(found[:6])}" if found else ""
    raise InputError(f"{path} is not a dataset in a known format. Looked for:{looked_for}{hint}")
