from pathlib import Path

import pytest
from PIL import Image

import sgg_keras as sgg
from sgg_keras.inference.photos import FOLDER_VARIABLE, HEAD, load_photos
from sgg_keras.models.decoding import predicted_graphs
from tests.support.datasets import graph

COFFEE = Path(__file__).parents[1] / "support" / "coffee.jpg"


@pytest.fixture(scope="module")
def predictor():
    return sgg.load("photos")


def related(predictor, *objects):
    return predicted_graphs(predictor.model.head, [graph(objects, width=640, height=480)])[0].triplets()


def test_a_photo_becomes_a_graph(predictor):
    told = predictor.predict(COFFEE)
    assert told.labels == ("cup", "spoon", "dining table")
    assert set(told.triplets()) == {("cup", "on", "dining table"), ("spoon", "on", "dining table")}


@pytest.mark.parametrize(
    ("thing", "status", "value"),
    [("cup", "answered", "on"), ("phone", "not_seen", None), ("radio", "unknown_word", None)],
)
def test_it_answers_and_does_not_invent(predictor, thing, status, value):
    answer = predictor.ask(COFFEE, f"Where did I leave my {thing}?")
    assert (answer.status, answer.value) == (status, value)


def test_a_blank_picture_gives_an_empty_graph(predictor):
    assert predictor.predict(Image.new("RGB", (300, 200), "grey")).labels == ()


def test_things_far_apart_are_not_related(predictor):
    assert related(predictor, ("person", [10, 60, 130, 460]), ("horse", [480, 100, 600, 200])) == []
    riding = related(predictor, ("person", [270, 60, 370, 300]), ("horse", [180, 160, 480, 440]))
    assert riding == [("person", "ride", "horse")]


def test_an_unknown_label_falls_back_on_its_box(predictor):
    told = related(predictor, ("radio", [250, 200, 350, 290]), ("dining table", [60, 240, 600, 470]))
    assert told == [("radio", "on", "dining table")]


def test_the_head_is_small():
    assert HEAD.stat().st_size <= 1_800_000


def test_a_folder_without_the_detector_names_the_variable(tmp_path, monkeypatch):
    monkeypatch.setenv(FOLDER_VARIABLE, str(tmp_path))
    with pytest.raises(sgg.InputError, match=rf"has no model\.safetensors.*{FOLDER_VARIABLE}"):
        load_photos()
