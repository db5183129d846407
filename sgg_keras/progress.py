"""Progress on standard error: a bar in a terminal or a notebook, and elsewhere a line now and then."""

import logging
import time
from collections.abc import Iterable, Iterator, Sized
from datetime import timedelta
from typing import TypeVar

from rich.console import Console
from rich.progress import Progress

logger = logging.getLogger(__name__)

Item = TypeVar("Item")

SECONDS_BETWEEN_LINES = 30


def progress(items: Iterable[Item], description: str, total: int | None = None) -> Iterable[Item]:
    console = Console(stderr=True)
    if console.is_terminal or console.is_jupyter:
        with Progress(console=console, transient=True, redirect_stdout=False) as bar:
            yield from bar.track(items, total, description=description)
    else:
        yield from _logged(items, description, len(items) if isinstance(items, Sized) else total)


def _logged(items: Iterable[Item], description: str, total: int | None) -> Iterator[Item]:
    started = said = time.monotonic()
    for done, item in enumerate(items, start=1):
        yield item
        if (now := time.monotonic()) - said < SECONDS_BETWEEN_LINES:
            continue
        said = now
        if total:
            left = timedelta(seconds=round((now - started) * max(0, total - done) / done))
            logger.info("%s: %d%%, about %s left", description, 100 * done // total, left)
        else:
            logger.info("%s: %d so far", description, done)
