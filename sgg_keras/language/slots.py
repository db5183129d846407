"""A noun phrase laid out as the slots that `layers.phrase_matching` runs, and what boxes say of each."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from sgg_keras.language.program import Phrase, Relation

SLOTS = 4
"""Programs are padded to this many, so that nearly all have one shape."""
_EXTREMES = {
    "leftmost": "left",
    "rightmost": "right",
    "highest": "top",
    "lowest": "bottom",
    "nearest": "near",
    "farthest": "far",
}


class Slot(NamedTuple):
    phrase: Phrase
    parent: int = -1
    relation: Relation | None = None
    """How the parent relates to it."""


def slots_of(phrase: Phrase) -> list[Slot]:
    """The phrase, and then its anchors, breadth first."""
    slots = [Slot(phrase)]
    for index, slot in enumerate(slots):
        for relation in slot.phrase.relations:
            if relation.predicate == "between" and len(relation.anchors) == 1:
                sides = (Relation(side, relation.words, relation.anchors) for side in ("left of", "right of"))
                slots += [Slot(relation.anchors[0], index, side) for side in sides]
            else:
                slots += [Slot(anchor, index, relation) for anchor in relation.anchors]
    return slots


def needs_boxes(slot: Slot) -> bool:
    between = slot.relation is not None and slot.relation.predicate == "between"
    return between or any((slot.phrase.side, slot.phrase.size, slot.phrase.extreme))


def placed(slots: Sequence[Slot], scores: np.ndarray, boxes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """S×N each: whether an object lies where a slot says, and its rank by the slot's side, size or extreme.

    `scores` S×N are those of the slots' nouns, and `boxes` N×4 are shares of the picture.
    """
    centres = (boxes[:, :2] + boxes[:, 2:]) / 2
    x, y = centres.T - 0.5
    size = np.log((boxes[:, 2:] - boxes[:, :2]).prod(axis=1) + 1e-5)
    # What stands nearer reaches further down the picture. Each is positive on its own side.
    depth = boxes[:, 3] - 0.5
    sides = {"left": -x, "right": x, "top": -y, "bottom": y, "near": depth, "far": -depth}
    sides["middle"] = 0.4 - 2 * np.abs(x)
    extremes = {"largest": size, "smallest": -size} | {
        name: 4 * sides[side] for name, side in _EXTREMES.items()
    }

    inside, order = np.ones(scores.shape, bool), np.zeros(scores.shape, np.float32)
    for index, (phrase, *_) in enumerate(slots):
        # "The left chair" is the leftmost, wherever it stands. "What is on the left" is in that half.
        if phrase.side and phrase.nouns and not phrase.plural:
            order[index] += 2 * sides[phrase.side]
        elif phrase.side:
            inside[index] = sides[phrase.side] > 0
        if phrase.size and not phrase.plural:
            order[index] += 0.3 * (size if phrase.size == "large" else -size)
        elif phrase.size and (found := scores[index] > 0).any():
            inside[index] &= (size - np.median(size[found])) * (1 if phrase.size == "large" else -1) >= 0
        if phrase.extreme:
            order[index] += extremes[phrase.extreme]
        ends = [
            centres[scores[other].argmax()]
            for other, (_, parent, relation) in enumerate(slots)
            if parent == index and relation and relation.predicate == "between" and len(boxes)
        ]
        if len(ends) == 2:
            inside[index] &= ((centres - ends[0]) * (centres - ends[1])).sum(axis=1) < 0
    return inside, order


def padded(arrays: dict[str, np.ndarray], count: int = SLOTS) -> dict[str, np.ndarray]:
    """With unused slots after its own, up to `count`."""
    spare = max(0, count - len(arrays["parents"]))
    return {
        name: np.concatenate([rows, np.full((spare, *rows.shape[1:]), -(name == "parents"), rows.dtype)])
        for name, rows in arrays.items()
    }
