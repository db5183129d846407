"""The shape of a Faster R-CNN."""

from typing import Literal, Self

import pydantic
from pydantic import Field, PositiveFloat

from sgg_keras.settings import Settings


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

    @pydantic.model_validator(mode="after")
    def _levels_fit(self) -> Self:
        if self.min_level > self.max_level:
            raise ValueError("min_level must not exceed max_level")
        if self.picture_size % 2**self.max_level:
            raise ValueError(f"picture_size must be a multiple of 2^max_level = {2**self.max_level}")
        return self
