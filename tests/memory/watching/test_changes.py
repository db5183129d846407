import numpy as np
from PIL import Image, ImageDraw

from sgg_keras.memory.watching.changes import Changes, View, is_change
from sgg_keras.pictures.frame import Frame
from tests.support.videos import COFFEE

PHOTO = Image.open(COFFEE).resize((400, 300))


def after(*pictures):
    views = [View.of(Frame(picture), PHOTO.size) for picture in (PHOTO, *pictures)]
    changes = Changes(views[0], 0, PHOTO.size)
    for index, view in enumerate(views[1:], 1):
        changes.add(view, index / 5)
    return changes


def test_shake_noise_and_exposure_are_no_change():
    random = np.random.default_rng(0)
    for shift in random.integers(-4, 5, (20, 2)):
        pixels = np.roll(np.asarray(PHOTO), shift, (0, 1)) * random.uniform(0.8, 1) + random.normal(
            0, 4, (300, 400, 3)
        )
        assert not is_change(after(Image.fromarray(pixels.clip(0, 255).astype(np.uint8))).changed), shift


def test_a_small_thing_is_a_patch_of_change_once_it_keeps_still():
    picture = PHOTO.copy()
    ImageDraw.Draw(picture).rectangle((350, 200, 364, 212), (40, 60, 90))
    moving, still = after(picture), after(picture, picture)
    assert is_change(moving.changed) and not len(moving.patches())
    np.testing.assert_allclose(still.patches(), [[350, 200, 364, 212]], atol=3)
