"""`PictureFormat.prepare` for the bytes of JPEG and PNG files, in stock TensorFlow ops."""

from functools import partial
from typing import Any

import tensorflow as tf

from sgg_keras.exporting.saved_model.headers import JPEG_START, PNG_START, Header, jpeg_header, png_header
from sgg_keras.exporting.saved_model.request_checks import require
from sgg_keras.exporting.saved_model.resizing import resize
from sgg_keras.pictures.opening import MAX_PIXELS
from sgg_keras.pictures.sizing import PictureFormat, SquashedFormat

MAX_PNG_PIXELS = 50_000_000
"""A PNG cannot be decoded at reduced size, and a small file can hold a huge one."""
# Bounds the memory that the decoded pictures of one request take.
_DECODED_AT_ONCE = 4
_JPEG_REDUCTIONS = (1, 2, 4, 8)
# Rounded to 16 bits, as Pillow has them.
_LUMA = [round(share * 2**16) / 2**16 for share in (0.299, 0.587, 0.114)]


def prepare_batch(files: Any, sizing: PictureFormat) -> dict[str, Any]:
    """The model inputs for B files, which a square format brings to one shape."""
    pair = tf.TensorSpec([2])
    image = tf.TensorSpec([sizing.long_side, sizing.long_side, sizing.channels], tf.uint8)
    return tf.map_fn(
        lambda entry: prepare(entry[0], entry[1], sizing),
        (files, tf.range(tf.size(files))),
        fn_output_signature={"image": image, "image_extent": pair, "image_size": pair},
        parallel_iterations=_DECODED_AT_ONCE,
    )


def prepare(file: Any, instance: Any, sizing: PictureFormat) -> dict[str, Any]:
    """The model inputs for one file, without the batch axis. Messages name it by the number `instance`."""
    is_jpeg, is_png = (tf.strings.substr(file, 0, len(start)) == start for start in (JPEG_START, PNG_START))
    known = require(
        is_jpeg | is_png,
        "Instance {}: image_bytes is no JPEG or PNG file. Over REST, send its base64 under the key b64.",
        instance,
    )
    with tf.control_dependencies([known]):
        header = tf.cond(is_jpeg, lambda: jpeg_header(file), lambda: png_header(file))
    with tf.control_dependencies([_check_size(header, is_jpeg, instance, sizing)]):
        size = tf.cast(header.size, tf.int32)
        extent = tf.identity(size) if sizing.exact else _scaled_size(size, sizing)
        stored = tf.cond(is_jpeg, lambda: _jpeg(file, size, extent), lambda: _png(file, header.transparent))

    orientation = header.orientation
    turned = (orientation >= 2) & (orientation <= 8)
    pixels = tf.cond(turned, lambda: _upright(stored, orientation), lambda: stored)
    size, extent = (tf.where(turned & (orientation >= 5), both[::-1], both) for both in (size, extent))
    if isinstance(sizing, SquashedFormat):
        scaled = tf.image.resize(tf.ensure_shape(pixels, [None, None, 3]), extent, "bicubic", antialias=True)
        pixels = tf.saturate_cast(scaled + 0.5, tf.uint8)
    elif not sizing.exact:
        pixels = resize(tf.ensure_shape(pixels, [None, None, 3]), extent)
    if sizing.channels == 1:
        pixels = _grey(pixels)
    if sizing.square and not sizing.exact:
        right, below = tf.unstack(sizing.long_side - extent, 2)
        pixels = tf.pad(pixels, [[0, below], [0, right], [0, 0]])
    side = sizing.long_side if sizing.square else None
    return {
        "image": tf.ensure_shape(pixels, [side, side, sizing.channels]),
        "image_extent": tf.cast(extent, tf.float32),
        "image_size": tf.cast(size, tf.float32),
    }


def _check_size(header: Header, is_jpeg: Any, instance: Any, sizing: PictureFormat) -> Any:
    if sizing.exact:
        fits = tf.reduce_all(header.size == sizing.long_side)
        remedy = f"This model needs {sizing.long_side} x {sizing.long_side}."
    else:
        count = tf.reduce_prod(tf.cast(header.size, tf.float64))
        fits = (count > 0) & tf.where(is_jpeg, count <= MAX_PIXELS, count <= MAX_PNG_PIXELS)
        remedy = f"Resize it to between 1 and {MAX_PIXELS:,} for a JPEG, or {MAX_PNG_PIXELS:,} for a PNG."
    message = f"Instance {{}}: the picture has {{}} x {{}} pixels. {remedy}"
    return require(fits, message, instance, *tf.unstack(header.size, 2))


def _scaled_size(size: Any, sizing: PictureFormat) -> Any:
    """In float64 and rounded half to even, to agree with `PictureFormat.scaled_size` on every pixel."""
    if isinstance(sizing, SquashedFormat):
        return tf.fill([2], sizing.long_side)
    sides = tf.cast(size, tf.float64)
    scale = tf.minimum(sizing.short_side / tf.reduce_min(sides), sizing.long_side / tf.reduce_max(sides))
    return tf.maximum(tf.cast(tf.round(sides * scale), tf.int32), 1)


def _jpeg(file: Any, size: Any, extent: Any) -> Any:
    """At the smallest of the decoder's sizes that is no smaller than `extent`."""
    possible = tf.reduce_min(size // extent) >= _JPEG_REDUCTIONS[1:]
    decoders = [
        partial(tf.io.decode_jpeg, file, channels=3, ratio=ratio, dct_method="INTEGER_ACCURATE")
        for ratio in _JPEG_REDUCTIONS
    ]
    return tf.switch_case(tf.reduce_sum(tf.cast(possible, tf.int32)), decoders)


def _png(file: Any, transparent: Any) -> Any:
    def on_white() -> Any:
        pixels = tf.io.decode_png(file, channels=4)
        # 255 · 255 + 127 fits 16 bits, which take half the memory of floats.
        ink, alpha = (
            tf.cast(part, tf.uint16) for part in (tf.bitwise.invert(pixels[..., :3]), pixels[..., 3:])
        )
        return tf.bitwise.invert(tf.cast(tf.truncatediv(ink * alpha + 127, 255), tf.uint8))

    return tf.cond(transparent, on_white, lambda: tf.io.decode_png(file, channels=3))


def _grey(pixels: Any) -> Any:
    """float32 holds these sums exactly: 8 bits of level and 16 of weight."""
    luma = tf.reduce_sum(tf.cast(pixels, tf.float32) * _LUMA, axis=2, keepdims=True)
    return tf.cast(luma + 0.5, tf.uint8)


def _upright(pixels: Any, orientation: Any) -> Any:
    """Orientations 5 to 8 are 1 to 4 after swapping rows and columns."""
    swapped = tf.cond(orientation >= 5, lambda: tf.transpose(pixels, (1, 0, 2)), lambda: pixels)
    flips = tf.gather([[False, False], [False, True], [True, True], [True, False]], (orientation - 1) % 4)
    return tf.reverse(swapped, tf.where(flips)[:, 0])
