import io
import struct
import sys
import zlib
from pathlib import Path

import numpy as np
import pytest
from PIL import ExifTags, Image, ImageOps

from sgg_keras.errors import InputError
from sgg_keras.graphs.scene_graph import SceneGraph
from sgg_keras.pictures.frame import Frame
from sgg_keras.pictures.opening import open_picture, picture_size

COLOUR = np.random.default_rng(0).integers(0, 256, (6, 10, 3), np.uint8)
GREY = COLOUR[..., 0]


def saved(picture, kind, orientation=1):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    file = io.BytesIO()
    picture.save(file, kind, exif=exif)
    return file.getvalue()


def png_header(width, height):
    header = b"IHDR" + struct.pack(">IIBBBBB", width, height, 8, 0, 0, 0, 0)
    return b"\x89PNG\r\n\x1a\n\0\0\0\x0d" + header + struct.pack(">I", zlib.crc32(header)) + b"\0\0\0\0IDAT"


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "TIFF", "WEBP"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_rotation_is_applied_once(kind, orientation):
    content = saved(Image.fromarray(COLOUR), kind, orientation)
    expected = ImageOps.exif_transpose(Image.open(io.BytesIO(content)))
    upright = open_picture(content)
    assert picture_size(content) == upright.size == ((6, 10) if orientation > 4 else (10, 6))
    for picture in (upright, open_picture(upright), open_picture(Image.open(io.BytesIO(content)))):
        np.testing.assert_array_equal(picture, expected)


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        (saved(Image.fromarray(COLOUR).convert("CMYK"), "TIFF"), COLOUR),
        (saved(Image.fromarray(COLOUR).convert("RGBA"), "PNG"), COLOUR),
        (saved(Image.fromarray(COLOUR).quantize(method=Image.Quantize.MEDIANCUT), "PNG"), COLOUR),
        (saved(Image.fromarray(GREY.astype(np.uint16) * 257), "PNG"), GREY),
        (saved(Image.new("RGBA", (2, 2)), "PNG"), np.full((2, 2, 3), 255)),
        (COLOUR / 255, COLOUR),
        (COLOUR.astype(np.float32), COLOUR),
        (GREY[..., None].astype(int), GREY),
    ],
    ids=["cmyk", "alpha", "palette", "16-bit", "transparent", "fractions", "floats", "one channel"],
)
def test_every_form_gives_the_plain_pixels(source, expected):
    np.testing.assert_array_equal(open_picture(source), expected)


def test_a_large_jpeg_is_decoded_no_larger_than_needed(tmp_path):
    (tmp_path / "a.JPG").write_bytes(saved(Image.new("RGB", (1600, 800)), "JPEG", orientation=6))
    assert Frame.of(SceneGraph(image="a.JPG", folder=tmp_path)).open((150, 300)).size == (200, 400)


def test_the_limit_admits_a_phone_and_is_checked_before_decoding():
    assert picture_size(png_header(16320, 12240)) == (16320, 12240)
    with pytest.raises(InputError, match="20000×20000"):
        open_picture(png_header(20000, 20000))


@pytest.mark.parametrize(
    "content",
    [None, b"", b"words", b"%!PS-Adobe-3.0 EPSF-3.0\n", saved(Image.fromarray(COLOUR), "JPEG")[:-40]],
    ids=["missing", "empty", "text", "postscript", "cut short"],
)
def test_a_bad_file_is_named(tmp_path, content):
    if content is not None:
        (tmp_path / "bad.jpg").write_bytes(content)
    with pytest.raises(InputError, match=r"bad\.jpg"):
        open_picture(tmp_path / "bad.jpg")


@pytest.mark.parametrize(
    "array", [np.zeros((3, 8, 8)), COLOUR - 300.0, GREY * np.nan, np.zeros((0, 4)), None]
)
def test_a_bad_array_is_refused(array):
    with pytest.raises(InputError, match="received"):
        open_picture(array)


def test_heic_is_turned_exactly_once():
    """Stored as 96×64 with a red top left, and as on an iPhone both `irot` and EXIF say to turn it right."""
    data = Path(__file__).with_name("turned.heic").read_bytes()
    for source in (data, data.replace(b"ftypheic", b"ftypmif1")):
        picture = open_picture(source, (16, 24))
        assert picture.size == picture_size(source) == open_picture(picture).size == (64, 96)
        assert (np.asarray(picture)[24::48, 16::32, 0] > 128).tolist() == [[False, True], [False, False]]
    for length in (30, len(data) - 40):
        with pytest.raises(InputError, match="cannot be read"):
            open_picture(data[:length])


def test_other_formats_do_without_the_heif_decoder(monkeypatch):
    monkeypatch.setitem(sys.modules, "pi_heif", None)
    for kind in ("JPEG", "WEBP", "AVIF"):
        assert open_picture(saved(Image.fromarray(COLOUR), kind, 6)).size == (6, 10)
