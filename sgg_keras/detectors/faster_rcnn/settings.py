"""`detector: {kind: faster_rcnn}`."""

from collections.abc import Sequence

from sgg_keras.data.batches.augmentation import unmirrorable
from sgg_keras.detectors.detector import Detector, DetectorSettings
from sgg_keras.detectors.faster_rcnn.preparation import cached_detector
from sgg_keras.detectors.faster_rcnn.recipe import Recipe
from sgg_keras.graphs.scene_graph import SceneGraph
from sgg_keras.graphs.vocabulary import Vocabulary


class FasterRCNNSettings(DetectorSettings, Recipe):
    def prepare(self, labels: Sequence[str], train: Sequence[SceneGraph]) -> Detector:
        sided = unmirrorable([], Vocabulary(tuple(labels), ()))
        return cached_detector(self.model_copy(update={"mirror": False}) if sided else self, labels, train)
