"""What is known of one picture when a question is put: its relation output, without padding."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from sgg_keras.graphs.scene_graph import SceneGraph
from sgg_keras.graphs.vocabulary import Vocabulary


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
        # Imported here, since `geometry` predicts without Keras.
        from sgg_keras.layers.reporting import LEAST_SCORE

        vocabulary = widened(known, graph.labels, graph.predicates)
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
    def of_report(
        cls, relations: Mapping[str, np.ndarray], scene: SceneGraph, vocabulary: Vocabulary, given: bool
    ) -> Self:
        """From what `layers.reporting` makes of a batch of one."""
        present, related = relations["object_mask"], relations["pair_mask"]
        found = relations["boxes"][present] if "boxes" in relations else None
        return cls(
            vocabulary,
            relations["object_probs"][present],
            relations["pairs"][related],
            relations["predicate_probs"][related],
            scene.boxes if given else found,
            _size(scene),
            given,
        )

    def label(self, row: int) -> str:
        """The object's likeliest label."""
        return self.vocabulary.labels[self.object_probs[row].argmax()]


def widened(known: Vocabulary, labels: Iterable[str], predicates: Iterable[str] = ()) -> Vocabulary:
    return replace(
        known,
        labels=tuple(dict.fromkeys([*known.labels, *labels])),
        predicates=tuple(dict.fromkeys([*known.predicates, *predicates])),
    )


def _size(scene: SceneGraph) -> tuple[int, int] | None:
    return (scene.width, scene.height) if scene.width and scene.height else None
