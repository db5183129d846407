"""Reading and writing `.keras` files."""

import io
import zipfile
import zlib
from pathlib import Path

import h5py
import keras
import numpy as np

from sgg_keras.errors import InputError
from sgg_keras.files import atomic
from sgg_keras.models.backend import precision
from sgg_keras.models.relation_model import RelationModel

_WEIGHTS = "model.weights.h5"
_BAD_ARCHIVE = (OSError, EOFError, zipfile.BadZipFile, zlib.error)
_BAD_CONTENT = (ValueError, TypeError, LookupError, AttributeError, RuntimeError)


def read_model(path: str | Path) -> RelationModel:
    """The model in a `.keras` file or a run folder. Keras's safe mode is on: nothing in it runs as code."""
    file = Path(path) / "model.keras" if Path(path).is_dir() else Path(path)
    if not file.is_file():
        raise InputError(
            f"There is no {file}. If that run has not finished, repeat its command to resume it."
        )
    if file.suffix != ".keras" or not zipfile.is_zipfile(file):
        raise InputError(f"{file} is not a whole .keras file. Pass one that `train` or `model.save` wrote.")
    try:
        model = keras.saving.load_model(file, compile=False, safe_mode=True)
    except (*_BAD_ARCHIVE, *_BAD_CONTENT) as error:
        # Keras wraps what a layer raises in errors of its own.
        cause: BaseException | None = error
        while cause and not isinstance(cause, InputError):
            cause = cause.__context__
        if cause:
            raise InputError(f"{file}: {cause}") from None
        raise InputError(
            f"{file} is damaged or has layers that are not registered: {error!s:.300}"
        ) from error
    if not isinstance(model, RelationModel):
        raise InputError(f"{file} holds a Keras model that sgg-keras did not build, so it has no vocabulary.")
    return model


def plain_copy(model: RelationModel) -> RelationModel:
    """The same model in float32 and without its optimiser."""
    with precision("float32"):
        copy = type(model).from_config(model.get_config())
    copy.set_weights(model.get_weights())
    return copy


def write_model(model: RelationModel, path: Path, compact: bool = False) -> None:
    """Saves the model for use, not for more training. `compact` stores kernels in float16 and compresses."""
    with atomic(path) as partial:
        (plain_copy(model) if model.compiled else model).save(partial)
        if compact:
            _compact(partial)


def _compact(path: Path) -> None:
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    halved = io.BytesIO()
    with h5py.File(io.BytesIO(members[_WEIGHTS])) as source, h5py.File(halved, "w") as target:

        def copy(name: str, node: h5py.HLObject) -> None:
            if isinstance(node, h5py.Dataset):
                is_kernel = node.ndim > 1 and node.dtype == np.float32
                target[name] = node[()].astype(np.float16) if is_kernel else node[()]
            else:
                target.require_group(name)
            target[name].attrs.update(node.attrs)

        source.visititems(copy)
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in (members | {_WEIGHTS: halved.getvalue()}).items():
            archive.writestr(name, content)
