from dataclasses import replace

import numpy as np
import pytest
import typer

from sgg_keras.data.batches.scenes import Example
from sgg_keras.data.formats import write_graphs
from sgg_keras.models.decoding import predicted_graphs
from sgg_keras.models.squat.settings import SquatSettings
from sgg_keras.tasks.photos import task as photos
from tests.support.datasets import graph

SIZE = {"width": 100, "height": 100}
PERSON, CUP, TABLE = ("person", [0, 0, 40, 99]), ("cup", [35, 40, 45, 55]), ("dining table", [30, 50, 99, 99])
DRINKING = graph([PERSON, CUP], [(0, "hold", 1)], **SIZE)


def test_vcoco_is_evidence_only_on_what_its_people_do():
    scene = graph(
        [PERSON, CUP, TABLE, ("person", [60, 0, 90, 60]), ("knife", [70, 60, 80, 70])], [(0, "hold", 1)]
    )
    assert np.argwhere(photos.of_actions(scene).judged & ~np.eye(5, dtype=bool)).tolist() == [
        [0, 1],
        [0, 4],
        [3, 1],
    ]


def test_vrd_is_no_evidence_that_a_cup_is_not_on_its_table():
    scene = graph([("person", [50, 30, 70, 80]), CUP, TABLE, ("cup", [5, 5, 15, 20])])
    assert np.argwhere(~photos.of_places(scene, ["dining table"]).judged).tolist() == [[1, 2]]


def test_validation_photos_stay_out_of_training(tmp_path, monkeypatch):
    write_graphs(
        tmp_path / "boxes-train.jsonl", [replace(DRINKING, image=f"COCO_train_{n}.jpg") for n in range(6)]
    )
    write_graphs(
        tmp_path / "photos-train.jsonl", [replace(DRINKING, image=f"photos/{n}.jpg") for n in range(4)]
    )
    monkeypatch.setattr(photos, "cached_objects", lambda detector, truths, **options: truths)
    vcoco = photos.VCoco.read(tmp_path, None)
    assert [photo.truth.image for photo in vcoco.validation] == ["photos/0.jpg", "photos/3.jpg"]
    assert [photo.truth.image for photo in vcoco.photos] == ["photos/1.jpg", "photos/2.jpg"]
    assert [photos.coco_id(scene) for scene in vcoco.scenes] == ["1.jpg", "2.jpg", "4.jpg", "5.jpg"]


def test_thresholds_cut_off_false_objects_and_false_relations(monkeypatch):
    found = graph([(*PERSON, 0.99), (*CUP, 0.75), ("knife", [70, 60, 80, 70], 0.65), (*TABLE, 0.99)], **SIZE)
    beliefs = {"cup": 0.35, "knife": 0.9, "dining table": 0.25}

    def graphs(head, scenes, threshold):
        (scene,) = scenes
        rows = [(0, "hold", index, beliefs[label]) for index, label in enumerate(scene.labels) if index]
        return [graph(list(zip(scene.labels, scene.boxes, strict=True)), rows)]

    monkeypatch.setattr(photos, "predicted_graphs", graphs)
    chosen = photos.calibration(None, [Example(DRINKING, found)], {"hold"})
    assert (chosen.seen_threshold, chosen.relation_threshold) == (0.7, 0.3)


def test_the_head_learns_from_both_datasets(monkeypatch):
    monkeypatch.setattr(photos, "SETTINGS", SquatSettings(width=32, layers=0))
    vrd = [graph([CUP, ("desk", TABLE[1])], [(0, "on the top of", 1)], **SIZE)] * 150
    photo = Example(DRINKING, DRINKING)
    head = photos.photos_head(vrd, photos.VCoco([DRINKING] * 150, [photo], [photo]), epochs=3)
    (told,) = predicted_graphs(head, [graph([PERSON, CUP, TABLE], **SIZE)], threshold=0.5)
    assert {("person", "hold", "cup"), ("cup", "on", "dining table")} <= set(told.triplets())
    assert all(subject != "dining table" for subject, _, _ in told.triplets())


def test_an_existing_file_is_not_overwritten(tmp_path):
    (tmp_path / "photos.keras").write_text("mine")
    with pytest.raises(typer.BadParameter, match="does not exist yet"):
        photos.main(tmp_path, tmp_path, tmp_path / "photos.keras")
