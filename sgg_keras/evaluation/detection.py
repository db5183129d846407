"""COCO average precision of the objects at IoU 0.5, from pycocotools."""

import io
from collections import defaultdict
from collections.abc import Iterator
from contextlib import redirect_stdout
from typing import Any

import numpy as np
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

from sgg_keras.evaluation.matching import MIN_IOU, boxes_in_frame
from sgg_keras.evaluation.resampling import RESAMPLES, image_weights, interval
from sgg_keras.graphs.scene_graph import SceneGraph


class DetectionScorer:
    """The mean is over the labels that occur in the truth."""

    def __init__(self) -> None:
        self._images = 0
        # By label: one row of image, x, y, width, height and score for each box.
        self._true: dict[str, list[tuple[float, ...]]] = defaultdict(list)
        self._found: dict[str, list[tuple[float, ...]]] = defaultdict(list)

    def add(self, truth: SceneGraph, prediction: SceneGraph | None) -> None:
        if truth.boxes is None:
            return
        self._images += 1
        for graph, rows in ((truth, self._true), (prediction, self._found)):
            if graph is None or graph.boxes is None:
                continue
            boxes, scores = boxes_in_frame(graph, truth), graph.object_scores.tolist()
            for name, (x1, y1, x2, y2), score in sorted(zip(graph.labels, boxes, scores, strict=True)):
                rows[name].append((self._images, x1, y1, x2 - x1 + 1, y2 - y1 + 1, score))

    def result(self) -> dict[str, Any]:
        each = [evaluation.eval["precision"].mean() for evaluation in self._evaluations()]
        return {"AP50": float(np.mean(each)) if each else None}

    def interval(self) -> list[float]:
        """Of AP50. A label that a resample happens to lack keeps its figure."""
        totals = np.zeros(RESAMPLES)
        resamples = [weights.astype(np.uint8) for weights in image_weights(self._images)]
        for evaluation in self._evaluations():
            true, found, right = _matches(evaluation)
            for index, weights in enumerate(resamples):
                if not (count := weights[true].sum()):
                    totals[index] += evaluation.eval["precision"].mean()
                    continue
                drawn = np.cumsum(weights[found])[right]
                hits = np.cumsum(weights[found[right]])
                best = np.maximum.accumulate(np.append(hits / drawn.clip(1), 0)[::-1])[::-1]
                totals[index] += best[np.searchsorted(hits / count, evaluation.params.recThrs)].mean()
        return interval(totals / len(self._true))

    def _evaluations(self) -> Iterator[COCOeval]:
        """A label at a time, since pycocotools otherwise visits every label in every image."""
        for name, rows in self._true.items():
            with redirect_stdout(io.StringIO()):
                evaluation = _evaluated(rows, self._found[name])
            yield evaluation


def _matches(evaluation: COCOeval) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The image of each true box; and of each found one, best first, its image and whether it is right."""
    images = [image for image in evaluation.evalImgs if image]
    true = [image["image_id"] - 1 for image in images for _ in image["gtIds"]]
    found = np.array([image["image_id"] - 1 for image in images for _ in image["dtIds"]], int)
    order = np.argsort([-score for image in images for score in image["dtScores"]], kind="stable")
    right = np.concatenate([image["dtMatches"][0] > 0 for image in images])
    return np.array(true), found[order], right[order]


def _evaluated(true: list[tuple[float, ...]], found: list[tuple[float, ...]]) -> COCOeval:
    evaluation = COCOeval(_as_coco(true), _as_coco(found), "bbox")
    settings = evaluation.params
    settings.imgIds = sorted({row[0] for row in true + found})
    settings.iouThrs, settings.maxDets = np.array([MIN_IOU]), [100]
    settings.areaRng, settings.areaRngLbl = [[0, np.inf]], ["all"]
    evaluation.evaluate()
    evaluation.accumulate()
    return evaluation


def _as_coco(rows: list[tuple[float, ...]]) -> COCO:
    coco = COCO()
    coco.dataset = {
        "categories": [{"id": 1}],
        "annotations": [
            {"id": number, "image_id": image, "bbox": box, "score": score}
            | {"category_id": 1, "area": box[2] * box[3], "iscrowd": 0}
            for number, (image, *box, score) in enumerate(rows, start=1)
        ],
    }
    coco.createIndex()
    return coco
