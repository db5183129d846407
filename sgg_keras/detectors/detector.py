"""What SQUAT needs of an object detector, and what a task needs of its settings."""

import hashlib
from collections.abc import Sequence
from typing import Any, Self

import keras
import numpy as np

from sgg_keras.detectors.precision import native_dtype
from sgg_keras.graphs.scene_graph import SceneGraph
from sgg_keras.pictures.sizing import PictureFormat
from sgg_keras.settings import Settings


class Detector(keras.layers.Layer):
    """A frozen detector. Its weights are saved with the model that holds it.

    Call arguments:
        image, image_extent, image_size: as `picture_format.prepare` makes them.
        boxes: optionally B×N×4, to describe these boxes instead of detecting.
        precision: the type in which large products may run. Weights and outputs are always float32.

    Returns a dict. Boxes, given or found, are x1, y1, x2, y2 in pixels of the original picture.
        boxes: B×N×4, best first when detected; N is then `max_objects`.
        object_probs: B×N×C over `labels`, without background: a row's maximum is the object's score.
        object_mask: B×N bool, false on padding and below the score threshold; all true for given boxes.
        features: B×N×`feature_width`.
    """

    labels: tuple[str, ...]
    feature_width: int
    max_objects: int
    picture_format: PictureFormat

    @property
    def precision(self) -> str:
        """That of training and scoring."""
        return "float32"

    @property
    def fastest_precision(self) -> str:
        """That of predictions on this machine."""
        return native_dtype()

    def for_labels(self, labels: Sequence[str]) -> "Detector":
        """The detector to score on data with these labels: itself, unless it can look for any."""
        return self

    def weights_digest(self, prefix: bytes = b"") -> str:
        digest = hashlib.sha256(prefix)
        for weight in self.weights:
            digest.update(keras.ops.convert_to_numpy(weight).tobytes())
        return digest.hexdigest()[:32]

    def as_settings(self) -> dict[str, Any]:
        """The `detector:` section of a task that fine-tunes it; empty if the task's own is to stay."""
        return {}

    def compute_output_spec(
        self, image: Any, image_extent: Any, image_size: Any, boxes: Any = None, precision: str = "float32"
    ) -> dict[str, keras.KerasTensor]:
        rows = (image.shape[0], self.max_objects if boxes is None else boxes.shape[1])
        return {
            "boxes": keras.KerasTensor((*rows, 4)),
            "object_probs": keras.KerasTensor((*rows, len(self.labels))),
            "object_mask": keras.KerasTensor(rows, "bool"),
            "features": keras.KerasTensor((*rows, self.feature_width)),
        }


class DetectorSettings(Settings):
    """A task's `detector:` section. Each kind has a subclass with its own keys, listed in `kinds.py`."""

    def fixed_labels(self) -> tuple[str, ...] | None:
        """All that it can find; None if it takes the data's labels."""
        return None

    def fitted_to(self, train: Sequence[SceneGraph]) -> Self:
        """With values for the keys that were left to follow from the data."""
        return self

    def candidates(self, train: Sequence[SceneGraph]) -> "list[DetectorSettings]":
        """The settings among which validation is to choose, in place of `prepare`."""
        return []

    def prepare(self, labels: Sequence[str], train: Sequence[SceneGraph]) -> Detector:
        """The detector for data with these labels, ready to use: downloaded, or trained on `train`."""
        raise NotImplementedError

    def prepare_from(
        self, start: Detector | None, labels: Sequence[str], train: Sequence[SceneGraph]
    ) -> Detector:
        """As `prepare`, beginning with the weights of `start` where they fit."""
        return self.prepare(labels, train)


def object_limit(train: Sequence[SceneGraph]) -> int:
    """Room for the objects of a crowded picture, and for as many doubtful ones."""
    crowded = int(np.percentile([len(graph.labels) for graph in train], 99))
    return max(32, min(2 * crowded, crowded + 32))
