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

    def __str__(self) -> str:
        return self.text

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)
