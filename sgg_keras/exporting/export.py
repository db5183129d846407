"""Any model, written for another runtime."""

import os
from importlib import import_module
from pathlib import Path
from typing import Any

import keras

from sgg_keras.errors import InputError
from sgg_keras.exporting.core import Core
from sgg_keras.inference.loading import load
from sgg_keras.inference.predictor import Predictor

# Each module has `write(core, folder)`, and is imported on use, since it needs its runtime's packages.
TARGETS = {
    "saved_model": "sgg_keras.exporting.saved_model.writing",
}


def export(
    model: str | os.PathLike[str] | Any, folder: str | os.PathLike[str], format: str = "saved_model"
) -> Path:
    """Writes the next numbered SavedModel under `folder`, and returns its path.

    Args:
        model: A pretrained name, a run folder, a `.keras` file, a model that a task built, or a `Predictor`.
        folder: What TF Serving calls the model's base path. Earlier versions in it stay.
        format: One of `TARGETS`.
    """
    if format not in TARGETS:
        raise InputError(f"There is no export format {format!r}. Choose from: {', '.join(TARGETS)}.")
    if keras.backend.backend() != "tensorflow":
        raise InputError(
            "Export needs TensorFlow: save the model, then export with KERAS_BACKEND=tensorflow."
        )
    network = (model if isinstance(model, Predictor) else load(model)).model
    if network is None:
        raise InputError(
            "`geometry` only measures boxes and has no network to export. To serve boxes, export `squat_vrd`."
        )
    return import_module(TARGETS[format]).write(Core(network), folder)
