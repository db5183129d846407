import numpy as np
import pytest

import sgg_keras as sgg
from sgg_keras.models.backend import to_numpy


@pytest.fixture(scope="module", params=["spatial_two_objects", "spatial_multitask"])
def models(request):
    """The pretrained weights without and with mirror images, and some canvases."""
    task = sgg.load_task(request.param, "sample", start=request.param)
    both = [task.with_overrides({"model.mirrored": each}).build_model() for each in (False, True)]
    return *both, task.dataset("validation", 48)[0][0]["image"]


def by_place(model, image):
    """Each canvas's name logits, from its left to its right and then from top to bottom."""
    outputs = to_numpy(model.run({"image": image}))
    logits = outputs["object_logits"]
    if "boxes" in outputs:
        places = np.where(outputs["object_mask"], (outputs["boxes"][..., :2] > 14) @ [2, 1], 9)
    else:
        # Left of, above, below left of, below right of.
        cells = np.array([[0, 2], [0, 1], [1, 2], [3, 0]])
        places = cells[outputs["predicate_probs"][:, 0, 1:].argmax(axis=1)]
    return np.take_along_axis(logits, places.argsort(axis=1)[..., None], axis=1)[:, :2]


def test_an_item_is_named_alike_whichever_way_it_faces(models):
    plain, mirrored, image = models
    turned = image.reshape(-1, 56, 2, 28, 1)[:, :, :, ::-1].reshape(image.shape)
    own, both = (np.median(np.abs(by_place(m, image) - by_place(m, turned))) for m in (plain, mirrored))
    assert both < 0.7 * own


def test_mirror_images_keep_names_in_their_places_and_relations_as_they_are(models):
    plain, mirrored, image = models
    own, both = (to_numpy(model.run({"image": image})) for model in (plain, mirrored))
    np.testing.assert_allclose(both["predicate_probs"], own["predicate_probs"], atol=1e-3)
    assert (both["labels"] == own["labels"])[own["object_mask"]].mean() > 0.95


def test_training_sees_the_picture_alone(models):
    _, mirrored, image = models
    assert len(mirrored({"image": image[:3]}, training=True)["object_logits"]) == 3
