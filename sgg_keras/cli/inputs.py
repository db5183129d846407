"""The model and the pictures that a command is given."""

from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import Annotated, Any

import typer

from sgg_keras.errors import InputError

ModelOption = Annotated[
    str, typer.Option(help="A pretrained name (see `list`), a run folder or a .keras file.")
]


def require(inputs: list[str]) -> None:
    """Says at once, before a model loads, if none of the inputs exists."""
    if not any(Path(name).exists() for name in inputs):
        raise InputError(f"{inputs[0]} does not exist. Check the path.")


def paced_for(inputs: list[str], model: str) -> AbstractContextManager[Any]:
    """Tracing takes seconds, and pays only over several pictures."""
    from sgg_keras.inference.sources import is_many

    if model == "geometry" or inputs[1:] or is_many(inputs[0]):
        return nullcontext()
    from sgg_keras.compiling import untraced

    return untraced()
