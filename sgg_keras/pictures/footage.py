"""Frames in order of time, from wherever they come."""

import hashlib
import logging
import re
from abc import ABC, abstractmethod
from collections.abc import Generator, Sequence
from pathlib import Path

from sgg_keras.errors import InputError
from sgg_keras.pictures.frame import Frame
from sgg_keras.pictures.opening import taken_at

logger = logging.getLogger(__name__)


class BrokenFootageError(InputError):
    """The frames that came before it are sound."""


class Footage(ABC):
    """Each frame's `time` counts from the first.

    Attributes:
        name: What to call it in messages.
        live: Whether it is happening now.
        rate: Frames a second.
        length: In seconds, where it is known.
        started: When it began, in seconds since 1970, where that is known.
        digests: What it is known by: last as it is now, and before that as it was while it grew.
    """

    name: str
    live = False
    rate: float
    length: float | None = None
    started: float | None = None
    digests: Sequence[str] = ()

    @abstractmethod
    def frames(self, start: float = 0.0) -> Generator[Frame, None, None]:
        """From `start` seconds on. A recording can be gone through again."""

    def close(self) -> None:  # noqa: B027
        """Lets go of the file or the camera."""


class Stills(Footage):
    """Pictures at the times when they were taken. If any lacks one, in order of name, `rate` a second."""

    def __init__(self, name: str, files: Sequence[str], rate: float | None = None) -> None:
        self.name, self.rate, times = name, rate or 1.0, {}
        for file in sorted(files, key=_numbers_in_order):
            try:
                times[Path(file)] = taken_at(file)
            except InputError as error:
                logger.warning("Skipped: %s", error)
        if not times:
            raise InputError(f"{name} holds no pictures of its own.")
        known = {path: time for path, time in times.items() if time is not None}
        if rate is None and len(set(known.values())) == len(times):
            self.started = min(known.values())
            self._frames = [
                Frame(None, path, known[path] - self.started) for path in sorted(known, key=known.__getitem__)
            ]
        else:
            self.started = next(iter(times.values()))
            self._frames = [Frame(None, path, index / self.rate) for index, path in enumerate(times)]
        self.length = (self._frames[-1].time or 0.0) + 1 / self.rate
        digest, digests = hashlib.sha256(), []
        for frame in self._frames:
            digest.update(frame.content())
            digests.append(digest.hexdigest())
        self.digests = digests

    def frames(self, start: float = 0.0) -> Generator[Frame, None, None]:
        return (frame for frame in self._frames if (frame.time or 0.0) >= start)


def _numbers_in_order(name: str) -> list[str | int]:
    return [int(part) if index % 2 else part for index, part in enumerate(re.split(r"(\d+)", name))]
