"""Which true object each predicted one stands for, and so which predicate each pair should get."""

from typing import Any

import keras
from keras import ops

from sgg_keras.evaluation.matching import MIN_IOU
from sgg_keras.layers.indexing import gather


def overlap(first: Any, second: Any) -> tuple[Any, Any, Any]:
    """The areas of two sets of …×4 boxes and of their intersection, counting both ends as inside."""

    def area(near: Any, far: Any) -> Any:
        sides = ops.relu(far - near + 1)
        return sides[..., 0] * sides[..., 1]

    shared = area(ops.maximum(first[..., :2], second[..., :2]), ops.minimum(first[..., 2:], second[..., 2:]))
    return area(first[..., :2], first[..., 2:]), area(second[..., :2], second[..., 2:]), shared


class TruthMatching(keras.layers.Layer):
    """Gives each object the true one that it overlaps most, at IoU ≥ 0.5.

    Call arguments:
        found: `boxes` B×N×4, `labels` B×N and `pairs` B×P×2.
        truth: `true_boxes` B×G×4, `true_labels` and `true_mask` B×G, and `true_predicates` B×G×G, which
            is 0 for no relation and -1 for one that the predicate loss ignores.

    Returns `matches` B×N, the true object's index; `matched` B×N; and `predicates` B×P, 0 unless both
    ends are matched.
    """

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(dtype="float32", **kwargs)

    def call(self, found: dict[str, Any], truth: dict[str, Any]) -> dict[str, Any]:
        own, true, shared = overlap(found["boxes"][:, :, None], truth["true_boxes"][:, None])
        iou = (
            shared / ops.maximum(own + true - shared, 1e-6) * ops.cast(truth["true_mask"], "float32")[:, None]
        )
        # Annotators put two labels on one box, such as "person" and "shirt": prefer the one that agrees.
        agrees = ops.equal(found["labels"][:, :, None], truth["true_labels"][:, None])
        preference = ops.where(iou >= MIN_IOU, iou + ops.cast(agrees, "float32"), 0.0)
        matches, matched = ops.argmax(preference, axis=-1), ops.max(preference, axis=-1) > 0

        subjects, objects = found["pairs"][..., 0], found["pairs"][..., 1]
        batch, count = ops.shape(truth["true_labels"])
        table = ops.reshape(truth["true_predicates"], (batch, count * count))
        predicates = gather(table, gather(matches, subjects) * count + gather(matches, objects))
        both = ops.logical_and(gather(matched, subjects), gather(matched, objects))
        return {"matches": matches, "matched": matched, "predicates": predicates * ops.cast(both, "int32")}
