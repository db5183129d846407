"""Chooses among detectors by their AP50 on the validation pictures."""

import logging
from collections.abc import Callable, Sequence
from typing import Any

from sgg_keras.detectors.detector import Detector, DetectorSettings
from sgg_keras.evaluation.detection import DetectionScorer
from sgg_keras.features.cache import cached_objects
from sgg_keras.graphs.scene_graph import SceneGraph

logger = logging.getLogger(__name__)

_BOXES_FOR_A_LABEL, _MOST_PICTURES = 10, 300


def best_detector(
    candidates: Sequence[DetectorSettings],
    prepare: Callable[[DetectorSettings, Sequence[SceneGraph]], Detector],
    train: Sequence[SceneGraph],
    validation: Sequence[SceneGraph],
) -> tuple[Detector, dict[str, Any]]:
    """The detector, and a record of the choice. Of equals the first wins.

    AP50 weighs all labels alike, so a few boxes for each would choose by chance. A third of `train` is then
    lent to `validation`.
    """
    boxed = [graph for graph in train if graph.labels]
    boxes, labels = sum(len(graph.labels) for graph in validation), {name for g in boxed for name in g.labels}
    lent = boxed[2::3][:_MOST_PICTURES] if boxes < _BOXES_FOR_A_LABEL * len(labels) else []
    rest = [graph for graph in train if graph not in lent]
    pictures = [*validation[:: -(-len(validation) // _MOST_PICTURES)], *lent]
    kinds, figures = {settings.model_dump()["kind"]: settings for settings in candidates}, {}
    for kind, settings in kinds.items():
        found = cached_objects(
            prepare(settings, rest), pictures, given_boxes=False, mirrored=False, again=True
        )
        scorer = DetectionScorer()
        for truth, objects in zip(pictures, found, strict=True):
            scorer.add(truth, objects)
        figures[kind] = scorer.result()["AP50"] or 0.0
        logger.info("Detector %s: AP50 %.1f on %d pictures", kind, 100 * figures[kind], len(pictures))
    best = max(figures, key=figures.__getitem__)
    return prepare(kinds[best], train), {"name": best, "by": "AP50", "validation": figures}
