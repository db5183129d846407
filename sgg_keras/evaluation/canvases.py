"""Accuracy on canvases, where the whole description must be right."""

from typing import Any

from sgg_keras.evaluation.matching import MIN_IOU, Matching, best_per_pair, share
from sgg_keras.graphs.boxes import iou
from sgg_keras.graphs.scene_graph import SceneGraph


class CanvasScorer:
    """A canvas is right when it has as many objects as the truth and every true relation is hit.

    Subject, object and relation accuracy are over the true relations, each regardless of the other two.
    """

    def __init__(self) -> None:
        self._canvases = self._right = self._relations = 0
        self._right_parts = dict.fromkeys(("subject", "object", "relation"), 0)

    def add(self, truth: SceneGraph, prediction: SceneGraph | None) -> None:
        self._canvases += 1
        self._relations += len(truth.predicates)
        if prediction is None:
            return
        matching = Matching(truth, prediction)
        offered = best_per_pair(matching.candidates({}))
        if len(prediction.labels) == len(truth.labels):
            self._right += len(matching.first_hits(offered)) == len(matching.rows)

        partners = _partners(matching)
        named = [i is not None and prediction.labels[i] == truth.labels[t] for t, i in enumerate(partners)]
        relations = {candidate[1:4] for candidate in offered}
        for s, predicate, o in matching.rows:
            self._right_parts["subject"] += named[s]
            self._right_parts["object"] += named[o]
            self._right_parts["relation"] += (partners[s], predicate, partners[o]) in relations

    def result(self) -> dict[str, Any]:
        parts = {f"{part}_accuracy": share(n, self._relations) for part, n in self._right_parts.items()}
        return {"accuracy": share(self._right, self._canvases), **parts}


def _partners(matching: Matching) -> list[int | None]:
    """The predicted object that stands for each true one: by best overlap, or without boxes by index."""
    if not (matching.located and matching.boxes):
        return [t if t < len(matching.boxes) else None for t in range(len(matching.true_boxes))]
    partners = []
    for true_box in matching.true_boxes:
        overlaps = [iou(box, true_box) for box in matching.boxes]
        best = max(overlaps)
        partners.append(overlaps.index(best) if best >= MIN_IOU else None)
    return partners
