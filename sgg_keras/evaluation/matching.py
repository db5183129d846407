"""Which predicted triplets hit which true relations. Every scorer is built on this.

It is plain Python by choice: only the few triplets whose three names agree need an overlap, and on
graphs this small NumPy's cost per call outweighs the work.
"""

from collections.abc import Mapping

from sgg_keras.errors import InputError
from sgg_keras.graphs.boxes import Box, enclosing, iou
from sgg_keras.graphs.scene_graph import SceneGraph

MIN_IOU = 0.5
Triplet = tuple[str, str, str]
# Score, subject index, predicate, object index, and how many better predicates the pair has.
Candidate = tuple[float, int, str, int, int]

_ANYWHERE: Box = (0.0, 0.0, 0.0, 0.0)


def boxes_in_frame(graph: SceneGraph, truth: SceneGraph) -> list[Box]:
    """The graph's boxes, scaled to the truth's picture and clipped to it as far as sizes are known."""
    if graph.boxes is None:
        return []
    width, height = truth.width, truth.height
    if not (width and height):
        return graph.boxes.tolist()
    if truth.nominal_size and graph.labels and not graph.width:
        raise InputError(
            f"The size of {truth.image} is in neither the truth nor the prediction, so their boxes cannot be "
            "compared. Give the predictions `width` and `height`, or put the pictures beside the truth."
        )
    scaled = graph if (graph.width, graph.height) == (width, height) else graph.scaled(width, height)
    assert scaled.boxes is not None
    rows = scaled.boxes.tolist()
    last = [width - 1, height - 1] * 2
    for index, (x1, y1, x2, y2) in enumerate(rows):
        if x1 < 0 or y1 < 0 or x2 > last[0] or y2 > last[1]:
            rows[index] = [min(max(value, 0), end) for value, end in zip(rows[index], last, strict=True)]
    return rows


class Matching:
    """One image's truth and prediction. Where either has no boxes, names alone decide."""

    def __init__(self, truth: SceneGraph, prediction: SceneGraph, drop_duplicates: bool = False) -> None:
        self.prediction = prediction
        self.located = truth.boxes is not None and (prediction.boxes is not None or not prediction.labels)
        if self.located:
            self.true_boxes, self.boxes = boxes_in_frame(truth, truth), boxes_in_frame(prediction, truth)
        else:
            self.true_boxes, self.boxes = ([_ANYWHERE] * len(graph.labels) for graph in (truth, prediction))
        self.rows = list(dict.fromkeys(truth.rows())) if drop_duplicates else truth.rows()
        self.triplets = [(truth.labels[s], predicate, truth.labels[o]) for s, predicate, o in self.rows]
        self._rows_named: dict[Triplet, list[int]] = {}
        for row, triplet in enumerate(self.triplets):
            self._rows_named.setdefault(triplet, []).append(row)

    def candidates(self, order: Mapping[str, int]) -> list[Candidate]:
        """The predicted relations, best first and each once.

        Equal scores go by the predicates' `order`, then by the objects' labels and boxes, so that the order
        in which a prediction lists things never matters.
        """
        graph, last = self.prediction, len(order)
        scores = graph.object_scores.tolist()
        objects = list(zip(graph.labels, self.boxes, strict=True))
        relations = zip(graph.pairs.tolist(), graph.predicates, graph.relation_scores.tolist(), strict=True)
        ranked = sorted(
            (-scores[s] * scores[o] * own, -own, order.get(p, last), p, objects[s], objects[o], s, o)
            for (s, o), p, own in relations
        )
        offered: dict[tuple[int, int], set[str]] = {}
        candidates = []
        for negated, _, _, predicate, _, _, s, o in ranked:
            better = offered.setdefault((s, o), set())
            if predicate not in better:
                candidates.append((-negated, s, predicate, o, len(better)))
                better.add(predicate)
        return candidates

    def namesakes(self, subject: int, predicate: str, object_: int) -> list[int] | None:
        """The true rows with this predicted relation's three names."""
        labels = self.prediction.labels
        return self._rows_named.get((labels[subject], predicate, labels[object_]))

    def relation_overlap(self, subject: int, object_: int, row: int) -> float:
        """The lesser of the subject's and the object's IoU with a true row's."""
        s, _, o = self.rows[row]
        return min(iou(self.boxes[subject], self.true_boxes[s]), iou(self.boxes[object_], self.true_boxes[o]))

    def phrase_overlap(self, subject: int, object_: int, row: int) -> float:
        """The IoU of the boxes that enclose subject and object."""
        s, _, o = self.rows[row]
        predicted = enclosing(self.boxes[subject], self.boxes[object_])
        return iou(predicted, enclosing(self.true_boxes[s], self.true_boxes[o]))

    def first_hits(self, candidates: list[Candidate]) -> dict[int, int]:
        """For each true row that is hit, the rank from 0 of the first candidate that hits it."""
        ranks: dict[int, int] = {}
        for rank, (_, s, predicate, o, _) in enumerate(candidates):
            for row in self.namesakes(s, predicate, o) or ():
                if row not in ranks and (not self.located or self.relation_overlap(s, o, row) >= MIN_IOU):
                    ranks[row] = rank
        return ranks


def best_per_pair(candidates: list[Candidate], count: int = 1) -> list[Candidate]:
    """The graph constraint: each ordered pair offers its `count` best predicates."""
    return [candidate for candidate in candidates if candidate[4] < count]


def share(part: float, whole: float) -> float | None:
    return part / whole if whole else None
