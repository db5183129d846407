"""The Open Images protocol of the scene-graph papers: pooled R@50, weighted mAP and their score."""

from array import array
from collections import Counter, defaultdict
from collections.abc import Sequence

import numpy as np

from sgg_keras.evaluation.matching import MIN_IOU, Candidate, Matching, best_per_pair

PREDICATES_PER_PAIR = 2
DETECTIONS_PER_IMAGE = 100
MIN_SCORE = 1e-5
KEYS = ("oi_R@50", "wmAP_rel", "wmAP_phr", "score_wtd")


class OpenImagesTally:
    """Keeps eight bytes a detection, which exact average precision cannot do without."""

    def __init__(self) -> None:
        self._hits = 0
        self._totals: Counter[str] = Counter()
        self._scores: defaultdict[str, array[float]] = defaultdict(lambda: array("d"))
        self._right_relations: defaultdict[str, list[float]] = defaultdict(list)
        self._right_phrases: defaultdict[str, list[float]] = defaultdict(list)

    def add(self, matching: Matching, candidates: list[Candidate]) -> None:
        top = best_per_pair(candidates, PREDICATES_PER_PAIR)[:DETECTIONS_PER_IMAGE]
        detections = [candidate for candidate in top if candidate[0] > MIN_SCORE]
        self._hits += len(matching.first_hits(detections[:50]))
        self._totals.update(predicate for _, predicate, _ in matching.rows)
        named = []
        for score, s, predicate, o, _ in detections:
            self._scores[predicate].append(score)
            if rows := matching.namesakes(s, predicate, o):
                named.append((score, s, predicate, o, rows))
        # Rows are claimed by content, so that their order cannot settle a tie in overlap.
        places = [(*matching.true_boxes[s], *matching.true_boxes[o]) for s, _, o in matching.rows]
        for overlap, right in (
            (matching.relation_overlap, self._right_relations),
            (matching.phrase_overlap, self._right_phrases),
        ):
            claimed = set()
            for score, s, predicate, o, rows in named:
                best, place = max((overlap(s, o, row), places[row]) for row in rows)
                claim = matching.triplets[rows[0]], place
                if best > MIN_IOU and claim not in claimed:
                    claimed.add(claim)
                    right[predicate].append(score)

    def result(self) -> dict[str, float | None]:
        total = self._totals.total()
        if not total:
            return dict.fromkeys(KEYS)
        # A predicate's AP divides by its count of true rows, and its weight multiplies by it again.
        relation, phrase = (
            sum(_summed_precision(self._scores[name], right[name]) for name in sorted(right)) / total
            for right in (self._right_relations, self._right_phrases)
        )
        recall = self._hits / total
        score = 0.2 * recall + 0.4 * (relation + phrase)
        return dict(zip(KEYS, (recall, relation, phrase, score), strict=True))


def _summed_precision(scores: Sequence[float], right_scores: Sequence[float]) -> float:
    """Sums, over true positives, the best precision at their recall or above. Equal scores are one step."""
    every, right = np.sort(scores), np.sort(right_scores)
    precision = (len(right) - np.searchsorted(right, right)) / (len(every) - np.searchsorted(every, right))
    return float(np.maximum.accumulate(precision).sum())
