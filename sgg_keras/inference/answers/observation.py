"""What is known of one picture when a question is put: its relation output, without padding."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from sgg_keras.graphs.scene_graph import SceneGraph
from sgg_keras.graphs.vocabulary import Vocabulary
from sgg_keras.language.program import Phrase
from sgg_keras.pictures.flaws import Flaw, is_grey
from sgg_keras.pictures.frame import Frame


@dataclass(eq=False)
class Observation:
    """Its vocabulary is the model's, followed by any other names that the user gave.

    Keras is imported only where it is used, since `geometry` predicts without it.
    """

    vocabulary: Vocabulary
    object_probs: np.ndarray
    pairs: np.ndarray
    predicate_probs: np.ndarray
    boxes: np.ndarray | None
    scene: SceneGraph
    given: bool
    """Whether the objects were given, so that no threshold applies to them."""
    is_open: ClassVar[bool] = False
    """Whether the model can look for any word, which the members from `flaw` on are for."""
    worked_out: dict[Any, Any] = field(default_factory=dict, init=False)
    """What one question found out that the next can use."""

    @classmethod
    def of_graph(cls, graph: SceneGraph, known: Vocabulary) -> "Observation":
        vocabulary = widened(known, graph.labels, graph.predicates)
        # A pair with several relations becomes one row, and pairs keep the order in which they first occur.
        rows: dict[tuple[int, int], int] = {}
        places = np.array([rows.setdefault((s, o), len(rows)) for s, o in graph.pairs.tolist()], int)
        probs = np.zeros((len(rows), len(vocabulary.predicates) + 1), np.float32)
        np.maximum.at(probs, (places, vocabulary.predicate_ids(graph.predicates)), graph.relation_scores)
        pairs = np.array(list(rows), np.int32).reshape(-1, 2)
        apart = pairs[:, 0] != pairs[:, 1]
        objects = label_probs(graph, vocabulary)
        return Observation(vocabulary, objects, pairs[apart], probs[apart], graph.boxes, graph, True)

    @classmethod
    def of_report(
        cls, relations: Mapping[str, np.ndarray], scene: SceneGraph, vocabulary: Vocabulary, given: bool
    ) -> "Observation":
        """From what `layers.reporting` makes of a batch of one."""
        present, related = relations["object_mask"], relations["pair_mask"]
        found = relations["boxes"][present] if "boxes" in relations else None
        pairs, probs = relations["pairs"][related], relations["predicate_probs"][related]
        boxes = scene.boxes if given else found
        return Observation(vocabulary, relations["object_probs"][present], pairs, probs, boxes, scene, given)

    @cached_property
    def labels(self) -> list[str]:
        """Each object's likeliest label."""
        return [self.vocabulary.labels[column] for column in self.object_probs.argmax(axis=1)]

    @cached_property
    def scores(self) -> np.ndarray:
        return self.object_probs.max(axis=1)

    @cached_property
    def shares(self) -> np.ndarray | None:
        """The boxes as shares of the picture or, if its size is not known, of what they span."""
        if self.boxes is None:
            return None
        size: Any = self.scene.width, self.scene.height
        size = size if self.is_sized else self.boxes[:, 2:].max(axis=0, initial=1)
        return self.boxes / np.tile(size, 2)

    @property
    def is_sized(self) -> bool:
        return bool(self.scene.width and self.scene.height)

    @cached_property
    def pixels(self) -> np.ndarray | None:
        """Enough of the picture to tell colours from; None if there is none, or if it is grey."""
        from sgg_keras.layers.colours import SIDE

        if not (frame := Frame.of(self.scene)).exists():
            return None
        pixels = np.asarray(frame.open((SIDE, SIDE)).convert("RGB").resize((SIDE, SIDE)))
        return None if is_grey(pixels) else pixels

    @cached_property
    def colours(self) -> np.ndarray | None:
        """N×11: how far each object is of each of `layers.colours.COLOURS`."""
        from keras import ops

        from sgg_keras.layers.colours import SWATCH_COLOURS, swatch_shares

        if self.pixels is None or self.shares is None:
            return None
        arrays = (self.pixels, self.shares, np.minimum(self.scores, 1))
        shares = swatch_shares(*(ops.convert_to_tensor(rows[None], "float32") for rows in arrays))
        return ops.convert_to_numpy(shares)[0] @ SWATCH_COLOURS

    @property
    def flaw(self) -> Flaw | None:
        return None

    def looking_for(self, nouns: Sequence[str]) -> "Observation":
        """With these things among its objects, if they are there."""
        return self

    def likeliest(self, row: int) -> tuple[str, float]:
        """An object's best name and its score, whatever was asked for."""
        return self.labels[row], float(self.scores[row])

    def other_name(self, row: int) -> str | None:
        """A name that fits an object about as well as its label."""
        return None

    def rarity(self, label: str) -> float:
        """From 0 for the things that people mention most to 1 for those that they never do."""
        return 0.0

    def word_scores(self, noun: str) -> np.ndarray | None:
        """How surely each object is that, whatever its label."""
        return None

    def guesses(self, phrase: Phrase) -> dict[str, np.ndarray] | None:
        """The result of `Habits.resolve`, for a model that has learnt from such questions."""
        return None


def widened(known: Vocabulary, labels: Iterable[str], predicates: Iterable[str] = ()) -> Vocabulary:
    return replace(
        known,
        labels=tuple(dict.fromkeys([*known.labels, *labels])),
        predicates=tuple(dict.fromkeys([*known.predicates, *predicates])),
    )


def label_probs(graph: SceneGraph, vocabulary: Vocabulary) -> np.ndarray:
    from sgg_keras.layers.reporting import LEAST_SCORE

    probs = np.zeros((len(graph.labels), max(1, len(vocabulary.labels))), np.float32)
    scores = np.maximum(graph.object_scores, LEAST_SCORE)
    probs[np.arange(len(graph.labels)), vocabulary.label_ids(graph.labels)] = scores
    return probs
