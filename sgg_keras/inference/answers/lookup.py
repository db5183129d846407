"""The objects and triplets of one picture that fit a pattern, found by the question head."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, NamedTuple, TypeAlias

import keras
import numpy as np

from sgg_keras.graphs import geometry
from sgg_keras.graphs.directions import DIRECTIONS
from sgg_keras.graphs.vocabulary import Vocabulary
from sgg_keras.inference.answers.observation import Observation
from sgg_keras.language.lexicon import Lexicon, meaning
from sgg_keras.layers.question_head import QuestionHead
from sgg_keras.models.backend import compiled, to_numpy
from sgg_keras.models.relation_model import Calibration

Names: TypeAlias = frozenset[str] | None
"""What a word may mean; None is a blank."""
# The widest `geometry.gap` across which a relation can hold.
_REACH = dict.fromkeys(("on", "in", "contain", "hold", "carry", "wear", "touch", "overlap"), 0.1) | {
    "next to": 2.0
}


class Thing(NamedTuple):
    row: int
    label: str
    score: float


class Link(NamedTuple):
    subject: Thing
    predicate: str
    object: Thing
    score: float

    @property
    def rows(self) -> tuple[int, int]:
        return self.subject.row, self.object.row


@dataclass(frozen=True)
class Findings:
    """Each list has the best first, and `links` has one per ordered pair."""

    subjects: list[Thing]
    objects: list[Thing]
    links: list[Link]


class Lookup:
    def __init__(self, observation: Observation, calibration: Calibration) -> None:
        self.observation = observation
        vocabulary = observation.vocabulary
        self._predicates, self._one_way, self._head = _head(
            vocabulary.predicates,
            tuple(vocabulary.inverses.items()),
            0.0 if observation.given else calibration.seen_threshold,
            calibration.relation_threshold,
        )
        self._tells_directions = set(DIRECTIONS) <= set(self._predicates)
        measurable = () if observation.boxes is None else DIRECTIONS
        self.lexicon = _lexicon(vocabulary.labels, (*self._predicates, *measurable))

    def find(self, subject: Names, predicate: Names, target: Names) -> Findings:
        """What the model itself reports."""
        seen = self.observation
        labels = seen.vocabulary.labels or ("",)
        relations = {
            "object_probs": seen.object_probs,
            "object_mask": np.ones(len(seen.object_probs), bool),
            "pairs": seen.pairs,
            "pair_mask": np.ones(len(seen.pairs), bool),
            "predicate_probs": seen.predicate_probs,
        }
        words = [
            np.array([name in (names or ()) for name in known])
            for names, known in ((subject, labels), (predicate, self._predicates), (target, labels))
        ]
        blanks = np.array([names is None for names in (subject, predicate, target)])
        batch = {name: array[None] for name, array in relations.items()}
        outputs = to_numpy(self._head(batch, *(array[None] for array in (*words, blanks))))
        result = {name: array[0] for name, array in outputs.items()}

        def things(scores: np.ndarray, meant: np.ndarray) -> dict[int, Thing]:
            best = (seen.object_probs * (meant if meant.any() else 1)).argmax(axis=1)
            return {
                row: Thing(row, labels[best[row]], float(scores[row])) for row in _best_first(scores).tolist()
            }

        subjects, objects = (
            things(result["subject_scores"], words[0]),
            things(result["object_scores"], words[2]),
        )
        order = _best_first(result["edge_scores"])
        links: dict[tuple[int, int], Link] = {}
        for (s, o), column, score in zip(
            *(result[name][order].tolist() for name in ("edges", "edge_predicates", "edge_scores")),
            strict=True,
        ):
            if (s, o) not in links:
                links[s, o] = Link(subjects[s], self._predicates[column], objects[o], score)
        return Findings(list(subjects.values()), list(objects.values()), list(links.values()))

    def measure(self, subjects: list[Thing], objects: list[Thing], nested: bool) -> list[Link]:
        """The directions between boxes, nearest first. Those of `nested` pairs say little, and come last."""
        if (boxes := self.observation.boxes) is None:
            return []
        first, second = ({thing.row: thing for thing in things} for things in (subjects, objects))
        pairs = geometry.nearest_pairs(boxes)
        pairs = pairs[np.isin(pairs[:, 0], list(first)) & np.isin(pairs[:, 1], list(second))]
        within = geometry.nested(boxes[pairs[:, 0]], boxes[pairs[:, 1]])
        pairs = np.concatenate([pairs[~within], pairs[within & nested]])
        rows, columns = np.nonzero(geometry.directions(boxes[pairs[:, 0]], boxes[pairs[:, 1]]))
        return [
            Link(first[s], DIRECTIONS[column], second[o], first[s].score * second[o].score)
            for (s, o), column in zip(pairs[rows].tolist(), columns.tolist(), strict=True)
        ]

    def lying(self, found: Findings, predicate: frozenset[str]) -> list[Link]:
        """The measured links in the direction that `predicate` names, if it names one."""
        if not (asked := predicate.intersection(DIRECTIONS)):
            return []
        measured = self.measure(found.subjects, found.objects, nested=False)
        contradicted = self._reversed(found, predicate)
        measured = [link for link in measured if link.rows not in contradicted]
        exact = [link for link in measured if link.predicate in asked]
        if self._tells_directions:
            # This model tells all eight directions apart, and has the last word on the pairs that it relates.
            related = set(map(frozenset, self.observation.pairs.tolist()))
            return [link for link in exact if {link.subject.row, link.object.row} not in related]
        # In everyday speech, what is above and to the left is to the left.
        wider = {name for name in DIRECTIONS for side in asked if side in name} - asked
        return exact + [link for link in measured if link.predicate in wider]

    def rules_out(self, found: Findings, predicate: frozenset[str]) -> bool:
        """Whether something speaks against a relation that was not found, for each pair in question."""
        against = self._reversed(found, predicate)
        if predicate.intersection(DIRECTIONS):
            links = self.measure(found.subjects, found.objects, nested=False)
            if self._tells_directions:
                links += self.find(
                    _labels(found.subjects), frozenset(DIRECTIONS), _labels(found.objects)
                ).links
            against.update(link.rows for link in links)
        pairs = {(s.row, o.row) for s in found.subjects for o in found.objects if s.row != o.row} - against
        if (boxes := self.observation.boxes) is None:
            return not pairs
        if self.observation.vocabulary.predicates == geometry.VOCABULARY.predicates:
            return not any(geometry.nested(boxes[s], boxes[o]) for s, o in pairs)
        reaches = {meaning(name): reach for name, reach in _REACH.items()}
        reach = max(reaches.get(meaning(name), np.inf) for name in predicate)
        return all(geometry.gap(boxes[s], boxes[o]) > reach for s, o in pairs)

    def _reversed(self, found: Findings, predicate: frozenset[str]) -> set[tuple[int, int]]:
        """The (subject, object) rows between which a one-way relation holds the other way."""
        links = self.find(_labels(found.objects), predicate & self._one_way, _labels(found.subjects)).links
        return {(link.object.row, link.subject.row) for link in links}


def _labels(things: list[Thing]) -> frozenset[str]:
    return frozenset(thing.label for thing in things)


def _best_first(scores: np.ndarray) -> np.ndarray:
    return np.argsort(-scores, kind="stable")[: np.count_nonzero(scores)]


_lexicon = lru_cache(maxsize=16)(Lexicon)


@lru_cache(maxsize=16)
def _head(
    predicates: tuple[str, ...], inverses: tuple[tuple[str, str], ...], seen: float, related: float
) -> tuple[tuple[str, ...], frozenset[str], Callable[..., Any]]:
    """The head's predicates, its one-way ones, and the head compiled once for any labels."""
    head = QuestionHead(Vocabulary((), predicates, dict(inverses)), seen, related, top=1)
    relations = {
        "object_probs": keras.KerasTensor((1, None, None)),
        "object_mask": keras.KerasTensor((1, None), "bool"),
        "pairs": keras.KerasTensor((1, None, 2), "int32"),
        "pair_mask": keras.KerasTensor((1, None), "bool"),
        "predicate_probs": keras.KerasTensor((1, None, len(predicates) + 1)),
    }
    question = [keras.KerasTensor((1, width), "bool") for width in (None, len(head.predicates), None, 3)]
    return head.predicates, head.one_way, compiled(head.call, [relations, *question])
