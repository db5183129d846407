"""How often each predicate joins each two labels in training: a baseline, a prior and the seen triplets."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

import numpy as np

from sgg_keras.graphs.scene_graph import SceneGraph
from sgg_keras.graphs.vocabulary import Vocabulary


@dataclass(frozen=True, eq=False)
class FrequencyTable:
    vocabulary: Vocabulary
    entries: np.ndarray
    """T×4, sorted: subject label, object label, predicate and count. Predicate 0 counts unrelated pairs."""

    @classmethod
    def count(cls, graphs: Iterable[SceneGraph], vocabulary: Vocabulary) -> Self:
        shape = (len(vocabulary.labels), len(vocabulary.labels), len(vocabulary.predicates) + 1)
        keys = [np.empty(0, np.int64)]
        for graph in graphs:
            labels = vocabulary.label_ids(graph.labels)
            related = np.column_stack([labels[graph.pairs], vocabulary.predicate_ids(graph.predicates)])
            unrelated = ~np.eye(len(labels), dtype=bool)
            unrelated[*graph.pairs.T] = False
            others = np.pad(labels[np.argwhere(unrelated)], ((0, 0), (0, 1)))
            rows = np.vstack([related[graph.pairs[:, 0] != graph.pairs[:, 1]], others])
            keys.append(np.ravel_multi_index(tuple(rows[(rows >= 0).all(axis=1)].T), shape))
        found, counts = np.unique(np.concatenate(keys), return_counts=True)
        return cls(vocabulary, np.column_stack([*np.unravel_index(found, shape), counts]))

    @classmethod
    def parse(cls, text: str, vocabulary: Vocabulary) -> Self:
        return cls(vocabulary, np.fromstring(text, np.int64, sep=" ").reshape(-1, 4))

    def text(self) -> str:
        """The entries' numbers with spaces between, made in pieces: a Python string takes 50 bytes."""
        pieces = np.array_split(self.entries.ravel(), 1 + len(self.entries) // 10_000)
        return " ".join(" ".join(map(str, piece.tolist())) for piece in pieces)

    @property
    def totals(self) -> np.ndarray:
        """The count of "no relation" and of each predicate."""
        return np.bincount(self.entries[:, 2], self.entries[:, 3], len(self.vocabulary.predicates) + 1)

    @property
    def shares(self) -> np.ndarray:
        return (self.totals + 0.1) / (self.totals + 0.1).sum()

    def seen_triplets(self) -> set[tuple[str, str, str]]:
        labels, predicates = self.vocabulary.labels, self.vocabulary.predicates
        related = self.entries[self.entries[:, 2] > 0].tolist()
        return {(labels[s], predicates[p - 1], labels[o]) for s, o, p, _ in related}
