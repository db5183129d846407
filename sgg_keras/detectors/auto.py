"""`detector: {kind: auto}`: whichever of several detectors does best on validation pictures."""

from collections.abc import Sequence
from typing import Literal, Self

from pydantic import Field

from sgg_keras.detectors.detector import DetectorSettings, object_limit
from sgg_keras.detectors.faster_rcnn.detector import lacking
from sgg_keras.detectors.faster_rcnn.settings import FasterRCNNSettings
from sgg_keras.detectors.owl.adapted.settings import AdaptedOwlSettings
from sgg_keras.detectors.owl.detector import CANDIDATES
from sgg_keras.detectors.owl.settings import OwlSettings
from sgg_keras.graphs.scene_graph import SceneGraph

# With fewer, in all or for the average label, a detector that starts from ImageNet is far behind OWL-ViT.
_ENOUGH_BOXES, _ENOUGH_FOR_A_LABEL = 2000, 200


class AutoSettings(DetectorSettings):
    kind: Literal["auto"] = "auto"
    max_objects: int | None = Field(default=None, ge=2, le=CANDIDATES)
    faster_rcnn: bool | None = None
    """Whether to try one. By default, where its extra is installed and there are boxes enough."""

    def fitted_to(self, train: Sequence[SceneGraph]) -> Self:
        labels = [label for graph in train for label in graph.labels]
        enough = len(labels) >= max(_ENOUGH_BOXES, _ENOUGH_FOR_A_LABEL * len(set(labels)))
        tried = enough and not lacking() if self.faster_rcnn is None else self.faster_rcnn
        most = self.max_objects or min(object_limit(train), CANDIDATES)
        return self.model_copy(update={"max_objects": most, "faster_rcnn": tried})

    def candidates(self, train: Sequence[SceneGraph]) -> list[DetectorSettings]:
        shared = self.model_dump(include={"max_objects"}, exclude_none=True)
        kinds = [OwlSettings, AdaptedOwlSettings, *([FasterRCNNSettings] if self.faster_rcnn else [])]
        return [kind(**shared).fitted_to(train) for kind in kinds]
