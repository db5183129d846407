"""`detector: {kind: faster_rcnn}`."""

from collections.abc import Sequence
from typing import Self

from sgg_keras.data.batches.augmentation import unmirrorable
from sgg_keras.detectors.detector import Detector, DetectorSettings
from sgg_keras.detectors.faster_rcnn.defaults import fitted_values
from sgg_keras.detectors.faster_rcnn.detector import FasterRCNN
from sgg_keras.detectors.faster_rcnn.preparation import cached_detector
from sgg_keras.detectors.faster_rcnn.recipe import Recipe
from sgg_keras.evaluation.spelling import joined_names
from sgg_keras.graphs.scene_graph import SceneGraph
from sgg_keras.graphs.vocabulary import Vocabulary

_COMPLETE = {"picture_size", "min_level", "max_level", "anchor_size", "epochs"}


class FasterRCNNSettings(DetectorSettings, Recipe):
    def fitted_to(self, train: Sequence[SceneGraph]) -> Self:
        """A checkpoint has its own shape, and a recipe that gives its sizes and epochs is complete."""
        if self.checkpoint or self.model_fields_set >= _COMPLETE:
            return self
        given = {key: getattr(self, key) for key in self.model_fields_set}
        return self.parse(self.model_dump() | fitted_values(given, train), "detector")

    def prepare(self, labels: Sequence[str], train: Sequence[SceneGraph]) -> Detector:
        return self.prepare_from(None, labels, train)

    def prepare_from(
        self, start: Detector | None, labels: Sequence[str], train: Sequence[SceneGraph]
    ) -> Detector:
        start = start if isinstance(start, FasterRCNN) else None
        labels = joined_names(labels, start.labels if start else ())
        sided = unmirrorable([], Vocabulary(tuple(labels), ()))
        config = self.model_copy(update={"mirror": False}) if sided else self
        return cached_detector(config, labels, train, start)
