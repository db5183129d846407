"""The size and orientation of a JPEG or PNG, read with stock TensorFlow ops and without decoding it."""

from typing import Any, NamedTuple

import tensorflow as tf

JPEG_START = b"\xff\xd8\xff"
PNG_START = b"\x89PNG\r\n\x1a\n"

# Bounds the time that a file of endless empty segments can take. Cameras write a few hundred at most.
_MAX_SEGMENTS = 10_000
_START_OF_SCAN = 0xDA
_ORIENTATION_TAG = 0x0112
_LONG = 4
_EXIF_PREFIX = b"Exif\0\0"


class Header(NamedTuple):
    size: Any
    """The width and height as stored, int64."""
    orientation: Any
    """EXIF's number, 1 to 8; any other means upright."""
    transparent: Any


def jpeg_header(file: Any) -> Header:
    size = tf.image.extract_jpeg_shape(file, tf.int64)[1::-1]
    end = _length(file)

    def before_pixels(place: Any, exif: Any) -> Any:
        return (place < end) & (_part(file, place, 2) != bytes([0xFF, _START_OF_SCAN]))

    def next_segment(place: Any, exif: Any) -> tuple[Any, Any]:
        lead, marker, high, low = tf.unstack(_bytes(file, place, 4), 4)
        length = 256 * high + low
        # Decoders skip filler and stray bytes, and restart markers have no length.
        is_segment = (lead == 0xFF) & (marker >= 0xC0) & (marker < 0xFF) & (marker // 8 != 0xD0 // 8)
        is_exif = is_segment & (marker == 0xE1) & (_part(file, place + 4, 6) == _EXIF_PREFIX) & (exif == "")
        exif = tf.where(is_exif, _part(file, place + 4, length - 2), exif)
        return place + tf.where(is_segment, length + 2, 1), exif

    start = tf.constant(2, tf.int64), tf.constant("")
    # Waits for the decoder's own verdict on the header, which says more than ours could.
    with tf.control_dependencies([size]):
        pixels, exif = tf.while_loop(before_pixels, next_segment, start, maximum_iterations=_MAX_SEGMENTS)
    return Header(size, _orientation(exif, _part(file, 0, pixels)), tf.constant(False))


def png_header(file: Any) -> Header:
    fields, end = _bytes(file, 16, 10), _length(file)
    size, depth, colour_type = _number(tf.reshape(fields[:8], (2, 4))), fields[8], fields[9]

    def before_pixels(place: Any, exif: Any, keyed: Any) -> Any:
        return (place < end) & (_part(file, place + 4, 4) != b"IDAT")

    def next_chunk(place: Any, exif: Any, keyed: Any) -> tuple[Any, Any, Any]:
        length, kind = _number(_bytes(file, place, 4)), _part(file, place + 4, 4)
        exif = tf.where(kind == b"eXIf", _part(file, place + 8, length), exif)
        return place + length + 12, exif, keyed | (kind == b"tRNS")

    start = tf.constant(33, tf.int64), tf.constant(""), tf.constant(False)
    pixels, exif, keyed = tf.while_loop(before_pixels, next_chunk, start, maximum_iterations=_MAX_SEGMENTS)
    # `open_picture` ignores the transparent level of 16-bit grey.
    transparent = (colour_type >= 4) | (keyed & ((depth < 16) | (colour_type != 0)))
    return Header(size, _orientation(exif, _part(file, 0, pixels)), transparent)


def _orientation(exif: Any, header: Any) -> Any:
    """From EXIF or, as in Pillow, failing that from XMP. `\\C` is any byte, valid UTF-8 or not."""
    tagged = tf.cond(exif == "", lambda: tf.constant(0, tf.int64), lambda: _exif_orientation(exif))
    digit = tf.strings.regex_replace(header, r'^(?:\C*?tiff:Orientation(?:="|>)(\d))?\C*', r"0\1", False)
    return tf.where(tagged > 0, tagged, tf.strings.to_number(digit, tf.int64))


def _exif_orientation(exif: Any) -> Any:
    tiff = tf.strings.regex_replace(exif, r"^(Exif\x00\x00)+", "")
    little_endian = _part(tiff, 0, 2) == b"II"

    def number(digits: Any) -> Any:
        return _number(tf.where(little_endian, tf.reverse(digits, [-1]), digits))

    directory = number(_bytes(tiff, 4, 4))
    count = tf.maximum(number(_bytes(tiff, directory, 2)), 1)
    entries = tf.reshape(_bytes(tiff, directory + 2, 12 * count), (-1, 12))
    values = tf.where(number(entries[:, 2:4]) == _LONG, number(entries[:, 8:]), number(entries[:, 8:10]))
    return tf.reduce_max(tf.where(number(entries[:, :2]) == _ORIENTATION_TAG, values, 0))


def _length(file: Any) -> Any:
    return tf.cast(tf.strings.length(file), tf.int64)


def _part(file: Any, start: Any, count: Any) -> Any:
    """Like a Python slice, it is short or empty past the end."""
    return tf.strings.substr(file, tf.minimum(_length(file), start), tf.cast(count, tf.int64))


def _bytes(file: Any, start: Any, count: Any) -> Any:
    """`count` byte values, which are zero past the end."""
    raw = tf.io.decode_raw(_part(file, start, count), tf.uint8, fixed_length=tf.cast(count, tf.int32))
    return tf.reshape(tf.cast(raw, tf.int64), [count])


def _number(digits: Any) -> Any:
    """The big-endian number along the last axis."""
    return tf.reduce_sum(digits * [256**power for power in reversed(range(digits.shape[-1]))], axis=-1)
