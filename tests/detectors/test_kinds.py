import hashlib
import json
from dataclasses import replace
from typing import Literal

import keras
import pytest
import yaml
from keras import ops
from PIL import Image

import sgg_keras as sgg
from sgg_keras.data.formats import write_graphs
from sgg_keras.detectors.detector import Detector, DetectorSettings
from sgg_keras.detectors.detr.settings import DetrSettings
from sgg_keras.detectors.faster_rcnn.settings import FasterRCNNSettings
from sgg_keras.detectors.kinds import KINDS
from sgg_keras.errors import InputError
from sgg_keras.pictures.sizing import PictureFormat
from sgg_keras.settings import read_yaml, shipped
from sgg_keras.tasks.config import override, parse_config
from sgg_keras.training import run_folder
from tests.support.tiny_tasks import SQUAT, stacked_scenes

DETR_AS_0_2_0_STORED_IT = yaml.safe_load("""
{picture_size: 320, grey: false, depth: 18, width: 1.0, min_level: 3, max_level: 5, pyramid_width: 64,
anchor_size: 5.0, aspect_ratios: [0.5, 1.0, 2.0], proposal_convolutions: 1, crop_size: 7,
head_convolutions: 0, head_layers: 2, head_width: 256, norm_epsilon: 0.0001, proposals: 128,
max_objects: 20, score_threshold: 0.05, max_overlap: 0.5, kind: detr, backbone: timm/resnet18.a1_in1k,
checkpoint: null, checkpoint_labels: [], freeze_backbone: true, epochs: 12, batch_size: 4,
learning_rate: 0.002, sampled_boxes: 64, foreground_share: 0.25, class_loss_weight: 1.0, mirror: true,
scale_jitter: 0.25}
""")


def detector_of(task, overrides):
    values = read_yaml(shipped("configs")[task])
    override(values, overrides)
    return parse_config(values, task).detector


@pytest.fixture
def data(tmp_path):
    scenes = [replace(scene, folder=tmp_path) for scene in stacked_scenes(20)]
    for index, scene in enumerate(scenes):
        scene.labels = tuple(label.replace("table", "dining table") for label in scene.labels)
        Image.new("RGB", (scene.width, scene.height), (10 * index, 0, 0)).save(scene.image_path)
    write_graphs(tmp_path / "data.jsonl", scenes)
    return tmp_path / "data.jsonl"


@pytest.mark.parametrize("task", ["squat", "squat_scenes", "squat_vrd"])
@pytest.mark.parametrize("key", ["detector", "detector.kind"])
def test_another_kind_leaves_the_tasks_own_keys_behind(task, key):
    assert detector_of(task, {key: "detr"}) == DetrSettings()


def test_the_same_kind_keeps_them():
    assert detector_of("squat_scenes", {"detector.kind": "faster_rcnn"}).picture_size == 160


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ({"detector": {"kind": "detr", "epochs": 3}}, "detector: unknown key 'epochs'"),
        ({"detector.epochs": 3, "detector.kind": "detr"}, "detector: unknown key 'epochs'"),
        ({"detector": "detr", "detector.epochs": 3}, "detector: unknown key 'epochs'"),
        ({"detector": "deter"}, "detector: unknown kind 'deter'. Did you mean 'detr'"),
        ({"detector.epochs": -1}, r"detector\.epochs: .* received -1"),
    ],
)
def test_each_kind_refuses_what_is_not_its_own(overrides, message):
    with pytest.raises(InputError, match=message):
        detector_of("squat_scenes", overrides)


def test_trained_detectors_keep_the_key_that_0_2_0_gave_them():
    digest = hashlib.sha256(FasterRCNNSettings(backbone=None).identity().encode()).hexdigest()
    assert digest == "71cf42e66f2bd5db01f2306c395879caf37f2ad08e30b50559dadb05f56e9d3e"


def test_a_run_over_detr_from_0_2_0_is_still_the_same_run(data, tmp_path):
    task, run = sgg.load_task("squat", data, {"detector": "detr"}), tmp_path / "run"
    with run_folder.claimed(run, task, "train"):
        (run / "history.csv").touch()
    record = json.loads((run / "run.json").read_text())
    record["settings"]["detector"] = DETR_AS_0_2_0_STORED_IT
    (run / "run.json").write_text(json.dumps(record))
    (run / "config.yaml").write_text(yaml.safe_dump(record["settings"]))

    again = sgg.load_task(run / "config.yaml")
    with run_folder.claimed(run, again, "train"):
        assert again.config.detector == DetrSettings()
    other = sgg.load_task("squat", data)
    with pytest.raises(InputError, match="holds a different run"), run_folder.claimed(run, other, "train"):
        pass


def test_a_key_of_faster_rcnn_asks_for_it():
    assert detector_of("squat", {"detector.picture_size": 640}) == FasterRCNNSettings(picture_size=640)
    assert detector_of("squat", {"detector.max_objects": 9}).kind == "auto"


def test_a_run_of_squat_from_0_2_0_goes_on_with_the_defaults_that_it_had(data, tmp_path):
    detector, run = DETR_AS_0_2_0_STORED_IT | {"kind": "faster_rcnn"}, tmp_path / "run"
    earlier = sgg.load_task("squat", data, {"detector": detector, "training.min_attention_images": 1000})
    with run_folder.claimed(run, earlier, "train"):
        (run / "history.csv").touch()
    record = json.loads((run / "run.json").read_text()) | {"format_version": 2}
    del record["settings"]["start"], record["settings"]["training"]["choose_attention"]
    (run / "run.json").write_text(json.dumps(record))

    again = run_folder.as_recorded(run, sgg.load_task("squat", data))
    with run_folder.claimed(run, again, "train"):
        assert again.config.detector.identity() == FasterRCNNSettings().identity()
    other = run_folder.as_recorded(run, sgg.load_task("squat", data, {"detector.epochs": 3}))
    with pytest.raises(InputError, match="epochs was 12"), run_folder.claimed(run, other, "train"):
        pass


@keras.saving.register_keras_serializable("tests")
class Halves(Detector):
    """Takes the upper half of every picture for a cup, and the lower half for a table."""

    labels, feature_width, max_objects = ("cup", "dining table"), 4, 2
    picture_format = PictureFormat(32, 32, square=True)

    def call(self, image, image_extent, image_size, boxes=None, precision="float32"):
        size = ops.tile(image_size, (1, 2))[:, None]
        if boxes is None:
            boxes = (size - 1) * ops.array([[0, 0, 1, 0.5], [0, 0.5, 1, 1]])
        places = boxes / size
        probs = ops.one_hot(ops.cast(places[..., 1] > 0.4, "int32"), 2)
        mask = ops.ones_like(boxes[..., 0], "bool")
        return {"boxes": boxes, "object_probs": probs, "object_mask": mask, "features": places}


class HalvesSettings(DetectorSettings):
    kind: Literal["halves"] = "halves"

    def fixed_labels(self):
        return Halves.labels

    def prepare(self, labels, train):
        return Halves()


@pytest.fixture
def halves(monkeypatch, tmp_path):
    monkeypatch.setenv("SGG_KERAS_CACHE", str(tmp_path / "cache"))
    monkeypatch.setitem(KINDS, "halves", HalvesSettings)
    return SQUAT | {"detector": "halves", "model.layers": 0}


def test_a_new_detector_takes_one_module_and_one_line(data, halves, tmp_path):
    metrics = sgg.train(sgg.load_task("squat", data, halves), tmp_path / "run")
    assert (metrics["mode"], list(metrics["other_modes"])) == ("sgdet", ["sgcls", "predcls"])
    assert isinstance(sgg.load(tmp_path / "run").model.detector, Halves)


def test_only_the_model_and_its_batches_need_the_detector_and_it_is_made_once(data, halves, monkeypatch):
    made = []
    monkeypatch.setattr(HalvesSettings, "prepare", lambda *_: made.append(Halves()) or made[-1])
    task = sgg.load_task("squat", data, halves)
    task.as_trained(task.config)
    task.fingerprints()
    for holder in (task, task.source):
        for name in dir(holder):
            if not name.startswith("_"):
                getattr(holder, name)
    assert not made

    trial = task.learning_stage().with_overrides({"model.width": 8})
    assert "image" not in trial.dataset("test")[0][0]
    assert "image" in task.with_overrides({"training.epochs": 5}).dataset("test")[0][0]
    assert made == [trial.detector]
