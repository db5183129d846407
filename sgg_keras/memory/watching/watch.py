"""Watching one source to its end."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass, field
from itertools import chain, count
from pathlib import Path

from sgg_keras.errors import InputError
from sgg_keras.inference.folders import Folder
from sgg_keras.inference.relaters.open_vocabulary import OpenRelater
from sgg_keras.memory.recall.asking import Recall
from sgg_keras.memory.store import Store
from sgg_keras.memory.watching.alerts import Alert, Event
from sgg_keras.memory.watching.watcher import Watcher
from sgg_keras.pictures.footage import BrokenFootageError, Footage, Stills
from sgg_keras.pictures.frame import Frame
from sgg_keras.pictures.video import Video
from sgg_keras.progress import progress


@dataclass
class Watched:
    """What one call of `watch` did."""

    seconds: float = 0.0
    """Of footage."""
    looks: int = 0
    """Runs of the detector."""
    repeated: bool = False
    """The memory had all of it already."""
    live: bool = False
    interrupted: bool = False
    events: list[Event] = field(default_factory=list)
    """Those that no `on_event` was given for."""


def open_footage(source: str | int | os.PathLike[str], fps: float | None) -> Footage:
    name = str(source) if isinstance(source, int) else os.fspath(source)
    if os.path.isdir(name):  # noqa: PTH112
        (folder := Folder(Path(name))).mention_the_rest()
        return Stills(name, folder.pictures, fps)
    return Video(name)


def watch(
    footage: Footage,
    store: Store,
    relater: OpenRelater,
    place: str,
    started: float | None,
    alerts: Sequence[str],
    on_event: Callable[[Event], None] | None,
    draw: Path | None,
) -> Watched:
    """Goes on from where an earlier viewing of the same footage stopped. An interrupt is no error."""
    result, recall = Watched(live=footage.live), Recall(store, relater)
    with store.transaction():
        viewing, result.repeated = store.watched(place, footage.digests)
        questions = [Alert(text, recall, place) for text in alerts]
    if viewing and (draw or alerts):
        # These are of the whole footage, so it is watched once more, into a memory that is kept nowhere.
        if not result.repeated:
            result = watch(footage, store, relater, place, started, (), None, None)
        with closing(store.scratch()) as scratch:
            again = watch(footage, scratch, relater, place, started, alerts, on_event, draw)
        result.events, result.interrupted = again.events, again.interrupted
        return result
    if result.repeated:
        return result

    with ExitStack() as stack:
        frames = stack.enter_context(closing(footage.frames(viewing.length if viewing else 0.0)))
        if (first := next(frames, None)) is None:
            raise InputError(f"{footage.name} gave no frame.")
        if viewing is None:
            with store.transaction(writing=True):
                viewing = store.add_viewing(
                    place, footage.started if started is None else started, first.size()
                )
        watcher = Watcher(store, relater, viewing, footage)
        film = None
        if draw:
            from sgg_keras.memory.watching.film import filmed

            film = stack.enter_context(filmed(draw, footage.rate, watcher, recall.scenes))

        def take_note() -> None:
            with store.transaction():
                events = [event for alert in questions if (event := alert.check(watcher.moment))]
            for event in events:
                (on_event or result.events.append)(event)

        fault = None
        try:
            for frame in _with_progress(chain([first], frames), footage, viewing.length):
                if watcher.see(frame) and questions:
                    take_note()
                if film:
                    film(frame)
        except KeyboardInterrupt:
            result.interrupted = True
        except BrokenFootageError as error:
            fault = error
        # An interrupt may have come in the middle of a step, so nothing more is written after one.
        if not result.interrupted:
            watcher.finish(is_whole=fault is None)
            take_note()
    if fault:
        raise fault
    result.seconds, result.looks = watcher.time - viewing.length, watcher.looks
    return result


def _with_progress(frames: Iterator[Frame], footage: Footage, start: float) -> Iterator[Frame]:
    """The bar counts seconds of footage."""
    total = None if footage.length is None else max(1, round(footage.length - start))
    with closing(progress(count(), "Watching", total)) as ticks:  # type: ignore[type-var]
        done = -1
        for frame in frames:
            while done < min((frame.time or 0.0) - start, total or float("inf")):
                done = next(ticks)  # type: ignore[call-overload]
            yield frame
