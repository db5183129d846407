import numpy as np
import pytest
from PIL import ExifTags, Image

from sgg_keras.errors import InputError
from sgg_keras.graphs.scene_graph import SceneGraph
from sgg_keras.pictures.frame import Frame
from sgg_keras.pictures.sizing import PictureFormat


def plain(width, height, colour="red"):
    return SceneGraph(frame=Frame(Image.new("RGB", (width, height), colour)))


@pytest.mark.parametrize(
    ("size", "scaled"),
    [((400, 300), (64, 48)), ((30, 40), (48, 64)), ((1000, 100), (80, 8)), ((999, 1), (80, 1))],
)
def test_scaling_stops_at_the_first_side_that_is_reached(size, scaled):
    assert PictureFormat(48, 80).scaled_size(*size) == scaled


def test_a_batch_is_padded_only_to_its_largest_picture():
    inputs = PictureFormat(48, 80).prepare([plain(400, 300), plain(10, 10, "blue")])
    assert inputs["image"].shape == (2, 48, 64, 3)
    assert inputs["image_extent"].tolist() == [[64, 48], [48, 48]]
    assert inputs["image_size"].tolist() == [[400, 300], [10, 10]]
    assert (inputs["image"][1, :, :48] == (0, 0, 255)).all()
    assert not inputs["image"][1, :, 48:].any()


def test_a_square_grey_format():
    image = PictureFormat(48, 80, channels=1, square=True).prepare([plain(40, 30, "white")])["image"]
    assert image.shape == (1, 80, 80, 1)
    assert np.count_nonzero(image) == 64 * 48


def test_an_exact_format_refuses_other_sizes():
    with pytest.raises(InputError, match="56×56 pixels, received 60×56"):
        PictureFormat(56, 56, exact=True).prepare([plain(60, 56)])


def test_a_large_rotated_photo_keeps_its_upright_size_when_decoded_small(tmp_path):
    upright = Image.linear_gradient("L").resize((900, 1200)).convert("RGB")
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    upright.transpose(Image.Transpose.ROTATE_90).save(tmp_path / "phone.jpg", exif=exif)
    scenes = [SceneGraph(image="phone.jpg", folder=tmp_path), SceneGraph(frame=Frame(upright))]
    inputs = PictureFormat(48, 80).prepare(scenes)
    assert inputs["image_size"].tolist() == [[900, 1200]] * 2
    np.testing.assert_allclose(*inputs["image"].astype(int), atol=3)


def test_small_pictures_are_batched_and_photos_are_not():
    assert PictureFormat(56, 56).batch_size > 100
    assert PictureFormat(480, 800).batch_size == 1
