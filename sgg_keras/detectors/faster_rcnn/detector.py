"""Model Garden's Faster R-CNN as a frozen Keras 3 layer."""

import importlib.util
from collections.abc import Mapping, Sequence
from typing import Any

import keras

from sgg_keras.detectors.detector import Detector
from sgg_keras.detectors.faster_rcnn.recipe import Architecture
from sgg_keras.errors import InputError
from sgg_keras.pictures.sizing import PictureFormat


@keras.saving.register_keras_serializable(package="sgg_keras")
class FasterRCNN(Detector):
    """Starts with random weights: `trained_detector` gives it useful ones.

    Arguments:
        labels: the names of Model Garden's classes 1, 2, ….
        architecture: the keys of `Architecture`.
        pytorch_backbone: whether the ResNet pads and normalises as PyTorch's does.
    """

    def __init__(
        self,
        labels: Sequence[str],
        architecture: Mapping[str, Any],
        pytorch_backbone: bool = False,
        **kwargs: Any,
    ) -> None:
        if reason := lacking():
            raise InputError(reason)
        from sgg_keras.detectors.faster_rcnn.network import Network

        super().__init__(**{**kwargs, "trainable": False, "dtype": "float32"})
        settings = Architecture.parse(dict(architecture), "The detector's architecture")
        side = settings.picture_size
        self.labels = tuple(labels)
        self.picture_format = PictureFormat(side, side, channels=1 if settings.grey else 3, square=True)
        self.pytorch_backbone = pytorch_backbone
        self.network = Network(settings, len(self.labels), pytorch_backbone)
        self.feature_width, self.max_objects = self.network.feature_width, settings.max_objects
        # These share the network's variables. Without them a `.keras` file silently lacks the detector.
        self.shared_variables = [
            keras.Variable(variable, trainable=False, name=f"variable_{index}")
            for index, variable in enumerate(self.network.variables)
        ]
        self.supports_jit = False  # XLA has no CombinedNonMaxSuppression.
        self.built = True

    def call(
        self, image: Any, image_extent: Any, image_size: Any, boxes: Any = None, precision: str = "float32"
    ) -> dict[str, Any]:
        return self.network(image, image_extent, image_size, boxes)

    def as_settings(self) -> dict[str, Any]:
        architecture = self.network.architecture
        shape = architecture.model_dump(mode="json") | {"last_stage": architecture.last_stage}
        return {"kind": "faster_rcnn", **shape} | ({} if self.pytorch_backbone else {"backbone": None})

    def get_config(self) -> dict[str, Any]:
        return {
            "name": self.name,
            "labels": list(self.labels),
            "architecture": self.network.architecture.model_dump(mode="json"),
            "pytorch_backbone": self.pytorch_backbone,
        }


def lacking() -> str | None:
    """Why Faster R-CNN cannot run here, if it cannot."""
    if keras.backend.backend() != "tensorflow":
        return "Faster R-CNN runs on TensorFlow only: set KERAS_BACKEND=tensorflow."
    if importlib.util.find_spec("official") is None:
        return (
            "Faster R-CNN needs TensorFlow's Model Garden. Install the extra: pip install '.[detector]' "
            "in a clone of sgg-keras."
        )
    return None
