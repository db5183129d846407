"""The relations that hold in one picture: those that the model believes, and those that boxes show."""

from collections.abc import Callable, Collection, Sequence
from functools import cached_property, lru_cache
from typing import Any, NamedTuple

import keras
import numpy as np

from sgg_keras.compiling import compiled
from sgg_keras.graphs import geometry
from sgg_keras.graphs.directions import DIRECTIONS
from sgg_keras.graphs.vocabulary import Vocabulary
from sgg_keras.inference.answers.observation import Observation
from sgg_keras.language.lexicon import meaning
from sgg_keras.language.readings import Readings
from sgg_keras.layers.question_head import QuestionHead

MEASURED = (*DIRECTIONS, "next to", "closest to", "farthest from")
# The widest `geometry.gap` across which a relation can hold.
_REACH = dict.fromkeys(("on", "in", "contain", "hold", "carry", "wear", "touch", "overlap"), 0.1) | {
    "next to": 2.0
}
_BESIDE = 1.0
_POSSIBLE = 0.05


class Thing(NamedTuple):
    row: int
    label: str
    score: float
    word: str
    """What to call it: the asker's own word, where that is true of it."""


class Link(NamedTuple):
    subject: Thing
    predicate: str
    object: Thing
    score: float

    @property
    def rows(self) -> tuple[int, int]:
        return self.subject.row, self.object.row


class Table(NamedTuple):
    """P pairs, the probabilities P×R of their predicates, and the least P at which one of them holds."""

    pairs: np.ndarray
    probs: np.ndarray
    needed: np.ndarray


class Links:
    def __init__(self, observation: Observation, relation_threshold: float) -> None:
        self.observation, vocabulary = observation, observation.vocabulary
        inverses = tuple(vocabulary.inverses.items())
        self.readings, self._holding = _head(vocabulary.predicates, inverses, relation_threshold)
        self.tells_directions = set(DIRECTIONS) <= set(self.readings.names)

    @cached_property
    def believed(self) -> Table:
        seen = self.observation
        if not len(seen.pairs):
            return Table(seen.pairs, seen.predicate_probs[:, 1:], np.empty(0, np.float32))
        relations = {
            "object_mask": np.ones((1, len(seen.scores)), bool),
            "pairs": seen.pairs[None],
            "pair_mask": np.ones((1, len(seen.pairs)), bool),
            "predicate_probs": seen.predicate_probs[None],
        }
        return Table(seen.pairs, *(keras.ops.convert_to_numpy(rows)[0] for rows in self._holding(relations)))

    def between(
        self,
        subjects: Sequence[Thing],
        objects: Sequence[Thing],
        names: Collection[str] | None = None,
        faint: bool = False,
    ) -> list[Link]:
        """What the model believes: one of `names`, or else each pair's likeliest predicate. Best first.

        With `faint`, also what it merely thinks possible.
        """
        (pairs, probs, needed), readings = self.believed, self.readings
        first, second = ({thing.row: thing for thing in things} for things in (subjects, objects))
        asked = readings.vector(readings.names if names is None else names).reshape(2, -1)
        links, are_synonyms = [], names is not None and len(set(map(meaning, names))) <= 1
        for end, said in enumerate((readings.own, readings.reversed)):
            own = probs * asked[end]
            # Synonyms share the probability of what they mean.
            beliefs = np.minimum(own.sum(axis=1), 1) if are_synonyms else own.max(axis=1, initial=0)
            ends = np.isin(pairs[:, end], list(first)) & np.isin(pairs[:, 1 - end], list(second))
            for row in np.flatnonzero(
                ends & (beliefs >= (np.minimum(needed, _POSSIBLE) if faint else needed))
            ):
                s, o = first[pairs[row, end]], second[pairs[row, 1 - end]]
                links.append(
                    Link(s, str(said[own[row].argmax()]), o, s.score * o.score * float(beliefs[row]))
                )
        links.sort(key=lambda link: -link.score)
        return list({link.rows: link for link in reversed(links)}.values())[::-1] if links else []

    def directions(
        self, subjects: Sequence[Thing], objects: Sequence[Thing], nested: bool = False
    ) -> list[Link]:
        """The directions between boxes, nearest first. Those of `nested` pairs say little, and come last."""
        if (boxes := self.observation.boxes) is None:
            return []
        first, second = ({thing.row: thing for thing in things} for things in (subjects, objects))
        pairs = self._nearest_pairs(list(first), list(second))
        within = geometry.nested(boxes[pairs[:, 0]], boxes[pairs[:, 1]])
        pairs = np.concatenate([pairs[~within], pairs[within & nested]])
        rows, columns = np.nonzero(geometry.directions(boxes[pairs[:, 0]], boxes[pairs[:, 1]]))
        return [
            Link(first[s], DIRECTIONS[column], second[o], first[s].score * second[o].score)
            for (s, o), column in zip(pairs[rows].tolist(), columns.tolist(), strict=True)
        ]

    def measured(self, subjects: Sequence[int], objects: Sequence[int]) -> Table:
        """Over `MEASURED`, for the pairs of these rows that the model does not speak against."""
        boxes, shares = self.observation.boxes, self.observation.shares
        assert boxes is not None and shares is not None
        pairs = self._nearest_pairs(subjects, objects)
        pairs = pairs[~geometry.nested(boxes[pairs[:, 0]], boxes[pairs[:, 1]])]
        first, second = boxes[pairs[:, 0]], boxes[pairs[:, 1]]
        centres, gaps = geometry.centres(shares[pairs]), geometry.gap(first, second)
        nearness = np.exp(-np.linalg.norm(centres[:, 0] - centres[:, 1], axis=1))[:, None]
        directions = geometry.directions(first, second) & ~self._denied(pairs)
        probs = np.column_stack(
            [directions * nearness, (gaps < _BESIDE)[:, None] * nearness, nearness, 1 - nearness]
        )
        return Table(pairs, probs.astype(np.float32), np.full(len(pairs), 1e-6, np.float32))

    def measurable(self, names: Collection[str]) -> np.ndarray:
        """Over `MEASURED`: what says one of `names`, where the model has no say."""
        asked = {name for name in MEASURED if name in names}
        if any(meaning(name) == meaning("next to") for name in self.readings.names):
            asked.discard("next to")
        # In everyday speech, what is above and to the left is to the left.
        wider = set() if self.tells_directions else {d for d in DIRECTIONS for side in asked if side in d}
        return np.array([1 if name in asked else 0.5 * (name in wider) for name in MEASURED], np.float32)

    def rules_out(self, subjects: Sequence[Thing], objects: Sequence[Thing], names: frozenset[str]) -> bool:
        """Whether something speaks against a relation that was not found, for each pair in question."""
        against = {link.rows[::-1] for link in self.between(objects, subjects, names & self.readings.one_way)}
        if names.intersection(DIRECTIONS):
            told = self.between(subjects, objects, DIRECTIONS) if self.tells_directions else []
            against.update(link.rows for link in (*self.directions(subjects, objects), *told))
        pairs = {(s.row, o.row) for s in subjects for o in objects if s.row != o.row} - against
        if (boxes := self.observation.boxes) is None:
            return not pairs
        if self.observation.vocabulary.predicates == geometry.VOCABULARY.predicates:
            return not any(geometry.nested(boxes[s], boxes[o]) for s, o in pairs)
        reaches = {meaning(name): reach for name, reach in _REACH.items()}
        reach = max(reaches.get(meaning(name), np.inf) for name in names)
        return all(geometry.gap(boxes[s], boxes[o]) > reach for s, o in pairs)

    def _nearest_pairs(self, subjects: Sequence[int], objects: Sequence[int]) -> np.ndarray:
        assert self.observation.boxes is not None
        pairs = geometry.nearest_pairs(self.observation.boxes)
        return pairs[np.isin(pairs[:, 0], subjects) & np.isin(pairs[:, 1], objects)].astype(np.int32)

    def _denied(self, pairs: np.ndarray) -> np.ndarray:
        """P×8: the directions of which the model believes the opposite.

        One that tells all eight apart has the last word on every pair that it relates.
        """
        (own, probs, needed), count = self.believed, len(self.observation.scores)
        denied = np.zeros((count, count, len(DIRECTIONS)), bool)
        for direction in DIRECTIONS:
            names = [name for name in self.readings.names if meaning(name) == meaning(direction)]
            for end, asked in enumerate(self.readings.vector(names).reshape(2, -1)):
                held = own if self.tells_directions else own[probs @ asked >= needed]
                wider = [self.tells_directions or direction in other for other in DIRECTIONS]
                denied[held[:, 1 - end], held[:, end]] |= wider
        return denied[pairs[:, 0], pairs[:, 1]]


@lru_cache(maxsize=16)
def _head(
    predicates: tuple[str, ...], inverses: tuple[tuple[str, str], ...], threshold: float
) -> tuple[Readings, Callable[..., Any]]:
    vocabulary = Vocabulary((), predicates, dict(inverses))
    relations = {
        "object_mask": keras.KerasTensor((1, None), "bool"),
        "pairs": keras.KerasTensor((1, None, 2), "int32"),
        "pair_mask": keras.KerasTensor((1, None), "bool"),
        "predicate_probs": keras.KerasTensor((1, None, len(predicates) + 1)),
    }
    return Readings(vocabulary), compiled(
        QuestionHead(vocabulary, 0.0, threshold, top=1).holding, [relations]
    )
