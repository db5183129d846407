"""Pictures as people save them, opened as upright 8-bit RGB or grey."""

import io
import os
import re
import struct
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from typing import IO, TypeAlias

import numpy as np
from PIL import ExifTags, Image

from sgg_keras.errors import InputError

PictureSource: TypeAlias = str | os.PathLike[str] | bytes | Image.Image | np.ndarray

MAX_PIXELS = 250_000_000
"""The largest phone cameras take 200 million."""
SUFFIXES = (
    *(".jpg", ".jpeg", ".jpe", ".jfif", ".mpo", ".png", ".bmp", ".gif", ".ppm", ".pgm", ".pbm", ".pnm"),
    *(".webp", ".tif", ".tiff", ".avif", ".heic", ".heif", ".hif"),
)
# Raster formats only: Pillow would hand an EPS file to Ghostscript, which runs it.
_FORMATS = ("JPEG", "PNG", "BMP", "GIF", "PPM", "WEBP", "TIFF", "AVIF")
# The brands `mif1` and `msf1` begin AVIF files too, which then list a brand of their own.
_HEIF = re.compile(rb"....ftyp(he[iv].|m[is]f1(?!.*avi[fs]))", re.DOTALL)
_UPRIGHT = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}
_DAMAGE = (OSError, SyntaxError, ValueError, EOFError, IndexError, TypeError, RuntimeError, struct.error)


def picture_size(source: PictureSource) -> tuple[int, int]:
    """The upright width and height. Of a file, only the header is read."""
    return picture_header(source)[0]


def picture_header(source: PictureSource) -> tuple[tuple[int, int], int]:
    """The upright width and height, and the EXIF orientation that turns the stored pixels upright."""
    with _undecoded(source) as picture:
        orientation = _orientation(picture)
        return _turned(picture.size, orientation), orientation


def taken_at(source: PictureSource) -> float | None:
    """In seconds since 1970, if its EXIF says. A time without a zone is taken for this machine's."""
    with _undecoded(source) as picture:
        tags = Image.Image.getexif(picture).get_ifd(ExifTags.IFD.Exif)
    names = ExifTags.Base
    moment, zone = tags.get(names.DateTimeOriginal), str(tags.get(names.OffsetTimeOriginal, "")).strip(" :\0")
    try:
        return datetime.strptime(f"{moment}{zone}", "%Y:%m:%d %H:%M:%S" + "%z" * bool(zone)).timestamp()
    except ValueError:
        return None


def open_picture(source: PictureSource, at_least: tuple[int, int] | None = None) -> Image.Image:
    """The upright picture in mode RGB or L, with transparent parts white.

    With `at_least`, an upright width and height, a large JPEG is decoded at a half, a quarter or an eighth of
    its size, as long as that is no smaller.
    """
    with _undecoded(source) as picture:
        orientation = _orientation(picture)
        if at_least and picture is not source:
            picture.draft(None, _turned(at_least, orientation))
        picture.load()
        pixels = _eight_bit(picture)
        if orientation in _UPRIGHT:
            pixels = pixels.transpose(_UPRIGHT[orientation])
        elif pixels is picture:
            pixels = pixels.copy()
    # Without this, opening the result again would turn it again.
    pixels.info = {}
    return pixels


@contextmanager
def _undecoded(source: PictureSource) -> Iterator[Image.Image]:
    """The picture with only its header read. Faults in decoding it inside the block are named too."""
    name = os.fspath(source) if isinstance(source, str | os.PathLike) else "The picture"
    try:
        if isinstance(source, Image.Image):
            yield _within_limit(source, name)
        elif isinstance(source, bytes | str | os.PathLike):
            with io.BytesIO(source) if isinstance(source, bytes) else Path(source).open("rb") as file:
                yield _within_limit(_read_header(file, name), name)
        else:
            yield _within_limit(_from_array(np.asarray(source)), name)
    except InputError:
        raise
    except FileNotFoundError:
        raise InputError(f"{name} does not exist. Check the path.") from None
    except (*_DAMAGE, Image.DecompressionBombError) as error:
        raise InputError(
            f"{name} cannot be read as a picture: {error}. Replace it with a whole copy."
        ) from None


def _read_header(file: IO[bytes], name: str) -> Image.Image:
    # `Image.open` refuses a 200-megapixel photo, by a limit that can only be raised for the whole process.
    prefix = file.read(64)
    file.seek(0)
    if _HEIF.match(prefix):
        from pi_heif import HeifImageFile

        return HeifImageFile(file)
    Image.preinit()
    for kind in _FORMATS:
        if kind not in Image.OPEN:
            Image.init()
        factory, accepts = Image.OPEN.get(kind, (None, None))
        if factory and accepts and accepts(prefix) is True:
            return factory(file, "")
    raise InputError(f"{name} is not a picture in a known format. Save it as {', '.join(_FORMATS)} or HEIC.")


def _within_limit(picture: Image.Image, name: str) -> Image.Image:
    if not 0 < picture.width * picture.height <= MAX_PIXELS:
        raise InputError(
            f"{name} has {picture.width}×{picture.height} pixels. Resize it to between 1 and {MAX_PIXELS:,}."
        )
    return picture


def _orientation(picture: Image.Image) -> int:
    if picture.format in ("TIFF", "HEIF"):  # Their decoders turn these themselves.
        return 1
    # PNG's own `getexif` would decode the pixels.
    return Image.Image.getexif(picture).get(ExifTags.Base.Orientation, 1)


def _turned(size: tuple[int, int], orientation: int) -> tuple[int, int]:
    return (size[1], size[0]) if orientation in (5, 6, 7, 8) else size


def _eight_bit(picture: Image.Image) -> Image.Image:
    if picture.mode.startswith("I"):  # Pillow's conversion clips 16 bits instead of scaling them.
        return _from_array(np.asarray(picture).clip(0, 65535).astype(np.uint16))
    if picture.mode == "F":
        return _from_array(np.asarray(picture))
    if picture.has_transparency_data:
        white = Image.new("RGBA", picture.size, "white")
        return Image.alpha_composite(white, picture.convert("RGBA")).convert("RGB")
    return picture if picture.mode in ("RGB", "L") else picture.convert("L" if picture.mode == "1" else "RGB")


def _from_array(array: np.ndarray) -> Image.Image:
    shaped = array.ndim == 2 or (array.ndim == 3 and array.shape[2] in (1, 3, 4))
    if not (shaped and array.size and array.dtype.kind in "buif"):
        raise InputError(
            "A picture must be a path, bytes, a PIL image or an array shaped H×W or H×W×(1, 3 or 4); "
            f"received {array.dtype} of shape {array.shape}. Pass several pictures as a list."
        )
    if array.dtype == np.uint16:
        array = np.rint(array / np.float32(257))
    elif array.dtype != np.uint8:
        low, high = array.min(), array.max()
        if not 0 <= low <= high <= 255:
            raise InputError(f"Pixels must lie in 0 to 255, or 0 to 1 as floats; received {low} to {high}.")
        array = np.rint(array * (255 if array.dtype.kind in "bf" and high <= 1 else 1))
    array = array.astype(np.uint8, copy=False)
    return Image.fromarray(array[..., 0] if array.shape[2:] == (1,) else array)
