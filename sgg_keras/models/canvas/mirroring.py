"""Names items from a picture and its mirror image together. Training sees the picture alone."""

from typing import Any

import keras
import numpy as np
from keras import ops

from sgg_keras.graphs.vocabulary import Vocabulary
from sgg_keras.layers.indexing import argmax


class WithMirrors(keras.layers.Layer):
    """B×H×W×1 pictures, followed in the batch by their mirror images."""

    def __init__(self) -> None:
        super().__init__(dtype="float32")

    def call(self, images: Any, training: bool = False) -> Any:
        images = ops.cast(images, "float32")
        return images if training else ops.concatenate([images, ops.flip(images, 2)], axis=0)


class MirrorMean(keras.layers.Layer):
    """The mean of what the two halves of such a batch gave."""

    def call(self, values: Any, training: bool = False) -> Any:
        return values if training else sum(_halves(values)) / 2

    def compute_output_shape(self, values_shape: Any) -> Any:
        return values_shape


class MirroredDescription(keras.layers.Layer):
    """`MirrorMean` for experiment one's `names` B×2×C. Its `relations` B×1×R stay the picture's own.

    "Right of" is not among the relations, so in the mirror image of "left of" the two names change places.
    """

    def __init__(self, vocabulary: Vocabulary) -> None:
        super().__init__(dtype="float32")
        known = vocabulary.predicates
        self.swaps = np.array([vocabulary.mirrors.get(name, name) not in known for name in known], np.float32)

    def call(self, names: Any, relations: Any, training: bool = False) -> tuple[Any, Any]:
        if training:
            return names, relations
        (own, mirrored), (relations, _) = _halves(names), _halves(relations)
        swapped = ops.take(self.swaps, argmax(relations))[..., None]
        return (own + swapped * ops.flip(mirrored, 1) + (1 - swapped) * mirrored) / 2, relations

    def compute_output_shape(self, names_shape: Any, relations_shape: Any) -> tuple[Any, Any]:
        return names_shape, relations_shape


def _halves(values: Any) -> list[Any]:
    return ops.unstack(ops.reshape(values, (2, -1, *values.shape[1:])), 2)
