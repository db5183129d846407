"""`watch` and `teach`."""

from __future__ import annotations

import logging
import signal
from dataclasses import asdict
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from sgg_keras.cli.inputs import ModelOption, require
from sgg_keras.cli.terminal import JsonFlag, print_json, print_outcome, printable, start_keras
from sgg_keras.errors import InputError

if TYPE_CHECKING:
    from sgg_keras.memory.watching.alerts import Event

logger = logging.getLogger(__name__)
commands = typer.Typer()

MemoryOption = Annotated[
    Path, typer.Option(metavar="FILE", help="The memory, which is made if it is not there.")
]


@commands.command()
def watch(
    source: Annotated[
        str, typer.Argument(help="A video, a folder of frames, a camera's number or a stream's address.")
    ],
    memory: MemoryOption,
    place: Annotated[
        str, typer.Option(metavar="NAME", help='What the camera shows, such as "kitchen".')
    ] = "",
    draw: Annotated[
        Path | None, typer.Option(metavar="OUT.mp4", help="Write the video with its graph.")
    ] = None,
    alert: Annotated[
        list[str] | None,
        typer.Option(
            metavar="QUESTION", help="Print a line when this yes-or-no question comes true. Repeatable."
        ),
    ] = None,
    start: Annotated[
        str | None, typer.Option(metavar="TIME", help="When a recording began, such as 2026-03-01T14:30.")
    ] = None,
    fps: Annotated[
        float | None, typer.Option(help="A folder's frames a second. Default: their EXIF times, or else 1.")
    ] = None,
    keep: Annotated[
        float | None,
        typer.Option(
            metavar="DAYS", help="How long this memory keeps sightings; inf for ever. At first: 30."
        ),
    ] = None,
    model: ModelOption = "photos",
    as_json: JsonFlag = False,
) -> None:
    """Follow a video or a camera, and remember what was where."""

    def tell(event: Event) -> None:
        if as_json:
            print_json({"alert": event.question, **event.answer.to_dict()})
        else:
            print(printable(f"Alert {event.when}: {event.question} {event.answer.text}"), flush=True)

    try:
        began = None if start is None else datetime.fromisoformat(start)
    except ValueError:
        raise InputError(
            f"--start {start!r:.60} is no date and time. Write it like 2026-03-01T14:30."
        ) from None
    start_keras()
    from sgg_keras.memory.memory import Memory

    before = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        watched = Memory(memory, model, keep).watch(
            source, place, draw=draw, alerts=alert or (), on_event=tell, start=began, fps=fps
        )
    finally:
        signal.signal(signal.SIGTERM, before)
    if watched.repeated:
        logger.info("%s has all of this already, so nothing was added.", memory)
    else:
        verb = "Stopped after" if watched.interrupted else "Watched"
        logger.info("%s %.0f seconds. To ask: sgg-keras ask %s QUESTION", verb, watched.seconds, memory)
    if watched.interrupted and not watched.live:
        raise typer.Exit(130)


@commands.command()
def teach(
    name: Annotated[str, typer.Argument(help='What you will call it, such as "my pills".')],
    memory: MemoryOption,
    pictures: Annotated[
        list[str] | None,
        typer.Argument(metavar="PICTURE...", help="Each has the thing in its middle. Five are plenty."),
    ] = None,
    forget: Annotated[bool, typer.Option("--forget", help="Drop what was taught under this name.")] = False,
    model: ModelOption = "photos",
    as_json: JsonFlag = False,
) -> None:
    """Learn one particular thing from a few pictures of it."""
    if forget == bool(pictures):
        raise InputError("Give either pictures of the thing, or --forget.")
    if pictures:
        require(pictures)
    start_keras()
    from sgg_keras.memory.memory import Memory

    if not pictures:
        Memory(memory, model).forget(name)
        print_outcome(f"I have forgotten {name!r}.", {"name": name}, as_json)
        return
    taught = Memory(memory, model).teach(name, pictures)
    print_outcome(taught.text, asdict(taught), as_json)
