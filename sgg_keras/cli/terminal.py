"""What all commands share: results on standard output, everything else on standard error."""

import gc
import json
import logging
import os
import sys
from collections.abc import Iterable, Sequence
from typing import Annotated, Any

import typer

from sgg_keras.quiet import import_keras

JsonFlag = Annotated[bool, typer.Option("--json", help="Print JSON alone, with metrics as fractions.")]


def print_json(value: Any) -> None:
    print(json.dumps(value, allow_nan=False), flush=True)


def print_outcome(sentence: str, values: Any, as_json: bool) -> None:
    print(json.dumps(values, allow_nan=False) if as_json else printable(sentence))


def printable(text: object) -> str:
    """Users' text with control characters spelled out, so that it cannot steer the terminal."""
    return "".join(c if c.isprintable() or c == "\n" else repr(c)[1:-1] for c in str(text))


def percent(fraction: float | None) -> str:
    return "–" if fraction is None else f"{100 * fraction:.1f}"


def print_table(title: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Cells are plain text: Rich markup in a label is shown, not obeyed."""
    from rich import box
    from rich.console import Console
    from rich.table import Column, Table
    from rich.text import Text

    table = Table(*(Column(Text(printable(name)), overflow="fold") for name in header), box=box.SIMPLE_HEAD)
    for row in rows:
        table.add_row(*(Text(printable(cell)) for cell in row))
    console = Console(highlight=False, width=None if sys.stdout.isatty() else 160)
    console.print(Text(printable(title), style="bold"))
    console.print(table)


class _PlainFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return printable(record.getMessage())


def log_to_standard_error() -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(_PlainFormatter())
    logger = logging.getLogger("sgg_keras")
    logger.handlers, logger.propagate = [handler], False
    logger.setLevel(logging.INFO)


def start_keras(to_train: bool = False) -> None:
    """Imports Keras without the start-up lines that TensorFlow's C++ writes straight to descriptor 2."""
    if "keras" in sys.modules:
        return
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    # The import makes a million objects that last, which the collector would walk again and again.
    gc.disable()
    try:
        import_keras(to_train)
        logging.getLogger("tensorflow").setLevel(logging.ERROR)
    finally:
        gc.freeze()
        gc.enable()
