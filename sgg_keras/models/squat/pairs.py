"""Which ordered pairs of objects SQUAT considers, and what their boxes say."""

from typing import Any

import keras
from keras import ops

from sgg_keras.layers.indexing import gather, ordered_pairs, smaller
from sgg_keras.layers.truth_matching import overlap


def _centres_and_sizes(boxes: Any) -> tuple[Any, Any]:
    sizes = ops.maximum(boxes[..., 2:] - boxes[..., :2] + 1, 1.0)
    return boxes[..., :2] + sizes / 2, sizes


def _signed_log(values: Any) -> Any:
    return ops.sign(values) * ops.log1p(ops.abs(values))


class PairProposal(keras.layers.Layer):
    """All ordered pairs, or the `max_pairs` with the highest product of scores; of equals, the nearest.

    With `nearness`, that product is divided by e^nearness for each width of the scene between the boxes.

    Takes `boxes` B×N×4, `object_scores` and `object_mask` B×N. Returns `pairs` B×P×2 and `pair_mask` B×P.
    """

    def __init__(self, max_pairs: int, nearness: float = 0.0, **kwargs: Any) -> None:
        super().__init__(dtype="float32", **kwargs)
        self.max_pairs, self.nearness = max_pairs, nearness

    def call(self, objects: dict[str, Any]) -> dict[str, Any]:
        count = ops.shape(objects["boxes"])[1]
        ends = ordered_pairs(count)

        def of_both(values: Any) -> list[Any]:
            return [ops.take(values, end, axis=1) for end in ends]

        centres, scores = of_both(_centres_and_sizes(objects["boxes"])[0]), of_both(objects["object_scores"])
        distance = ops.log1p(ops.sum(ops.square(centres[0] - centres[1]), axis=-1))
        priority = ops.log(scores[0] * scores[1] + 1e-12) - 1e-4 * distance
        if self.nearness:
            near, far = of_both(objects["boxes"][..., :2]), of_both(objects["boxes"][..., 2:])
            gaps = ops.relu(ops.max(ops.maximum(*near) - ops.minimum(*far), axis=-1))
            priority -= self.nearness * gaps / (ops.max(objects["boxes"], axis=(1, 2))[:, None] + 1)
        priority = ops.where(ops.logical_and(*of_both(objects["object_mask"])), priority, -1e9)
        priority, best = ops.top_k(priority, smaller(count * (count - 1), self.max_pairs))
        return {"pairs": ops.take(ops.stack(ends, axis=-1), best, axis=0), "pair_mask": priority > -1e9}

    def compute_output_spec(self, objects: dict[str, Any]) -> dict[str, keras.KerasTensor]:
        rows = (objects["boxes"].shape[0], None)
        return {"pairs": keras.KerasTensor((*rows, 2), "int32"), "pair_mask": keras.KerasTensor(rows, "bool")}


class BoxGeometry(keras.layers.Layer):
    """b_i of equation (1): `boxes` B×N×4 in pictures of `image_size` B×2, as B×N×11."""

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(dtype="float32", **kwargs)

    def call(self, boxes: Any, image_size: Any) -> Any:
        picture = image_size[:, None]
        centres, sizes = _centres_and_sizes(boxes)
        places = [centres / picture, sizes / picture, boxes[..., :2] / picture, boxes[..., 2:] / picture]
        aspect = ops.log(sizes[..., :1] / sizes[..., 1:])
        return ops.concatenate(
            [*(4 * place - 2 for place in places), ops.log(sizes / picture) + 1, aspect], axis=-1
        )


class PairGeometry(keras.layers.Layer):
    """How each subject's box lies against its object's: B×P×26, each value about unit size."""

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(dtype="float32", **kwargs)

    def call(self, boxes: Any, image_size: Any, pairs: Any) -> Any:
        first, second = gather(boxes, pairs[..., 0]), gather(boxes, pairs[..., 1])
        (centre, size), (other_centre, other_size) = _centres_and_sizes(first), _centres_and_sizes(second)
        offset, picture = centre - other_centre, ops.max(image_size, axis=-1)[:, None, None]
        distance = ops.sqrt(ops.sum(ops.square(offset), axis=-1, keepdims=True) + 1)
        near, far = first[..., :2], first[..., 2:]
        other_near, other_far = second[..., :2], second[..., 2:]
        union = ops.maximum(ops.maximum(far, other_far) - ops.minimum(near, other_near) + 1, 1.0)
        area, other_area, shared = (value[..., None] for value in overlap(first, second))
        features = [
            4 * offset / picture,
            4 * distance / picture,
            ops.log(distance / picture) + 2,
            offset / distance,
            _signed_log(2 * offset / size),
            _signed_log(2 * offset / other_size),
            ops.log(size / other_size),
            *(
                _signed_log(8 * gap / union)
                for gap in (near - other_near, far - other_far, near - other_far, far - other_near)
            ),
            *(3 * shared / (whole + 1e-6) for whole in (area, other_area, area + other_area - shared)),
            ops.cast(shared > 0, "float32"),
            4 * union / picture - 2,
        ]
        return ops.concatenate(features, axis=-1)
