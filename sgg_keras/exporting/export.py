"""Any model, written for another runtime."""

import os
from collections.abc import Sequence
from importlib import import_module
from pathlib import Path
from typing import Any

import keras

from sgg_keras.errors import InputError
from sgg_keras.exporting.core import Core
from sgg_keras.exporting.open_core import OpenCore
from sgg_keras.inference.loading import load
from sgg_keras.inference.predictor import Predictor
from sgg_keras.inference.relaters.choosing import relater_for
from sgg_keras.inference.relaters.open_vocabulary import OpenRelater
from sgg_keras.inference.relaters.relater import Request
from sgg_keras.models.preparing import check_needs_no_truth
from sgg_keras.models.relation_model import RelationModel
from sgg_keras.models.storage import plain_copy

# Each module has `PRECISIONS`, its default first, and `write(core, folder, precision)`.
TARGETS = {
    "saved_model": "sgg_keras.exporting.saved_model.writing",
    "litert": "sgg_keras.exporting.litert.writing",
}


def export(
    model: str | os.PathLike[str] | Any,
    folder: str | os.PathLike[str],
    format: str = "saved_model",
    find: str | Sequence[str] = (),
    precision: str | None = None,
) -> Path:
    """Writes the next numbered SavedModel under `folder`, or a `.tflite` file in it, and returns its path.

    Args:
        model: A pretrained name, a run folder, a `.keras` file, a model that a task built, or a `Predictor`.
        folder: For TF Serving, the model's base path. Earlier versions in it stay.
        format: `saved_model` or `litert`.
        find: Further words for `photos` to look for, which become labels of the export.
        precision: Of LiteRT's weights: `int8`, the default, or `float32`.
    """
    if format not in TARGETS:
        raise InputError(f"There is no export format {format!r}. Choose from: {', '.join(TARGETS)}.")
    if keras.backend.backend() != "tensorflow":
        raise InputError(
            "Export needs TensorFlow: save the model, then export with KERAS_BACKEND=tensorflow."
        )
    if "://" in os.fspath(folder):
        raise InputError(f"{folder} is not on this machine. Export to a local folder, then copy from it.")
    target = import_module(TARGETS[format])
    if precision not in (None, *target.PRECISIONS):
        raise InputError(f"{format} has no precision {precision!r}. It has: {', '.join(target.PRECISIONS)}.")
    request = Request(find=(find,) if isinstance(find, str) else tuple(find))
    network = (model if isinstance(model, Predictor) else load(model)).model
    if network is None:
        raise InputError(
            "`geometry` only measures boxes and has no network to export. To serve boxes, export `squat_vrd`."
        )
    return target.write(_core(network, request), Path(folder).expanduser(), precision or target.PRECISIONS[0])


def _core(model: RelationModel, request: Request) -> Core:
    check_needs_no_truth(model)
    relater = relater_for(model if _is_float32(model) else plain_copy(model), portable=True)
    relater.check_find(request)
    return OpenCore(relater, request.find) if isinstance(relater, OpenRelater) else Core(relater)


def _is_float32(layer: keras.layers.Layer) -> bool:
    return layer.compute_dtype == "float32" and all(map(_is_float32, getattr(layer, "layers", ())))
