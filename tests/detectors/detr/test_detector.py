import keras
import numpy as np
import pytest
import tensorflow as tf
from PIL import Image
from safetensors.numpy import save_file

from sgg_keras import SAMPLE_PHOTO
from sgg_keras.detectors.detr.detector import Detr, duplicates
from sgg_keras.detectors.precision import native_dtype
from sgg_keras.errors import InputError
from sgg_keras.graphs.scene_graph import SceneGraph
from sgg_keras.pictures.frame import Frame
from sgg_keras.processor import cpu_has_bfloat16

COFFEE = Image.open(SAMPLE_PHOTO)
# What transformers 5.27.1 gives above 0.3 for this picture at short side 480.
RECORDED_LABELS = ["cup", "spoon", "dining table"]
RECORDED_SCORES = [0.99805, 0.99449, 0.99337]
RECORDED_BOXES = [
    [169.15, 19.64, 412.45, 286.54],
    [328.15, 64.59, 427.01, 327.77],
    [-0.09, 0.97, 599.79, 395.8],
]


@pytest.fixture(scope="module")
def detr():
    return Detr.pretrained(max_objects=5)


def run(detr, *pictures, **given):
    inputs = detr.picture_format.prepare([SceneGraph(frame=Frame(picture)) for picture in pictures])
    return {name: value.numpy() for name, value in detr(**inputs, **given).items()}


@pytest.fixture(scope="module")
def found(detr):
    return run(detr, COFFEE)


def names(detr, probs):
    return [detr.labels[index] for index in probs.argmax(axis=-1)]


def test_it_matches_transformers(detr, found):
    assert found["object_mask"].tolist() == [[True, True, True, False, False]]
    assert names(detr, found["object_probs"][0, :3]) == RECORDED_LABELS
    np.testing.assert_allclose(found["object_probs"][0, :3].max(axis=-1), RECORDED_SCORES, atol=1e-4)
    np.testing.assert_allclose(found["boxes"][0, :3], np.clip(RECORDED_BOXES, 0, 599), atol=0.05)


def test_padding_changes_nothing(detr):
    # Scaled to 213×800 and 800×99: odd sizes, whose windows reach into the padding.
    pictures = COFFEE.crop((250, 0, 357, 401)), COFFEE.crop((0, 150, 600, 224))
    together = run(detr, *pictures)
    for row, picture in enumerate(pictures):
        for name, alone in run(detr, picture).items():
            np.testing.assert_allclose(together[name][row], alone[0], atol=2e-3, err_msg=name)


def test_given_boxes_are_described_like_detected_ones(detr, found):
    boxes = np.concatenate([found["boxes"][:, 2::-1], np.zeros((1, 1, 4), "float32")], axis=1)
    given = run(detr, COFFEE, boxes=boxes)
    assert given["object_mask"].all()
    assert names(detr, given["object_probs"][0, :3]) == RECORDED_LABELS[::-1]
    np.testing.assert_allclose(given["object_probs"].sum(axis=-1), 1, atol=1e-5)
    np.testing.assert_allclose(given["features"][0, :3], found["features"][0, 2::-1], atol=1e-4)
    assert given["features"].shape == (1, 4, detr.feature_width)
    assert np.isfinite(given["features"]).all()


def test_duplicates_share_a_place_and_a_likely_label():
    here, beside = [0, 0, 99, 99], [60, 0, 159, 99]
    cases = [
        (here, [0.9, 0.0, 0.0], False),
        ([2, 2, 99, 99], [0.8, 0.0, 0.0], True),
        (here, [0.3, 0.6, 0.0], True),
        (here, [0.0, 0.0, 0.7], False),
        (beside, [0.8, 0.0, 0.0], False),
    ]
    boxes, probs, expected = zip(*cases, strict=True)
    result = duplicates(*(keras.ops.convert_to_tensor([rows], "float32") for rows in (boxes, probs)))
    assert result.numpy().tolist() == [list(expected)]


def test_native_precision_keeps_the_result_and_lasts_for_one_call(detr, found):
    fast = run(detr, COFFEE, precision=native_dtype())
    np.testing.assert_allclose(fast["boxes"][0, :3], found["boxes"][0, :3], atol=1.5)
    np.testing.assert_allclose(fast["object_probs"][0, :3], found["object_probs"][0, :3], atol=0.01)
    assert np.array_equal(fast["features"], found["features"]) != cpu_has_bfloat16()

    any_picture = tf.TensorSpec((None, None, None, 3), tf.uint8), *[tf.TensorSpec((None, 2))] * 2
    graph = (
        tf.function(lambda *inputs: detr(*inputs), autograph=False).get_concrete_function(*any_picture).graph
    )
    assert tf.bfloat16 not in {output.dtype for op in graph.get_operations() for output in op.outputs}


def test_a_saved_model_holds_the_weights(detr, found, tmp_path):
    inputs = {
        "image": keras.Input((None, None, 3), dtype="uint8", name="image"),
        "image_extent": keras.Input((2,), name="image_extent"),
        "image_size": keras.Input((2,), name="image_size"),
    }
    keras.Model(inputs, detr(**inputs)).save(tmp_path / "detr.keras")
    loaded = keras.saving.load_model(tmp_path / "detr.keras").get_layer(detr.name)
    (tmp_path / "detr.keras").unlink()
    assert not loaded.trainable_weights
    for name, value in run(loaded, COFFEE).items():
        np.testing.assert_allclose(value, found[name], atol=1e-4)


@pytest.mark.parametrize("write", [lambda path: path.write_text("<html>"), lambda path: save_file({}, path)])
def test_another_file_is_refused(tmp_path, write):
    write(tmp_path / "model.safetensors")
    with pytest.raises(InputError, match="damaged or is not the checkpoint"):
        Detr.pretrained(tmp_path)
