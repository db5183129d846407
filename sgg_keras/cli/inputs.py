"""The model and the pictures that a command is given."""

from pathlib import Path
from typing import Annotated

import typer

from sgg_keras.errors import InputError

ModelOption = Annotated[
    str, typer.Option(help="A pretrained name (see `list`), a run folder or a .keras file.")
]


def require(inputs: list[str]) -> None:
    """Says at once, before a model loads, if none of the inputs exists."""
    if not any(Path(name).exists() for name in inputs):
        raise InputError(f"{inputs[0]} does not exist. Check the path.")
