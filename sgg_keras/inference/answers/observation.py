"""What is known of one picture when a question is put: its relation output, without padding."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from sgg_keras.graphs.scene_graph import SceneGraph
from sgg_keras.graphs.vocabulary import Vocabulary

LEAST_SCORE = 1e-6
"""An object that is given is there, even with a score of 0."""


@dataclass(frozen=True)
class Observation:
    """Its vocabulary is the model's, followed by any other names that the user gave."""

    vocabulary: Vocabulary
    object_probs: np.ndarray
    pairs: np.ndarray
    predicate_probs: np.ndarray
    boxes: np.ndarray | None = None
    size: tuple[int, int] | None = None
    given: bool = False
    """Whether the objects were given, so that no threshold applies to them."""

    @classmethod
    def of_graph(cls, graph: SceneGraph, known: Vocabulary) -> Self:
        vocabulary = replace(
            known,
            labels=tuple(dict.fromkeys([*known.labels, *graph.labels])),
            predicates=tuple(dict.fromkeys([*known.predicates, *graph.predicates])),
        )
        object_probs = np.zeros((len(graph.labels), max(1, len(vocabulary.labels))), np.float32)
        scores = np.maximum(graph.object_scores, LEAST_SCORE)
        object_probs[np.arange(len(graph.labels)), vocabulary.label_ids(graph.labels)] = scores
        # A pair with several relations becomes one row, and pairs keep the order in which they first occur.
        rows: dict[tuple[int, int], int] = {}
        places = np.array([rows.setdefault((s, o), len(rows)) for s, o in graph.pairs.tolist()], int)
        predicate_probs = np.zeros((len(rows), len(vocabulary.predicates) + 1), np.float32)
        np.maximum.at(
            predicate_probs, (places, vocabulary.predicate_ids(graph.predicates)), graph.relation_scores
        )
        pairs = np.array(list(rows), np.int32).reshape(-1, 2)
        apart = pairs[:, 0] != pairs[:, 1]
        return cls(
            vocabulary, object_probs, pairs[apart], predicate_probs[apart], graph.boxes, _size(graph), True
        )

    @classmethod
    def of_outputs(cls, outputs: Mapping[str, np.ndarray], scene: SceneGraph, vocabulary: Vocabulary) -> Self:
        """From a model's outputs for a batch of one."""
        present = outputs["object_mask"][0]
        return cls(
            vocabulary,
            outputs["object_probs"][0, present],
            real_pairs(outputs),
            outputs["predicate_probs"][0, outputs["pair_mask"][0]],
            outputs["boxes"][0, present] if "boxes" in outputs else None,
            _size(scene),
        )

    def with_objects_of(self, scene: SceneGraph) -> Self:
        """With the scene's labels and boxes, of which the model may not know all."""
        given = self.of_graph(
            replace(scene, pairs=scene.pairs[:0], predicates=(), relation_scores=np.empty(0)), self.vocabulary
        )
        return replace(given, pairs=self.pairs, predicate_probs=self.predicate_probs)

    def label(self, row: int) -> str:
        """The object's likeliest label."""
        return self.vocabulary.labels[self.object_probs[row].argmax()]

    def by_class(self) -> Self:
        """With one object per class, for a model whose objects are the classes that it was asked about."""
        classes = self.object_probs.argmax(axis=1).astype(np.int32)
        return replace(self, object_probs=np.diag(self.object_probs.max(axis=0)), pairs=classes[self.pairs])


def real_pairs(outputs: Mapping[str, np.ndarray]) -> np.ndarray:
    """The first picture's pairs without padding, as indices among the objects that are no padding."""
    renumbered = outputs["object_mask"][0].cumsum(dtype=np.int32) - 1
    return renumbered[outputs["pairs"][0, outputs["pair_mask"][0]]]


def _size(scene: SceneGraph) -> tuple[int, int] | None:
    return (scene.width, scene.height) if scene.width and scene.height else None
