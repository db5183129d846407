"""From 576 patches that each propose a box to one box and one name for each thing."""

from typing import Any

from keras import ops

from sgg_keras.layers.indexing import gather

# A word loses what it trails the patch's best everyday word by, beyond this much.
_SLACK = 0.3
# The logit that scores a half, and how steeply scores rise there.
_EVEN, _STEEPNESS = -2.0, 1.5
_SAME_PLACE, _SAME_THING, _WITHIN = 0.7, 0.4, 0.8


def word_logits(embeddings: Any, words: Any) -> Any:
    """…×513 embeddings against C×512 unit vectors, as …×C."""
    return ops.matmul(embeddings[..., :-1], ops.transpose(words)) + embeddings[..., -1:]


def presence(logits: Any, rival: Any) -> Any:
    """How surely a patch shows each word's thing, from 0 to 1, given the logit of its best everyday word.

    OWL-ViT's own scores are low, and a rare word gets much of the score of a common thing that looks like it.
    """
    return ops.sigmoid(_STEEPNESS * (logits - ops.relu(rival - logits - _SLACK) - _EVEN))


def overlaps(first: Any, second: Any) -> tuple[Any, Any]:
    """B×N×M intersection over union, and over the first box, for corners that are shares of the picture."""
    first, second = first[:, :, None], second[:, None]
    sides = ops.minimum(first[..., 2:], second[..., 2:]) - ops.maximum(first[..., :2], second[..., :2])
    shared = ops.relu(sides[..., 0]) * ops.relu(sides[..., 1])
    own, other = ((box[..., 2] - box[..., 0]) * (box[..., 3] - box[..., 1]) + 1e-9 for box in (first, second))
    return shared / (own + other - shared), shared / own


def survivors(boxes: Any, logits: Any, labels: Any) -> Any:
    """B×N, for boxes B×N×4 that come best first: whether no better one stands for the same thing.

    That is one in the same place, whatever its name; one that overlaps well and whose name fits this patch
    too; or one of the same name that is a piece of this box, or of which this is a piece.
    """
    overlap, within = overlaps(boxes, boxes)
    batch, count = ops.shape(labels)
    by_label = ops.swapaxes(gather(ops.swapaxes(logits, 1, 2), labels), 1, 2)
    fits = by_label > ops.max(logits, axis=-1, keepdims=True) - 1
    nested = ops.maximum(within, ops.swapaxes(within, 1, 2)) > _WITHIN
    clash = (overlap > _SAME_PLACE) | (fits & (overlap > _SAME_THING))
    clash |= nested & ops.equal(labels[:, :, None], labels[:, None])
    places = ops.arange(count)
    clash = ops.cast(clash & (places[None] < places[:, None]), "float32")
    # Greedy suppression, to which this converges: a box that is gone suppresses no other.
    alive = ops.ones((batch, count, 1))
    for _ in range(3):
        alive = ops.cast(ops.matmul(clash, alive) < 0.5, "float32")
    return alive[..., 0] > 0
