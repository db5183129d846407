"""`demo`."""

import os
import signal
import tempfile
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

import typer

from sgg_keras.cli.inputs import ModelOption
from sgg_keras.cli.terminal import start_keras
from sgg_keras.errors import InputError

commands = typer.Typer()


@commands.command()
def demo(
    port: Annotated[
        int | None, typer.Option(min=1, max=65535, help="Default: the first free from 7860.")
    ] = None,
    model: ModelOption = "photos",
) -> None:
    """Open a page on this machine: give a photo or a video, see its graph, and ask."""
    if find_spec("gradio") is None:
        raise InputError('The page needs Gradio. In the project\'s folder, run: pip install ".[demo]"')
    start_keras()
    from sgg_keras.inference.loading import load

    predictor = load(model)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    # Gradio would leave uploads in a folder that every user can read. It reads these settings on import.
    with tempfile.TemporaryDirectory(prefix="sgg-keras-demo-") as folder, suppress(KeyboardInterrupt):
        os.environ.update(GRADIO_TEMP_DIR=folder, GRADIO_ANALYTICS_ENABLED="False")
        from sgg_keras.cli.page import serve

        serve(predictor, Path(folder), port)
