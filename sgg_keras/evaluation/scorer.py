"""The recalls of the scene-graph papers, added up one image at a time. See docs/metrics.md."""

import logging
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence
from typing import Any

import numpy as np

from sgg_keras.errors import InputError
from sgg_keras.evaluation.matching import Candidate, Matching, Triplet, best_per_pair, share
from sgg_keras.evaluation.open_images import OpenImagesTally
from sgg_keras.graphs.scene_graph import SceneGraph

logger = logging.getLogger(__name__)

DEFAULT_KS = (20, 50, 100)
# A given box may come back rounded to whole pixels.
_SAME_BOX_PIXELS = 0.51


def seen_triplets(graphs: Iterable[SceneGraph]) -> set[Triplet]:
    """The (subject, predicate, object) names in the training graphs; zero-shot recall is over all others."""
    return {(graph.labels[s], p, graph.labels[o]) for graph in graphs for s, p, o in graph.rows()}


class _Recall:
    """The mean over images of the share of some true rows that the top K hit."""

    def __init__(self, ks: Sequence[int]) -> None:
        self.images = 0
        self._sums = dict.fromkeys(ks, 0.0)

    def add(self, rows: Collection[int], ranks: dict[int, int]) -> None:
        self.images += bool(rows)
        if hits := [ranks[row] for row in rows if row in ranks]:
            for k in self._sums:
                self._sums[k] += len([rank for rank in hits if rank < k]) / len(rows)

    def at(self, k: int) -> float | None:
        return share(self._sums[k], self.images)


class _RecallByPredicate:
    def __init__(self, ks: Sequence[int]) -> None:
        self.overall = _Recall(ks)
        self.predicates: defaultdict[str, _Recall] = defaultdict(lambda: _Recall(ks))

    def add(self, rows_of: dict[str, list[int]], ranks: dict[int, int]) -> None:
        self.overall.add([row for rows in rows_of.values() for row in rows], ranks)
        for predicate, rows in rows_of.items():
            self.predicates[predicate].add(rows, ranks)

    def mean(self, k: int, classes: int) -> float | None:
        if not self.overall.images:
            return None
        return sum(self.predicates[name].at(k) or 0.0 for name in sorted(self.predicates)) / classes


class Scorer:
    """Scores PredCls, SGCls and SGDet alike: they differ only in what the model was given.

    `predicates` are the classes that mean recall averages over, and `seen` the training triplets.
    `drop_duplicates` counts a true relation that is listed twice once, which the papers do not.
    """

    def __init__(
        self,
        predicates: Iterable[str],
        ks: Sequence[int] = DEFAULT_KS,
        seen: Collection[Triplet] | None = None,
        *,
        drop_duplicates: bool = False,
    ) -> None:
        if not ks or min(ks) < 1:
            raise InputError(f"K must be 1 or more, got {list(ks)}.")
        self._predicates = {name: index for index, name in enumerate(dict.fromkeys(predicates))}
        self._ks = sorted(set(ks))
        self._seen = seen
        self._drop_duplicates = drop_duplicates
        self._constrained, self._unconstrained = _RecallByPredicate(ks), _RecallByPredicate(ks)
        self._zero_shot = _Recall(ks)
        self._open_images = OpenImagesTally()
        self._totals: Counter[str] = Counter()
        self._matched_by_label = 0
        # How many true rows were first hit at each rank; None once a prediction has boxes of its own.
        self._pairs_given: Counter[int] | None = Counter()

    def add(self, truth: SceneGraph, prediction: SceneGraph | None) -> dict[int, int]:
        """An image without true relations is skipped, and one without a prediction scores zero.

        Returns the rank at which each true row is hit under the graph constraint.
        """
        if not truth.predicates:
            return {}
        matching = Matching(truth, prediction or SceneGraph(), self._drop_duplicates)
        candidates = matching.candidates(self._predicates)
        constrained = best_per_pair(candidates)
        rows_of: dict[str, list[int]] = {}
        for row, (_, predicate, _) in enumerate(matching.rows):
            rows_of.setdefault(predicate, []).append(row)
            self._totals[predicate] += 1

        ranks = matching.first_hits(constrained[: self._ks[-1]])
        self._constrained.add(rows_of, ranks)
        self._unconstrained.add(rows_of, matching.first_hits(candidates[: self._ks[-1]]))
        if self._seen is not None:
            unseen = [row for row, triplet in enumerate(matching.triplets) if triplet not in self._seen]
            self._zero_shot.add(unseen, ranks)
        self._open_images.add(matching, candidates)
        self._matched_by_label += not matching.located
        if self._pairs_given is not None:
            if (given := _on_annotated_pairs(matching, constrained)) is None:
                self._pairs_given = None
            else:
                self._pairs_given.update(matching.first_hits(given).values())
        return ranks

    def result(self) -> dict[str, Any]:
        """Fractions, ready for JSON; None where there was nothing to measure."""
        if extra := sorted(self._totals.keys() - self._predicates.keys()):
            logger.warning(
                "The truth has predicates outside the vocabulary. They are scored and count in mR: %s",
                ", ".join(extra),
            )
        names = [*self._predicates, *extra]
        scores: dict[str, Any] = {}
        for k in self._ks:
            recall, mean = self._constrained.overall.at(k), self._constrained.mean(k, len(names))
            scores |= {
                f"R@{k}": recall,
                f"mR@{k}": mean,
                f"F@{k}": _harmonic_mean(recall, mean),
                f"mR_present@{k}": self._constrained.mean(k, len(self._totals)),
                f"zR@{k}": self._zero_shot.at(k),
                f"A@{k}": self._accuracy_with_pairs_given(k),
            }
            recall, mean = self._unconstrained.overall.at(k), self._unconstrained.mean(k, len(names))
            scores |= {f"ngR@{k}": recall, f"ngmR@{k}": mean, f"ngF@{k}": _harmonic_mean(recall, mean)}
        return scores | {
            "pairs_given_accuracy": self._accuracy_with_pairs_given(np.inf),
            **self._open_images.result(),
            "images": self._constrained.overall.images,
            "images_matched_by_label": self._matched_by_label,
            "per_predicate": {name: self._of_predicate(name) for name in names},
        }

    def _accuracy_with_pairs_given(self, k: float) -> float | None:
        if self._pairs_given is None:
            return None
        hits = sum(count for rank, count in self._pairs_given.items() if rank < k)
        return share(hits, self._totals.total())

    def _of_predicate(self, name: str) -> dict[str, float | None]:
        recall = self._constrained.predicates.get(name) or _Recall(self._ks)
        return {"relations": self._totals[name]} | {f"R@{k}": recall.at(k) for k in self._ks}


def _harmonic_mean(recall: float | None, mean: float | None) -> float | None:
    if recall is None or mean is None:
        return None
    return share(2 * recall * mean, recall + mean) or 0.0


def _on_annotated_pairs(matching: Matching, candidates: list[Candidate]) -> list[Candidate] | None:
    """The candidates on pairs that have a true relation, or None if the boxes are not the true ones."""
    if not matching.located or not candidates:
        return candidates if matching.located else None
    count = len(matching.true_boxes)
    boxes = np.array(matching.true_boxes + matching.boxes)
    distances = np.abs(boxes[:, None] - boxes[:count]).max(axis=2)
    if distances.min(axis=1).max() > _SAME_BOX_PIXELS:
        return None
    # Objects are known by their box, not their index, since order carries no meaning.
    place = distances.argmin(axis=1).tolist()
    annotated = {(place[s], place[o]) for s, _, o in matching.rows}
    return [each for each in candidates if (place[count + each[1]], place[count + each[3]]) in annotated]
