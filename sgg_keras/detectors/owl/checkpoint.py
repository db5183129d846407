"""Where OWL-ViT's published files are. Models hold none of its weights, only the need for these."""

import os
from contextlib import AbstractContextManager
from pathlib import Path

from sgg_keras.detectors.hub import hub_file
from sgg_keras.detectors.parts import Checkpoint, checkpoint_of
from sgg_keras.errors import InputError

REPOSITORY = "google/owlvit-base-patch32"
FOLDER_VARIABLE = "SGG_KERAS_OWL"


def published_file(name: str) -> Path:
    """From the folder that `SGG_KERAS_OWL` names, or else from the hub, once."""
    folder = os.environ.get(FOLDER_VARIABLE)
    try:
        return hub_file(Path(folder) if folder else REPOSITORY, name, copy_of=REPOSITORY)
    except InputError as error:
        raise InputError(f"{error} The environment variable {FOLDER_VARIABLE} names the folder.") from None


def published() -> AbstractContextManager[Checkpoint]:
    return checkpoint_of(REPOSITORY, published_file("model.safetensors"))
