"""`detector: {kind: faster_rcnn}`. The defaults suit a few hundred photos on a CPU."""

from collections.abc import Sequence
from pathlib import Path
from typing import Literal, Self

import pydantic
from pydantic import Field, NonNegativeInt, PositiveFloat, PositiveInt

from sgg_keras.data.batches.augmentation import unmirrorable
from sgg_keras.detectors.detector import Detector, DetectorSettings
from sgg_keras.detectors.faster_rcnn.architecture import Architecture
from sgg_keras.detectors.faster_rcnn.preparation import cached_detector
from sgg_keras.graphs.scene_graph import SceneGraph
from sgg_keras.graphs.vocabulary import Vocabulary


class FasterRCNNSettings(DetectorSettings, Architecture):
    """The order of the keys is part of `identity`, by which trained detectors are found again."""

    kind: Literal["faster_rcnn"] = "faster_rcnn"
    backbone: str | None = "timm/resnet18.a1_in1k"
    """A Hugging Face name or a folder with `model.safetensors`; None starts from random weights."""
    checkpoint: str | None = None
    """A local Model Garden checkpoint, which takes the place of `backbone`."""
    checkpoint_labels: tuple[str, ...] = ()
    """The names of the checkpoint's classes 1, 2, …; a label that is not among them starts untrained."""
    freeze_backbone: bool = True
    """Applies to a backbone that starts from `backbone` or `checkpoint`."""
    epochs: NonNegativeInt = 12
    batch_size: PositiveInt = 4
    learning_rate: PositiveFloat = 2e-3
    sampled_boxes: int = Field(64, ge=4)
    """Proposals per picture that train the box head."""
    foreground_share: float = Field(0.25, gt=0, lt=1)
    class_loss_weight: PositiveFloat = 1.0
    mirror: bool = True
    scale_jitter: float = Field(0.25, ge=0, lt=1)

    @pydantic.model_validator(mode="after")
    def _trainable(self) -> Self:
        if not self.epochs and not self.checkpoint:
            raise ValueError("with `epochs: 0` the detector stays untrained; give a `checkpoint` or epochs")
        if self.sampled_boxes > self.proposals:
            raise ValueError("sampled_boxes must not exceed proposals")
        return self

    def prepare(self, labels: Sequence[str], train: Sequence[SceneGraph]) -> Detector:
        sided = unmirrorable([], Vocabulary(tuple(labels), ()))
        return cached_detector(self.model_copy(update={"mirror": False}) if sided else self, labels, train)

    @property
    def architecture(self) -> Architecture:
        return Architecture(**self.model_dump(include=set(Architecture.model_fields)))

    def identity(self) -> str:
        """The settings as text, which also changes when local starting weights are written anew."""
        files: list[Path] = []
        if source := self.checkpoint or self.backbone:
            path = Path(source).expanduser()
            files = sorted(path.iterdir()) if path.is_dir() else [path, Path(f"{path}.index")]
        stamps = (f"{file.name} {file.stat().st_mtime_ns}" for file in files if file.is_file())
        return "".join((self.model_dump_json(), *stamps))
