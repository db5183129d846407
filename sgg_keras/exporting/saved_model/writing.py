"""The export target for TF Serving."""

import json
import os
from pathlib import Path

import tensorflow as tf

from sgg_keras.errors import InputError
from sgg_keras.exporting.core import Core
from sgg_keras.exporting.saved_model.signatures import Signatures
from sgg_keras.exporting.saved_model.versions import add_version, versions_folder
from sgg_keras.exporting.saved_model.warm_up import write_warm_up


def write(core: Core, folder: str | os.PathLike[str]) -> Path:
    """Adds the next numbered SavedModel to `folder`."""
    destination, functions = versions_folder(folder), Signatures(core).functions
    # Only the variables: tracking the Keras model would also save its optimiser, and miss Model Garden's.
    root = tf.Module()
    root.weights = list(functions["ask"].variables)
    words = {"labels": core.vocabulary.labels, "predicates": core.head.predicates}

    def fill(path: Path) -> None:
        options = tf.saved_model.SaveOptions(experimental_custom_gradients=False)
        tf.saved_model.save(root, str(path), functions, options)
        extra = path / "assets.extra"
        extra.mkdir()
        write_warm_up(core, functions, extra)
        (extra / "vocabulary.json").write_text(json.dumps(words, ensure_ascii=False, indent=1), "utf-8")

    try:
        return add_version(destination, fill)
    except (tf.errors.OpError, OSError) as error:
        # TensorFlow's message ends in the system's reason, which may be followed by the operation's name.
        reason = str(error).strip().partition("\n")[0].rpartition("; ")[2].partition(" [Op:")[0]
        raise InputError(
            f"Cannot write a version into {destination}: {reason}. Make room there or choose another folder, "
            "and repeat the command. Earlier versions are kept."
        ) from error
