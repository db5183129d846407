"""Bilinear resizing in stock TensorFlow ops, with the very pixels that Pillow gives.

`tf.image.resize(antialias=True)` is within one level of them, but that is enough to move DETR's scores by up
to 0.04. On 30 photos it changed the objects of 4 and the relations of 3, and it took 5.6 ms against 4.4.
"""

from functools import partial
from typing import Any

import tensorflow as tf

# Pillow's weights are integers, in units of 2⁻²².
_FRACTION_BITS = 22


def resize(pixels: Any, extent: Any) -> Any:
    """H×W×C uint8 to the width and height in `extent`: first across, then down, rounding after each."""
    for axis, length in ((1, extent[0]), (0, extent[1])):
        unchanged = tf.shape(pixels)[axis] == length
        pixels = tf.cond(unchanged, partial(tf.identity, pixels), partial(_resample, pixels, axis, length))
    return pixels


def _resample(pixels: Any, axis: int, length: Any) -> Any:
    height, width, channels = tf.shape(pixels)[0], tf.shape(pixels)[1], pixels.shape[2]
    sources, weights = _taps((height, width)[axis], length)
    # Channels are folded into the rows, along which TensorFlow broadcasts far faster.
    if axis:
        shape, weights = (height, length * channels), tf.repeat(weights, channels, axis=1)[:, None]
    else:
        shape, weights = (length, width * channels), weights[..., None]

    def add_tap(tap: Any, total: Any) -> tuple[Any, Any]:
        levels = tf.reshape(tf.gather(pixels, sources[tap], axis=axis), shape)
        return tap + 1, total + tf.cast(levels, tf.int32) * weights[tap]

    # One tap at a time, so that memory follows the result's size.
    start = 0, tf.fill(shape, 1 << (_FRACTION_BITS - 1))
    _, total = tf.while_loop(lambda tap, _: tap < tf.shape(sources)[0], add_tap, start, parallel_iterations=1)
    levels = tf.cast(tf.bitwise.right_shift(total, _FRACTION_BITS), tf.uint8)
    return tf.reshape(levels, (shape[0], -1, channels))


def _taps(before: Any, after: Any) -> tuple[Any, Any]:
    """Both T×`after`: the old pixels under the triangle around each new one, and their weights."""
    end = tf.cast(before, tf.float64)
    scale = end / tf.cast(after, tf.float64)
    reach = tf.maximum(scale, 1)
    centres = (tf.cast(tf.range(after), tf.float64) + 0.5) * scale
    first = tf.maximum(tf.floor(centres - reach + 0.5), 0)
    sources = first + tf.range(tf.math.ceil(2 * reach), dtype=tf.float64)[:, None]
    heights = tf.nn.relu(1 - tf.abs(sources + 0.5 - centres) / reach) * tf.cast(sources < end, tf.float64)
    weights = heights / tf.reduce_sum(heights, axis=0) * (1 << _FRACTION_BITS) + 0.5
    return tf.minimum(tf.cast(sources, tf.int32), before - 1), tf.cast(weights, tf.int32)
