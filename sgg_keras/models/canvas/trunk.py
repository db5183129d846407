"""The convolutional trunk that the canvas models share, and their settings."""

import json
from typing import Annotated, Any, Literal, Self

import keras
from keras import layers
from pydantic import Field, PositiveFloat, PositiveInt

from sgg_keras.graphs.vocabulary import Vocabulary
from sgg_keras.models.canvas.fast_layers import BatchNormalization, Conv2D, Dropout
from sgg_keras.models.canvas.item_check import ItemCheck
from sgg_keras.models.relation_model import RelationModel
from sgg_keras.pictures.sizing import PictureFormat
from sgg_keras.settings import Rate, Settings


class Block(Settings):
    """Convolution, batch normalisation, ReLU, 2×2 max pooling and dropout."""

    filters: PositiveInt
    kernel: PositiveInt = 3
    stride: PositiveInt = 1
    normalize: bool = True
    pool: bool = False
    residual: bool = False
    """Add the input of the block before, which must have the same shape."""


class CanvasSettings(Settings):
    head: Literal["describe", "question", "multitask"]
    blocks: Annotated[tuple[Block, ...], Field(min_length=1)]
    width: PositiveFloat = 1.0
    """Multiplies every block's filters."""
    pooling: Literal["flatten", "average", "max"] = "flatten"
    dense: Annotated[tuple[PositiveInt, ...], Field(min_length=1)] = (256,)
    dropout: Rate = 0.0
    label_smoothing: Rate = 0.0
    paper: bool = False
    """As published: dropout after every block, no normalisation of dense layers, sigmoid outputs for
    `describe`, no estimate of which classes are present for `question`, and no item check."""


def convolutions(image: Any, settings: CanvasSettings) -> Any:
    features = [layers.Rescaling(1 / 128, -0.25)(image)]
    for block in settings.blocks:
        filters = max(1, round(block.filters * settings.width))
        start = "glorot_uniform" if block.normalize else "he_normal"
        options = {"padding": "same", "use_bias": not block.normalize, "kernel_initializer": start}
        x = Conv2D(filters, block.kernel, block.stride, **options)(features[-1])
        if block.normalize:
            x = BatchNormalization(momentum=0.9)(x)
        if block.residual:
            x = layers.Add()([x, features[-2]])
        x = layers.ReLU()(x)
        if block.pool:
            x = layers.MaxPooling2D()(x)
        features.append(dropped(x, settings) if settings.paper else x)
    return features[-1]


def pooled(features: Any, settings: CanvasSettings) -> Any:
    if settings.pooling == "flatten":
        return layers.Flatten()(features)
    kind = layers.GlobalMaxPooling2D if settings.pooling == "max" else layers.GlobalAveragePooling2D
    return kind()(features)


def dense_layers(x: Any, widths: tuple[int, ...], settings: CanvasSettings) -> Any:
    for width in widths:
        x = activated(layers.Dense(width, use_bias=settings.paper)(x), settings)
    return x


def activated(x: Any, settings: CanvasSettings) -> Any:
    return dropped(layers.ReLU()(x if settings.paper else BatchNormalization(momentum=0.9)(x)), settings)


def dropped(x: Any, settings: CanvasSettings) -> Any:
    return Dropout(settings.dropout)(x) if settings.dropout else x


def logits(x: Any, count: int) -> Any:
    return layers.Dense(count, dtype="float32")(x)


class CanvasModel(RelationModel):
    """A CNN over grey canvases of one size, with up to `max_items` items.

    Given the `noise` of its recipe, it sees nothing in a picture where `ItemCheck` finds no item.
    """

    def __init__(
        self,
        settings: CanvasSettings,
        vocabulary: Vocabulary,
        size: int,
        max_items: int,
        noise: float | None = None,
    ) -> None:
        inputs = {"image": keras.Input((size, size, 1), dtype="uint8", name="image")}
        features = convolutions(inputs["image"], settings)
        holds = ItemCheck(None if settings.paper else noise)(inputs["image"])
        more_inputs, outputs = self._head(features, holds, settings, vocabulary, size, max_items)
        super().__init__(inputs | more_inputs, outputs, vocabulary, f"{settings.head}_cnn")
        self.settings, self.max_items, self.noise = settings, max_items, noise
        self.picture_format: PictureFormat = PictureFormat(size, size, channels=1, square=True, exact=True)

    @staticmethod
    def _head(
        features: Any, holds: Any, settings: CanvasSettings, vocabulary: Vocabulary, size: int, max_items: int
    ) -> tuple[dict[str, Any], dict[str, Any]]:
        """Further inputs, and the outputs. `holds` is the result of `ItemCheck`."""
        raise NotImplementedError

    def _settings(self) -> dict[str, Any]:
        return {
            "settings": self.settings.model_dump(mode="json"),
            "vocabulary": self.vocabulary.to_dict(),
            "size": self.picture_format.long_side,
            "max_items": self.max_items,
            "noise": self.noise,
        }

    @classmethod
    def _from_settings(cls, config: dict[str, Any]) -> Self:
        settings = CanvasSettings.parse(config["settings"], "the model file")
        vocabulary = Vocabulary.from_dict(config["vocabulary"])
        if "noise" not in config:  # Up to format 2, only the task's config has it.
            noise = json.loads(config["task"])["data"]["recipe"]["noise"] if config["task"] else 0.0
            config = config | {"noise": noise}
        return cls(settings, vocabulary, config["size"], config["max_items"], config["noise"])
