"""Initial node and edge features."""

from typing import Any

from keras import layers, ops

from sgg_keras.layers.indexing import gather
from sgg_keras.layers.truth_matching import overlap


class PairEnds(layers.Layer):
    """W_p [f_i; f_j] of equation (2), given its two halves applied to the nodes: 2 × B×N×D → B×P×D."""

    def call(self, subjects: Any, objects: Any, pairs: Any) -> Any:
        return gather(subjects, pairs[..., 0]) + gather(objects, pairs[..., 1])


class PairSpace(layers.Layer):
    """What the detector sees in the space that a pair spans, B×P×D: the `features` B×N×D of the other
    objects, each by its score and by how well its box fits the one that encloses the pair.
    """

    def call(self, features: Any, boxes: Any, scores: Any, pairs: Any) -> Any:
        first, second = gather(boxes, pairs[..., 0]), gather(boxes, pairs[..., 1])
        space = ops.concatenate(
            [ops.minimum(first, second)[..., :2], ops.maximum(first, second)[..., 2:]], -1
        )
        own, other, shared = overlap(space[:, :, None], boxes[:, None])
        rows = ops.arange(ops.shape(boxes)[1], dtype="int32")
        is_end = ops.logical_or(ops.equal(pairs[..., :1], rows), ops.equal(pairs[..., 1:], rows))
        weights = ops.where(is_end, 0.0, shared / (own + other - shared + 1e-6) * scores[:, None])
        return ops.matmul(weights, features) / (ops.sum(weights, axis=-1, keepdims=True) + 0.1)


def node_features(label: Any, scores: Any, geometry: Any, visual: Any, width: int, dropout: float) -> Any:
    """Equation (1), where `label` is what a label encoder gives."""
    parts = [
        label,
        layers.Dense(min(width, 512), "relu")(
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
