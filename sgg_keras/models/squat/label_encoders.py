"""How the head reads an object's label, as B×N×width."""

from typing import Any

import keras
from keras import layers, ops

from sgg_keras.detectors.owl.patch_heads import WORD_WIDTH


def by_id(labels: Any, classes: int, width: int) -> Any:
    """A learnt row for each label. Row 0 stands for any unknown one."""
    return layers.Embedding(classes + 1, width, keras.initializers.RandomNormal(stddev=0.3))(labels + 1)


class WordEncoder(layers.Layer):
    """Projects the vector of the label's name: from its `table`, or for label -1 from `words` B×N×512."""

    def __init__(self, classes: int, width: int) -> None:
        super().__init__()
        self.table = self.add_weight((classes, WORD_WIDTH), "zeros", trainable=False, name="table")
        self.project = layers.Dense(width, kernel_initializer=keras.initializers.RandomNormal(stddev=0.05))
        self.project.build((None, None, WORD_WIDTH))
        self.built = True

    def call(self, labels: Any, words: Any) -> Any:
        known = ops.take(self.table, ops.maximum(labels, 0), axis=0)
        # The unit vectors of words lie close together, so they are magnified.
        return self.project(8 * ops.where(labels[..., None] >= 0, known, words))


def no_words(boxes: Any) -> Any:
    """The `words` for these objects where there is no text tower: an unknown label then counts as none."""
    return ops.tile(ops.zeros_like(boxes), (1, 1, WORD_WIDTH // 4))
