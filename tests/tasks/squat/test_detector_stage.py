import hashlib
from dataclasses import replace

import pytest

import sgg_keras as sgg
from sgg_keras.data.digests import graphs_digest
from sgg_keras.data.formats import write_graphs
from sgg_keras.detectors.faster_rcnn import preparation
from sgg_keras.errors import InputError
from tests.support.tiny_tasks import stacked_file, stacked_scenes

FASTER = {"detector": "faster_rcnn"}


def with_pictures(folder, scenes):
    for scene in scenes:
        (folder / scene.image).write_text(scene.image)
    write_graphs(folder / "data.jsonl", [replace(scene, folder=folder) for scene in scenes])
    return folder / "data.jsonl"


def test_a_detector_is_cached_by_pictures_boxes_and_labels_and_an_older_one_is_found(tmp_path, monkeypatch):
    monkeypatch.setenv("SGG_KERAS_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(preparation, "trained_detector", lambda *given, seed, start: given[-1])
    scenes = stacked_scenes(20)
    task = sgg.load_task("squat", with_pictures(tmp_path, scenes), FASTER)
    key = task.config.detector.identity() + graphs_digest(task.source.split("train"), pixels=True)
    earlier = tmp_path / "cache" / "detectors" / hashlib.sha256(key.encode()).hexdigest()[:32]
    earlier.mkdir(parents=True)
    (earlier / "weights.npz").write_text("trained")
    assert (task.learning_stage().detector / "weights.npz").read_text() == "trained"

    edited = next(scene for scene in scenes if scene.image == task.source.split("train")[0].image)
    edited.predicates = ("beside", *edited.predicates[1:])
    assert (
        sgg.load_task("squat", with_pictures(tmp_path, scenes), FASTER).learning_stage().detector
        == task.learning_stage().detector
    )
    edited.boxes[0, 0] += 1
    assert (
        sgg.load_task("squat", with_pictures(tmp_path, scenes), FASTER).learning_stage().detector
        != task.learning_stage().detector
    )


def test_detr_is_refused_for_labels_that_it_lacks(tmp_path):
    scenes = stacked_scenes(20)
    with pytest.raises(InputError, match=r"The detector has no label 'table',.*detector=faster_rcnn"):
        sgg.load_task("squat", with_pictures(tmp_path, scenes), {"detector": "detr"})
    for scene in scenes:
        scene.labels = tuple(label.replace("table", "dining table") for label in scene.labels)
    assert sgg.load_task("squat", with_pictures(tmp_path, scenes), {"detector": "detr"}).mode == "sgdet"


def test_detections_may_be_spelt_otherwise_but_not_named_otherwise(tmp_path):
    def task(rename):
        found = [replace(scene, labels=tuple(map(rename, scene.labels))) for scene in stacked_scenes(20)]
        write_graphs(tmp_path / "found.jsonl", found)
        data = stacked_file(tmp_path / "data.jsonl", 20)
        return sgg.load_task("squat", data, {"data.detections": tmp_path / "found.jsonl"})

    assert all(each.objects.labels == each.truth.labels for each in task(str.title).dataset("test").examples)
    with pytest.raises(InputError, match=r"found\.jsonl has no label 'cup', 'table'"):
        task("class {}".format).dataset("train")


@pytest.mark.parametrize(
    ("name", "overrides"),
    [
        ("squat_vg150", {}),
        ("squat_vg150_paper", {}),
        ("squat_open_images", {}),
        ("squat_open_images_paper", {}),
        ("squat", {"detector": "faster_rcnn"}),
        ("squat", {"mode": "sgdet"}),
    ],
)
def test_a_task_that_needs_its_detector_refuses_data_without_pictures(name, overrides, tmp_path):
    data = stacked_file(tmp_path / "data.jsonl", 20)
    with pytest.raises(InputError, match=rf"looked for in {tmp_path}, .*detector=none"):
        sgg.load_task(name, data, overrides)
    assert sgg.load_task(name, data, {"detector": "none"}).mode == "predcls"
