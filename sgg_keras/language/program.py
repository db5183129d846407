"""What a question means: a form, and phrases that describe things."""

from dataclasses import dataclass
from enum import StrEnum
from typing import Literal, TypeAlias

Size: TypeAlias = Literal["large", "small"]
Side: TypeAlias = Literal["left", "right", "middle", "top", "bottom", "near", "far"]
Extreme: TypeAlias = Literal[
    "largest", "smallest", "leftmost", "rightmost", "highest", "lowest", "nearest", "farthest"
]
Topic: TypeAlias = Literal["text", "distance", "state", "identity", "other"]


class Form(StrEnum):
    """The forms of question, each with an example."""

    WHERE = "Where is the coat?"
    RELATION = "Where is the shoe in relation to the bag?"
    WHAT = "What is on the sofa?"
    COUNT = "How many chairs are there?"
    COLOUR = "What colour is the mug?"
    EXISTS = "Is there a dog?"
    CHECK = "Is the cup on the table?"
    EMPTY = "Is the chair empty?"
    SIDE = "Which side is the cup on?"
    DOING = "What is she doing?"
    OVERVIEW = "What do you see?"
    WHEN = "When did you last see my keys?"
    BEFORE = "Where was the radio before?"
    MOVED = "What has moved?"
    BEYOND = "What does the label say?"
    NOT_UNDERSTOOD = "Colourless ideas furiously."


@dataclass(frozen=True)
class Relation:
    predicate: str
    words: str
    anchors: tuple["Phrase", ...]
    inverse: bool = False  # The anchor is the subject: "the cup that the man is holding".


@dataclass(frozen=True)
class Phrase:
    """Any thing that fits every field. Sides and extremes are as the asker sees them."""

    nouns: tuple[str, ...] = ()  # Any one of these; anything at all if there are none.
    colour: str | None = None
    size: Size | None = None
    side: Side | None = None
    extreme: Extreme | None = None
    relations: tuple[Relation, ...] = ()
    plural: bool = False
    unchecked: tuple[str, ...] = ()  # Modifiers that a scene graph cannot check.
    every: bool = False  # The nouns were joined by "and", so each is asked for.
    part: str | None = None  # The "arm" of "the arm of the sofa", which stands for the sofa.
    pointed: bool = False  # "It" or "this": the thing in view or spoken of, and not just anything.


@dataclass(frozen=True)
class Question:
    form: str  # A `Form`, or the name of a further one.
    phrase: Phrase | None = None
    other: Phrase | None = None  # RELATION: the second thing.
    claim: Phrase | None = None  # CHECK: what is said of `phrase`. It has no nouns.
    empty: bool | None = None  # EMPTY: true for "free", false for "taken".
    topic: Topic | None = None  # BEYOND.
    place: str | None = None  # The "kitchen" of "in the kitchen".
    past: bool = False  # "Have you seen" or "was there", which a memory answers from all that it has seen.
