"""`detector: {kind: owl}`: OWL-ViT as it was published, looking for the data's own labels."""

from collections.abc import Sequence
from typing import Literal

from pydantic import Field

from sgg_keras.detectors.detector import DetectorSettings
from sgg_keras.detectors.owl.detector import CANDIDATES, Owl
from sgg_keras.graphs.scene_graph import SceneGraph


class OwlSettings(DetectorSettings):
    kind: Literal["owl"] = "owl"
    max_objects: int = Field(default=48, ge=2, le=CANDIDATES)
    score_threshold: float = Field(default=0.02, ge=0, lt=1)

    def prepare(self, labels: Sequence[str], train: Sequence[SceneGraph]) -> Owl:
        return Owl.of(labels, max_objects=self.max_objects, score_threshold=self.score_threshold)
