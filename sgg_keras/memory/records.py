"""The rows of a memory."""

from enum import StrEnum
from typing import NamedTuple

import numpy as np


class Ending(StrEnum):
    """Why a stay ended."""

    MOVED = "moved"
    GONE = "gone"
    HIDDEN = "hidden"
    UNWATCHED = "unwatched"
    """The light went out, the camera turned, or watching stopped."""


class Viewing(NamedTuple):
    """One source, watched at one place. Its stays count their seconds from its first frame."""

    id: int
    place: str
    """Empty if it has no name."""
    origin: float
    """In seconds since 1970: when it began if it is `dated`, and otherwise when it was watched."""
    dated: bool
    width: int
    height: int
    length: float
    """The time of the last frame that was watched."""

    def order(self, time: float) -> tuple[float, int, float]:
        """Sorts the moments of all viewings. Undated ones follow each other as they were watched."""
        return self.origin + time * self.dated, self.id, time

    def stamp(self, time: float) -> float:
        return self.origin * self.dated + time


class Stay(NamedTuple):
    """One thing in one spot."""

    id: int
    viewing: int
    thing: int
    sight: int
    x1: float
    y1: float
    x2: float
    y2: float
    start: float
    seen: float | None
    """Its last frame. This, `until` and `ending` are None while it lasts."""
    until: float | None
    ending: str | None
    moving: bool
    """The thing never came to rest there."""
    arrived: bool
    """The thing was seen to come, and was not just there when watching began."""
    label: str
    score: float

    @property
    def box(self) -> np.ndarray:
        return np.array([self.x1, self.y1, self.x2, self.y2])

    def lasts_at(self, time: float) -> bool:
        return self.until is None or time < self.until
