import json
import subprocess
import sys
from dataclasses import replace
from itertools import combinations

import keras
import numpy as np
import pytest
from PIL import Image

from sgg_keras.detectors.faster_rcnn.preparation import trained_detector
from sgg_keras.errors import InputError
from sgg_keras.graphs.boxes import iou
from sgg_keras.pictures.frame import Frame
from tests.support.tiny_detector import LABELS, build_detector, tiny_config, tiny_scenes

pytest.importorskip("official")
tf = pytest.importorskip("tensorflow")


@pytest.fixture(scope="module")
def detector(tmp_path_factory):
    return trained_detector(tiny_config(), LABELS, tiny_scenes(1400), tmp_path_factory.mktemp("run"), 0)


@pytest.fixture(scope="module")
def scenes():
    return tiny_scenes(30, "validation")


@pytest.fixture(scope="module")
def model(detector):
    shapes = {"image": ((None, None, 1), "uint8"), "image_extent": ((2,), None), "image_size": ((2,), None)}
    inputs = {name: keras.Input(shape, dtype=dtype, name=name) for name, (shape, dtype) in shapes.items()}
    return keras.Model(inputs, detector(**inputs))


def run(detector, scenes, **given):
    outputs = detector(**detector.picture_format.prepare(scenes), **given)
    return {key: np.asarray(value) for key, value in outputs.items()}


def test_it_finds_and_names_unseen_items_once_each_best_first(detector, scenes):
    outputs, found, named = run(detector, scenes), [], []
    for scene, boxes, probs, mask in zip(
        scenes, outputs["boxes"], outputs["object_probs"], outputs["object_mask"], strict=True
    ):
        assert (np.diff(probs.max(axis=1)) <= 0).all() and not probs[~mask].any()
        assert all(iou(*pair) <= 0.501 for pair in combinations(boxes[mask].tolist(), 2))
        for box, label in zip(scene.boxes.tolist(), scene.labels, strict=True):
            overlaps = [iou(box, other) for other in boxes.tolist()]
            found.append(max(overlaps) > 0.5)
            named.append(LABELS[probs[np.argmax(overlaps)].argmax()] == label)
    # So short a training varies from run to run. Chance would name one in ten.
    assert np.mean(found) > 0.8 and np.mean(named) > 0.3


def test_boxes_are_in_pixels_of_the_original_picture(detector, scenes):
    small = replace(scenes[0], frame=Frame(scenes[0].picture.crop((0, 0, 64, 48))), height=48)
    outputs = run(detector, [small, replace(small, width=640, height=480)])
    first, second = (boxes[outputs["object_mask"][0]] for boxes in outputs["boxes"])
    assert len(first) and first[:, 3].max() <= 47
    np.testing.assert_allclose(second, first * 10 + np.array([0, 0, 9, 9]), atol=1e-2)


def test_a_box_is_described_alike_whether_found_or_given(detector, scenes):
    found = run(detector, scenes[:4])
    given = run(detector, scenes[:4], boxes=found["boxes"])
    assert given["object_mask"].all()
    for key in ("features", "object_probs"):
        np.testing.assert_allclose(
            given[key][found["object_mask"]], found[key][found["object_mask"]], atol=1e-3
        )


@pytest.mark.parametrize("boxes", [[], [[-50, -50, 900, 900], [5, 5, 5, 5], [200, 200, 300, 300]] * 9])
def test_any_number_of_any_boxes_may_be_given(detector, scenes, boxes):
    outputs = run(detector, scenes[:1], boxes=np.array(boxes, "float32").reshape(1, -1, 4))
    assert outputs["features"].shape == (1, len(boxes), detector.feature_width)
    assert np.isfinite(outputs["features"]).all() and np.isfinite(outputs["object_probs"]).all()


def test_a_blank_picture_has_no_objects(detector, scenes):
    assert not run(detector, [replace(scenes[0], frame=Frame(Image.new("RGB", (64, 64))))])[
        "object_mask"
    ].any()


def test_class_probabilities_are_those_of_model_gardens_own_call():
    config = tiny_config(grey=False, head_convolutions=1, head_layers=2, min_level=2)
    detector = build_detector(config, LABELS)
    network, boxes = detector.network, np.array([[[4, 8, 35, 47]]], "float32")
    inputs = detector.picture_format.prepare(tiny_scenes(1))
    from official.vision.ops.preprocess_ops import normalize_image

    pyramid = network.model.decoder(network.model.backbone(normalize_image(inputs["image"])))
    logits, _ = network.head(network.model.roi_aligner(pyramid, tf.constant([[[8.0, 4, 48, 36]]])))
    probs = detector(**inputs, boxes=boxes)["object_probs"]
    np.testing.assert_allclose(probs, tf.nn.softmax(logits)[..., 1:], rtol=1e-6)


def test_fitting_a_head_leaves_the_detector_as_it_is(detector, model, scenes):
    headed = keras.Model(model.input, keras.layers.Dense(1)(model.output["features"]))
    headed.compile("sgd", "mse")
    before = [variable.numpy() for variable in detector.network.variables]
    headed.train_on_batch(detector.picture_format.prepare(scenes[:4]), np.ones((4, detector.max_objects, 1)))
    assert len(headed.trainable_weights) == 2
    assert all(np.array_equal(old, new) for old, new in zip(before, detector.network.variables, strict=True))


def test_a_new_process_loads_the_same_detector_and_only_then_imports_model_garden(
    detector, model, scenes, tmp_path
):
    model.save(tmp_path / "model.keras")
    inputs = detector.picture_format.prepare(scenes[:2])
    np.savez(tmp_path / "inputs.npz", **inputs)
    script = """
import json, sys, keras, numpy, sgg_keras.detectors.faster_rcnn.preparation
assert "official" not in sys.modules
outputs = keras.saving.load_model("model.keras").predict_on_batch(dict(numpy.load("inputs.npz")))
print(json.dumps({key: value.tolist() for key, value in outputs.items()}))
"""
    done = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True, check=True)
    assert json.loads(done.stdout) == {
        key: rows.tolist() for key, rows in model.predict_on_batch(inputs).items()
    }


def test_it_exports_with_stock_operations(detector, model, scenes, tmp_path):
    from tensorflow.core.protobuf.saved_model_pb2 import SavedModel

    model.export(tmp_path, verbose=False)
    inputs = detector.picture_format.prepare(scenes[:3])
    loaded = tf.saved_model.load(tmp_path)
    served = loaded.serve(inputs)
    np.testing.assert_allclose(served["features"], model.predict_on_batch(inputs)["features"], atol=1e-4)
    graph = SavedModel.FromString((tmp_path / "saved_model.pb").read_bytes()).meta_graphs[0]
    operations = [operation.name for operation in graph.meta_info_def.stripped_op_list.op]
    assert "Conv2D" in operations and not [name for name in operations if "PyFunc" in name or "Xla" in name]


def test_without_model_garden_the_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "official", None)
    with pytest.raises(InputError, match=r"\[detector\]"):
        build_detector(tiny_config(), LABELS)
