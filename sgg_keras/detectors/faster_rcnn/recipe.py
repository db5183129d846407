"""The shape of a Faster R-CNN and how it is trained. `defaults.py` fits the unset keys to the data."""

from pathlib import Path
from typing import Any, Literal, Self

import pydantic
from pydantic import Field, NonNegativeInt, PositiveFloat, PositiveInt

from sgg_keras.settings import Rate, Settings

_LATER_KEYS = frozenset({"last_stage", "training_crop", "light_jitter", "anchor_overlap"})
"""Left out of a dump while they have their defaults, so that what 0.2.0 cached is found again."""


class Architecture(Settings):
    """What decides a Faster R-CNN's outputs, besides its weights. A saved model holds these and no paths."""

    picture_size: int = Field(320, ge=32, le=4096)
    """The side of the square that each picture is scaled to fit."""
    grey: bool = False
    depth: Literal[10, 18, 34, 50, 101, 152] = 18
    width: float = Field(1.0, ge=1 / 16, le=4)
    """Multiplies the ResNet's filters."""
    min_level: int = Field(3, ge=2, le=5)
    max_level: int = Field(5, ge=2, le=7)
    """Level L of the pyramid has a stride of 2^L pixels."""
    pyramid_width: int = Field(64, ge=1, le=2048)
    anchor_size: PositiveFloat = 5.0
    """In strides."""
    aspect_ratios: tuple[PositiveFloat, ...] = Field((0.5, 1.0, 2.0), min_length=1)
    proposal_convolutions: int = Field(1, ge=0, le=16)
    crop_size: int = Field(7, ge=1, le=28)
    head_convolutions: int = Field(0, ge=0, le=16)
    head_layers: int = Field(2, ge=1, le=16)
    head_width: int = Field(256, ge=1, le=8192)
    norm_epsilon: PositiveFloat = 1e-4
    proposals: int = Field(128, ge=1, le=10_000)
    max_objects: int = Field(20, ge=1, le=1000)
    score_threshold: float = Field(0.05, ge=0, lt=1)
    max_overlap: float = Field(0.5, gt=0, lt=1)
    """Of two detections with a higher IoU only the better one stays, whatever their labels."""
    last_stage: int | None = Field(None, ge=2, le=5)
    """The level at which the ResNet ends, by default `max_level`. The pyramid makes those above."""

    @pydantic.model_serializer(mode="wrap")
    def _without_unused_keys(self, dump: pydantic.SerializerFunctionWrapHandler) -> dict[str, Any]:
        fields = type(self).model_fields
        return {
            key: value
            for key, value in dump(self).items()
            if key not in _LATER_KEYS or value != fields[key].default
        }

    @pydantic.model_validator(mode="after")
    def _levels_fit(self) -> Self:
        if self.min_level > self.max_level:
            raise ValueError("min_level must not exceed max_level")
        if self.last_stage and self.last_stage < self.min_level:
            raise ValueError("min_level must not exceed last_stage")
        for key in ("picture_size", "training_crop"):
            if (getattr(self, key, None) or 0) % 2**self.max_level:
                raise ValueError(f"{key} must be a multiple of 2^max_level = {2**self.max_level}")
        return self


class Recipe(Architecture):
    """The order of the keys is part of `identity`, by which trained detectors are found again."""

    kind: Literal["faster_rcnn"] = "faster_rcnn"
    backbone: str | None = "timm/resnet18.a1_in1k"
    """A Hugging Face name or a folder with `model.safetensors`; None starts from random weights."""
    checkpoint: str | None = None
    """A local Model Garden checkpoint, which takes the place of `backbone`."""
    checkpoint_labels: tuple[str, ...] = ()
    """The names of the checkpoint's classes 1, 2, …; a label that is not among them starts untrained."""
    freeze_backbone: bool | Literal["early"] = True
    """For a pretrained one. With `early`, all but its stem and first stage learn as new layers do."""
    epochs: NonNegativeInt = 12
    batch_size: PositiveInt = 4
    learning_rate: PositiveFloat = 2e-3
    sampled_boxes: int = Field(64, ge=4)
    """Proposals per picture that train the box head."""
    foreground_share: float = Field(0.25, gt=0, lt=1)
    class_loss_weight: PositiveFloat = 1.0
    mirror: bool = True
    scale_jitter: float = Field(0.25, ge=0, lt=1)
    training_crop: int | None = Field(None, ge=32, le=4096)
    """Train on squares of this side, one from each picture in an epoch, in place of whole pictures."""
    light_jitter: Rate = 0.0
    anchor_overlap: float = Field(0.7, gt=0.3, lt=1)
    """The IoU from which an anchor counts as an object's."""

    @pydantic.model_validator(mode="after")
    def _trainable(self) -> Self:
        if not self.epochs and not self.checkpoint:
            raise ValueError("with `epochs: 0` the detector stays untrained; give a `checkpoint` or epochs")
        if self.sampled_boxes > self.proposals:
            raise ValueError("sampled_boxes must not exceed proposals")
        return self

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
