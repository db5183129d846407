"""The answer to a question about a picture."""

from dataclasses import asdict, dataclass, field
from typing import Any, Literal, TypeAlias, get_args

Status: TypeAlias = Literal["answered", "not_seen", "unknown_word", "unsure", "cannot_tell", "not_understood"]
STATUSES: tuple[Status, ...] = get_args(Status)


@dataclass(frozen=True)
class Match:
    """A triplet behind an answer. An object that is reported by itself has no predicate and no object."""

    subject: str
    predicate: str | None
    object: str | None
    score: float
    subject_box: list[float] | None = None
    object_box: list[float] | None = None


@dataclass(frozen=True)
class Answer:
    text: str
    status: Status
    value: str | bool | int | None = None
    """A label, a relation, a colour, a side, a count or a bool. None unless answered or unsure, but for a
    count of 0."""
    score: float = 0.0
    matches: list[Match] = field(default_factory=list)
    last_seen: float | None = None
    """From a memory, the moment that the answer tells of, in seconds: since 1970 where the time of day is
    known, and otherwise into the video."""
    place: str | None = None
    """From a memory, the name of the place."""
    in_view: bool | None = None
    """From a memory, whether the thing asked for was still there at the latest moment watched."""

    def __str__(self) -> str:
        return self.text

    def to_dict(self) -> dict[str, Any]:
        """An answer about a picture has none of a memory's fields."""
        unused = ("last_seen", "place", "in_view") if self.last_seen is None else ()
        return {name: value for name, value in asdict(self).items() if name not in unused}
