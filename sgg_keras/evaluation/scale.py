"""Notices boxes that were found in a resized picture, which would otherwise just score low."""

import logging
from collections.abc import Iterable

import numpy as np

from sgg_keras.evaluation.matching import boxes_in_frame
from sgg_keras.graphs.boxes import area, intersection
from sgg_keras.graphs.scene_graph import SceneGraph

logger = logging.getLogger(__name__)

# Stricter than a hit, so that two boxes seldom agree by chance.
_CLOSE_IOU = 0.7
_MOST_PAIRS = 200


def mention_other_scale(sample: Iterable[tuple[SceneGraph, SceneGraph]], source: object) -> None:
    """Warns if in many of these (truth, prediction) the boxes agree only once they are stretched."""
    stretches = [(truth.image, found) for truth, graph in sample if (found := _stretch(truth, graph))]
    others = [(image, stretch) for image, stretch in stretches if stretch != (1, 1)]
    if 4 * len(others) > len(stretches):
        logger.warning(
            "The boxes of %s seem to be on another scale: in %d of %d images they fit the truth only when "
            "stretched, in %s by %.2f × %.2f. Give each line the `width` and `height` that they refer to.",
            *(source, len(others), len(stretches), others[0][0], *others[0][1]),
        )


def _stretch(truth: SceneGraph, graph: SceneGraph) -> tuple[float, ...] | None:
    """The factors for x and y that fit far more boxes to true ones than 1 does. None if too few compare."""
    if truth.boxes is None or graph.boxes is None:
        return None
    order = np.argsort(-graph.object_scores, kind="stable")
    alike = np.array(graph.labels, object)[order, None] == np.array(truth.labels, object)
    own, true = np.argwhere(alike)[:_MOST_PAIRS].T
    if len(set(true)) < 2:
        return None
    ends = np.array([0, 0, 1, 1])
    boxes = np.array(boxes_in_frame(graph, truth))[order[own]] + ends
    wanted = np.array(boxes_in_frame(truth, truth))[true] + ends
    # Each pair of namesakes proposes the factors that join their far corners.
    factors = np.vstack([(1, 1), wanted[:, 2:] / boxes[:, 2:].clip(1)])
    moved, wanted = boxes * np.tile(factors, 2)[:, None] - ends, wanted - ends  # factors × pairs × 4
    shared, areas = area(intersection(moved, wanted)), area(moved) + area(wanted)
    fits = [min(len(set(true[row])), len(set(own[row]))) for row in shared >= _CLOSE_IOU * (areas - shared)]
    best = int(np.argmax(fits))
    return tuple(factors[best if fits[best] > max(1, 2 * fits[0]) else 0].tolist())
