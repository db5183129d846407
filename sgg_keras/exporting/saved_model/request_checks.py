"""Refusing a bad request from inside a TensorFlow graph."""

from collections.abc import Mapping
from typing import Any

import tensorflow as tf

from sgg_keras.graphs.boxes import MAX_COORDINATE, MAX_OBJECTS, SLACK


def require(condition: Any, message: str, *values: Any) -> Any:
    """An op that fails the request with `message`, whose `{}` take `values`.

    Whatever must not run on bad input needs it as a control dependency. TensorFlow escapes quotes and all
    that is not ASCII, so messages have neither.
    """
    text = tf.strings.format(message, values) if values else tf.constant(message)
    return tf.raw_ops.Assert(condition=condition, data=[text])


def check_batch(request: Mapping[str, Any]) -> Any:
    rows = tf.stack([tf.shape(tensor)[0] for tensor in request.values()])
    message = f"Every input needs one row per instance, and at least one. {', '.join(request)} have {{}}."
    return require(tf.reduce_all((rows == rows[0]) & (rows > 0)), message, rows)


def check_object_shapes(request: Mapping[str, Any]) -> list[Any]:
    listed = [name for name in ("boxes", "labels", "object_scores", "features") if name in request]
    lengths = tf.stack([tf.shape(request[name])[1] for name in listed])
    uneven = f"{', '.join(listed)} have {{}} entries per instance. Pad them to the same length."
    too_many = f"num_objects must lie between 0 and the number of boxes, and be at most {MAX_OBJECTS}."
    counts = request["num_objects"]
    return [
        require(tf.reduce_all(lengths == lengths[0]), uneven, lengths),
        _each((counts >= 0) & (counts <= tf.minimum(lengths[0], MAX_OBJECTS)), too_many),
    ]


def check_objects(objects: Mapping[str, Any], mask: Any) -> list[Any]:
    """What `predict` refuses of given objects, whose padding must be zeros.

    The checks run in order, so the first cause that fits is the one named.
    """
    boxes, scores, size = objects["boxes"], objects["object_scores"], objects["image_size"][:, None]
    near, far = boxes[..., :2], boxes[..., 2:]
    expected = "Give x1, y1, x2, y2 in pixels of the upright picture."
    counts = tf.math.count_nonzero(mask, axis=1)
    normalised = tf.reduce_all(far < 1.5, [1, 2]) & tf.reduce_all(size > 2, [1, 2]) & (counts > 0)
    outside = tf.reduce_any((near < -SLACK * size) | (far > (1 + SLACK) * size), axis=2)
    rules = [
        ((size >= 1) & (size <= MAX_COORDINATE), "image_size must be the width and height in pixels."),
        (tf.abs(boxes) <= MAX_COORDINATE, f"a box is NaN or out of range. {expected}"),
        (near <= far, f"a box is inverted, so it may be x, y, width, height. {expected}"),
        (~normalised, f"all boxes lie between 0 and 1, so they look normalised. {expected}"),
        (
            2 * tf.math.count_nonzero(outside, axis=1) <= counts,
            f"most boxes reach well outside image_size, which is the width, then the height. {expected}",
        ),
        ((scores >= 0) & (scores <= 1), "object_scores must lie between 0 and 1."),
        (~mask | (objects["labels"] != ""), "a label is empty. num_objects must not count the padding."),
    ]
    if "features" in objects:
        rules.append((tf.math.is_finite(objects["features"]), "features holds NaN or infinite values."))
    return [_each(fine, fault) for fine, fault in rules]


def _each(fine: Any, fault: str) -> Any:
    """Names the first instance for which `fine`, B×…, is not all true."""
    rows = tf.reduce_all(fine, list(range(1, fine.shape.rank)))
    return require(tf.reduce_all(rows), f"Instance {{}}: {fault}", tf.argmin(tf.cast(rows, tf.int32)))
