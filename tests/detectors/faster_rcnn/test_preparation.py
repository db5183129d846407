import logging
import signal
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from sgg_keras.detectors.faster_rcnn.examples import training_example
from sgg_keras.detectors.faster_rcnn.preparation import random_detector, trained_detector
from sgg_keras.detectors.faster_rcnn.settings import FasterRCNNSettings
from sgg_keras.errors import InputError
from sgg_keras.features.cache import cached_objects
from sgg_keras.features.store import FeatureStore
from sgg_keras.graphs.scene_graph import SceneGraph
from sgg_keras.pictures.frame import Frame
from sgg_keras.pictures.sizing import PictureFormat
from tests.support.tiny_detector import LABELS, tiny_config, tiny_scenes

pytest.importorskip("official")
training = pytest.importorskip("sgg_keras.detectors.faster_rcnn.training")

# Trains and caches, and is killed outright at the third save of the stage that it is told.
KILLED_RUN = """
import itertools, os, pathlib, signal, sys
import tensorflow as tf
from sgg_keras.features import store as feature_store
from sgg_keras.pictures import sizing as picture_format
from sgg_keras.detectors.faster_rcnn import preparation
from sgg_keras.detectors.faster_rcnn import training
from sgg_keras.features.cache import cached_objects
from tests.support.tiny_detector import LABELS, tiny_config, tiny_scenes

owner, name = (tf.train.CheckpointManager, "save") if sys.argv[2] == "training" else (os, "fsync")
calls, original = itertools.count(1), getattr(owner, name)
setattr(owner, name, lambda call: signal.raise_signal(signal.SIGKILL) if next(calls) == 3 else original(call))
training.SECONDS_BETWEEN_SAVES, picture_format.PictureFormat.batch_size = 0, 1
detector = preparation.trained_detector(tiny_config(), LABELS, tiny_scenes(40), pathlib.Path(sys.argv[1]), 0)
cached_objects(detector, tiny_scenes(40), given_boxes=True, mirrored=False)
"""


@pytest.mark.skipif(not hasattr(signal, "SIGKILL"), reason="needs SIGKILL")
def test_killed_training_and_killed_caching_resume(tmp_path, monkeypatch, caplog):
    def killed(stage):
        command = [sys.executable, "-c", KILLED_RUN, tmp_path / "run", stage]
        done = subprocess.run(command, cwd=Path(__file__).parents[3], capture_output=True, text=True)
        assert done.returncode == -signal.SIGKILL, done.stderr

    monkeypatch.setenv("SGG_KERAS_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(training, "logger", logging.getLogger("training"))
    scenes = tiny_scenes(40)
    killed("training")
    with caplog.at_level(logging.INFO, "training"):
        detector = trained_detector(tiny_config(), LABELS, scenes, tmp_path / "run", 0)
    assert "at step 2 of 5" in caplog.text
    assert sorted(path.name for path in (tmp_path / "run").iterdir()) == ["recipe.json", "weights.npz"]

    killed("caching")
    added, add = [], FeatureStore.add
    monkeypatch.setattr(
        FeatureStore, "add", lambda store, entries: (add(store, entries), added.extend(entries))
    )
    graphs = cached_objects(detector, scenes, given_boxes=True, mirrored=False)
    assert len(added) == 40 - 2 * 8
    for index in (0, 20, 39):
        inputs = detector.picture_format.prepare([scenes[index]])
        features = detector(**inputs, boxes=scenes[index].boxes[None])["features"][0]
        np.testing.assert_allclose(graphs[index].data["features"], features, rtol=2e-3, atol=1e-4)

    with pytest.raises(InputError, match="other values of: epochs"):
        trained_detector(tiny_config(epochs=2), LABELS, scenes, tmp_path / "run", 0)


def test_the_same_seed_gives_the_same_detector(tmp_path):
    config, scenes = tiny_config(scale_jitter=0.1), tiny_scenes(48)
    first, second = (trained_detector(config, LABELS, scenes, tmp_path / name, 0) for name in "ab")
    for one, other in zip(first.get_weights(), second.get_weights(), strict=True):
        np.testing.assert_array_equal(one, other)


def test_a_diverging_loss_stops_with_the_remedy(tmp_path):
    with pytest.raises(InputError, match=r"diverged.*Lower detector\.learning_rate"):
        trained_detector(tiny_config(learning_rate=1e6), LABELS, tiny_scenes(40), tmp_path, 0)
    assert not (tmp_path / "weights.npz").exists()


def test_colour_files_of_mixed_sizes_train_until_a_damaged_one_is_named(tmp_path, monkeypatch):
    scenes = []
    for index, (size, mode) in enumerate([((90, 40), "RGB"), ((30, 200), "L"), ((64, 64), "RGBA")]):
        Image.new(mode, size).save(tmp_path / f"{index}.png")
        boxes = np.array([[-4.0, 2, 20, 30], [300, 300, 310, 310]])[index % 2 :]
        scenes.append(SceneGraph(("bag",) * len(boxes), boxes, image=f"{index}.png", folder=tmp_path))
    monkeypatch.setattr(training, "SECONDS_BETWEEN_SAVES", 0)
    (tmp_path / "bad.png").write_bytes(b"no picture")
    scenes += [SceneGraph(), replace(scenes[0], image="bad.png")]
    # With this seed the damaged picture comes last.
    seed = next(s for s in range(99) if np.random.default_rng(s).permutation(4)[-1] == 3)
    with pytest.raises(InputError, match=r"bad\.png is not a picture"):
        trained_detector(tiny_config(grey=False, batch_size=1), LABELS, scenes, tmp_path / "run", seed)
    assert (tmp_path / "run/progress/ckpt-3.index").exists()


def test_examples_have_clipped_boxes_and_no_empty_or_unknown_ones():
    boxes = np.array([[-10.0, 10, 49, 79], [100, 0, 120, 20], [0, 0, 9, 9]])
    scene = SceneGraph(("cup", "cup", "yak"), boxes, frame=Frame(Image.new("RGB", (100, 50))))
    image, boxes, classes = training_example(scene, PictureFormat(64, 64, square=True), {"cup": 2})
    assert image.shape == (32, 64, 3) and classes.tolist() == [2]
    np.testing.assert_allclose(boxes, [[0.2, 0, 1, 0.5]])


@pytest.mark.parametrize(
    ("values", "message"),
    [({"picture_size": 100}, "multiple of"), ({"epochs": 0}, "stays untrained"), ({"epoch": 3}, "'epochs'")],
)
def test_settings_that_cannot_work_are_refused(values, message):
    with pytest.raises(InputError, match=message):
        FasterRCNNSettings.parse(values, "task.yaml")


def test_new_weights_in_the_same_place_are_another_detector(tmp_path):
    config = FasterRCNNSettings(checkpoint=str(tmp_path))
    (tmp_path / "ckpt-1.index").touch()
    before = config.identity()
    assert config.identity() == before
    (tmp_path / "ckpt-2.index").touch()
    assert config.identity() != before


def test_crops_teach_the_whole_detector_and_a_start_hands_on_its_classes(tmp_path):
    config = tiny_config(training_crop=32, last_stage=3, max_level=4, light_jitter=0.2)
    start = random_detector(config, ["yak", *LABELS[::-1]])
    biases = start.network.head._classifier.bias.assign(np.arange(len(LABELS) + 2, dtype="f4")).numpy()
    tuned = trained_detector(config, LABELS, tiny_scenes(16), tmp_path, 0, start)
    change = tuned.network.head._classifier.bias.numpy() - biases[[0, *range(len(LABELS) + 1, 1, -1)]]
    assert 0 < np.abs(change).max() < 0.1
    with pytest.raises(InputError, match="has other layers"):
        trained_detector(tiny_config(), LABELS, tiny_scenes(16), tmp_path / "other", 0, start)
