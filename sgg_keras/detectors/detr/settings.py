"""`detector: {kind: detr}`: DETR as it was published."""

from collections.abc import Sequence
from typing import Literal

from sgg_keras.detectors.detector import DetectorSettings
from sgg_keras.detectors.detr.detector import Detr
from sgg_keras.graphs.scene_graph import SceneGraph


class DetrSettings(DetectorSettings):
    kind: Literal["detr"] = "detr"

    def fixed_labels(self) -> tuple[str, ...]:
        return Detr.labels

    def prepare(self, labels: Sequence[str], train: Sequence[SceneGraph]) -> Detr:
        return Detr.pretrained()
