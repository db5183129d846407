"""The small network that adapting trains: it corrects each patch's scores and boxes."""

from typing import Any

import numpy as np
from keras import layers, ops

from sgg_keras.detectors.owl.picture_tower import GRID, PATCHES, WIDTH

SLOTS = 2
"""A patch proposes OWL-ViT's own box, and one that starts as its own cell, for small things."""
_LEAST_PROBABILITY = 1e-3
_SILENT = -5.0


def patch_cells() -> np.ndarray:
    """576×4 corners, as shares of the picture."""
    corners = np.stack(np.divmod(np.arange(PATCHES), GRID)[::-1], axis=-1)
    return (np.hstack([corners, corners + 1]) / GRID).astype(np.float32)


class Corrections(layers.Layer):
    """It starts as OWL-ViT itself.

    Takes `features` B×N×768, OWL-ViT's `probs` B×N×C, and `boxes` B×N×2×4: its own and the patch's cell.
    Returns logits B×2N×C and boxes B×2N×4.
    """

    def __init__(self, classes: int, width: int, dropout: float = 0.0) -> None:
        super().__init__(dtype="float32")
        self.classes = classes
        self.norm = layers.LayerNormalization(dtype="float32")
        self.dropout = layers.Dropout(dropout, dtype="float32")
        self.hidden = layers.Dense(width, "gelu", dtype="float32")
        self.scores = layers.Dense(SLOTS * classes, kernel_initializer="zeros", dtype="float32")
        self.shifts = layers.Dense(SLOTS * 4, kernel_initializer="zeros", dtype="float32")
        self.trust = self.add_weight((classes,), "ones", name="trust")
        for layer, inputs in (
            (self.norm, WIDTH),
            (self.hidden, WIDTH),
            (self.scores, width),
            (self.shifts, width),
        ):
            layer.build((None, None, inputs))
        self.built = True

    def copy(self, other: "Corrections", columns: np.ndarray) -> None:
        """`columns` has the other's class for each of its own, or -1."""
        for name in ("norm", "hidden", "shifts"):
            getattr(self, name).set_weights(getattr(other, name).get_weights())
        for own, given in zip(
            (self.trust, *self.scores.weights), (other.trust, *other.scores.weights), strict=True
        ):
            values = own.numpy().reshape(-1, self.classes)
            values[:, columns >= 0] = given.numpy().reshape(-1, other.classes)[:, columns[columns >= 0]]
            own.assign(values.reshape(own.shape))

    def call(self, features: Any, probs: Any, boxes: Any, training: bool = False) -> tuple[Any, Any]:
        batch, count = ops.shape(features)[:2]
        hidden = self.hidden(self.dropout(self.norm(features), training=training))
        probs = ops.clip(probs, _LEAST_PROBABILITY, 1 - _LEAST_PROBABILITY)
        own = self.trust * ops.log(probs / (1 - probs))
        logits = self.scores(hidden) + ops.concatenate([own, ops.full_like(own, _SILENT)], axis=-1)

        boxes = ops.reshape(boxes, (batch, count * SLOTS, 4))
        shifts = ops.reshape(self.shifts(hidden), (batch, count * SLOTS, 4)) / 4
        sides = boxes[..., 2:] - boxes[..., :2] + 1e-4
        centres = (boxes[..., :2] + boxes[..., 2:]) / 2 + shifts[..., :2] * sides
        halves = sides * ops.exp(ops.clip(shifts[..., 2:], -3, 3)) / 2
        return (
            ops.reshape(logits, (batch, count * SLOTS, self.classes)),
            ops.concatenate([centres - halves, centres + halves], axis=-1),
        )
