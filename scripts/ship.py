"""`python -m scripts.ship RUN NAME` makes a run's model a pretrained one."""

from pathlib import Path

import typer

from sgg_keras.inference.loading import WEIGHTS
from sgg_keras.models.storage import read_model, write_model


def ship(run: Path, name: str) -> None:
    write_model(read_model(run), WEIGHTS / f"{name}.keras", compact=True)


if __name__ == "__main__":
    typer.run(ship)
