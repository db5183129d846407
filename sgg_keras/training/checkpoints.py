"""All that training changes, in one file: weights, the optimiser's state and dropout's random state.

Not Keras's weights file, which lacks the last, and whose HDF5 library crashes the process on a full disk.
"""

import json
import zipfile
from pathlib import Path
from typing import Any

import keras
import numpy as np

from sgg_keras.errors import InputError
from sgg_keras.files import atomic


def write_checkpoint(model: keras.Model, path: Path, notes: Any = None) -> None:
    with atomic(path) as partial:
        np.savez(partial, *(variable.numpy() for variable in _state(model)), notes=json.dumps(notes))


def restore_checkpoint(model: keras.Model, path: Path) -> Any:
    """Returns the notes."""
    try:
        with path.open("rb") as file, np.load(file) as arrays:
            for index, variable in zip(range(len(arrays) - 1), _state(model), strict=True):
                variable.assign(arrays[f"arr_{index}"])
            return json.loads(arrays["notes"].item())
    except (ValueError, KeyError, EOFError, zipfile.BadZipFile) as error:
        raise InputError(
            f"{path} is damaged or from another model ({error!s:.200}). Delete its folder to train afresh."
        ) from None


def _state(model: keras.Model) -> list[keras.Variable]:
    return [*model.variables, *model.optimizer.variables]
