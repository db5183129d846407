"""Any model as a SavedModel for TF Serving."""

import json
import os
from pathlib import Path
from typing import Any

import keras

from sgg_keras.errors import InputError
from sgg_keras.exporting.saved_model.versions import add_version, versions_folder
from sgg_keras.inference.loading import load
from sgg_keras.inference.predictor import Predictor
from sgg_keras.models.relation_model import RelationModel
from sgg_keras.models.storage import plain_copy


def export(model: str | os.PathLike[str] | Any, folder: str | os.PathLike[str]) -> Path:
    """Writes the next numbered SavedModel under `folder`, and returns its path.

    Args:
        model: A pretrained name, a run folder, a `.keras` file, a model that a task built, or a `Predictor`.
        folder: What TF Serving calls the model's base path. Earlier versions in it stay.
    """
    if keras.backend.backend() != "tensorflow":
        raise InputError(
            "Export needs TensorFlow: save the model, then export with KERAS_BACKEND=tensorflow."
        )
    import tensorflow as tf

    from sgg_keras.exporting.saved_model.signatures import Signatures
    from sgg_keras.exporting.saved_model.warm_up import write_warm_up

    destination = versions_folder(folder)
    served = _servable(model if isinstance(model, Predictor) else load(model))
    signatures = Signatures(served)
    # Only the variables: tracking the Keras model would also save its optimiser, and miss Model Garden's.
    root = tf.Module()
    root.weights = list(signatures.functions["ask"].variables)
    words = {"labels": served.vocabulary.labels, "predicates": signatures.head.predicates}

    def write(path: Path) -> None:
        options = tf.saved_model.SaveOptions(experimental_custom_gradients=False)
        tf.saved_model.save(root, str(path), signatures.functions, options)
        extra = path / "assets.extra"
        extra.mkdir()
        write_warm_up(served, signatures.functions, extra)
        (extra / "vocabulary.json").write_text(json.dumps(words, ensure_ascii=False, indent=1), "utf-8")

    try:
        return add_version(destination, write)
    except (tf.errors.OpError, OSError) as error:
        # TensorFlow's message ends in the system's reason, which may be followed by the operation's name.
        reason = str(error).strip().partition("\n")[0].rpartition("; ")[2].partition(" [Op:")[0]
        raise InputError(
            f"Cannot write a version into {destination}: {reason}. Make room there or choose another folder, "
            "and repeat the command. Earlier versions are kept."
        ) from error


def _servable(predictor: Predictor) -> RelationModel:
    """In float32, and finding its own objects if it can."""
    model = predictor.model
    if model is None:
        raise InputError(
            "`geometry` only measures boxes and has no network to export. To serve boxes, export `squat_vrd`."
        )
    if model.takes("true_predicates"):
        raise InputError("This model passes messages over the true relations, so it can only be evaluated.")
    model = model if _is_float32(model) else plain_copy(model)
    return model.in_mode("sgdet") if model.takes("image") else model


def _is_float32(layer: keras.layers.Layer) -> bool:
    return layer.compute_dtype == "float32" and all(map(_is_float32, getattr(layer, "layers", ())))
