"""Initial node and edge features."""

from typing import Any

import keras
from keras import layers, ops

from sgg_keras.layers.indexing import gather


class PairEnds(layers.Layer):
    """W_p [f_i; f_j] of equation (2), given its two halves applied to the nodes: 2 × B×N×D → B×P×D."""

    def call(self, subjects: Any, objects: Any, pairs: Any) -> Any:
        return gather(subjects, pairs[..., 0]) + gather(objects, pairs[..., 1])


def node_features(
    labels: Any, scores: Any, geometry: Any, visual: Any, classes: int, width: int, dropout: float
) -> Any:
    """Equation (1), with a learnt embedding of the label. Row 0 stands for any unknown label."""
    inner = min(width, 512)
    parts = [
        layers.Embedding(classes + 1, inner, keras.initializers.RandomNormal(stddev=0.3))(labels + 1),
        layers.Dense(inner, "relu")(
            layers.Concatenate(dtype="float32")([geometry, ops.expand_dims(scores, -1)])
        ),
    ]
    if visual is not None:
        parts.append(
            layers.Dense(width, "relu")(layers.Dropout(dropout)(layers.LayerNormalization()(visual)))
        )
    return layers.LayerNormalization(epsilon=1e-5)(layers.Dense(width)(layers.Concatenate()(parts)))


def edge_features(nodes: Any, geometry: Any, pairs: Any, width: int, dropout: float) -> Any:
    """Equation (2), gated by and added to the pair's geometry."""
    inner = min(width, 1024)
    ends = PairEnds()(layers.Dense(inner)(nodes), layers.Dense(inner, use_bias=False)(nodes), pairs)
    placed = layers.Dense(min(width, 512), "relu")(geometry)
    gated = layers.Multiply()([ends, layers.Dense(inner, bias_initializer="ones")(placed)])
    hidden = layers.ReLU()(layers.Add()([gated, layers.Dense(inner)(placed)]))
    return layers.LayerNormalization(epsilon=1e-5)(layers.Dense(width)(layers.Dropout(dropout)(hidden)))
