import json
from xml.etree import ElementTree

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from sgg_keras.data.formats import read_dataset
from sgg_keras.data.formats.tools.pre_annotations import write_pre_annotations
from sgg_keras.errors import InputError
from tests.support.datasets import graph, write_json


@pytest.fixture(scope="module")
def photo(tmp_path_factory):
    path = tmp_path_factory.mktemp("shots") / "my cup & é#1.jpg"
    Image.new("RGB", (200, 100)).save(path)
    return path


def accepted(folder, export):
    """What Label Studio exports once every prediction is submitted as it is."""
    tasks = json.loads((folder / "tasks.json").read_text())
    return write_json(export, [{"data": task["data"], "annotations": task["predictions"]} for task in tasks])


NAMES = st.sampled_from(["cup", "<b>&\"x'", "$x_1$", "杯子"])
CORNERS = st.tuples(st.integers(0, 99), st.integers(0, 49), st.integers(100, 199), st.integers(50, 99))
ROWS = st.sets(st.tuples(st.integers(0, 2), NAMES, st.integers(0, 2)), min_size=1, max_size=6)


@given(st.lists(st.tuples(NAMES, CORNERS), min_size=3, max_size=3), ROWS)
def test_any_graph_comes_back_wherever_the_export_is_saved(photo, tmp_path_factory, objects, rows):
    folder, sent = tmp_path_factory.mktemp("out"), graph(objects, sorted(rows), image=str(photo))
    write_pre_annotations(folder, [sent], predicates=["under"])
    (back,) = read_dataset(accepted(folder, folder / "downloads" / "export.json")).graphs()
    assert (back.labels, set(back.rows()), back.image_path) == (sent.labels, rows, photo)
    np.testing.assert_allclose(back.boxes, sent.boxes, atol=1e-4)
    config = ElementTree.parse(folder / "config.xml")
    assert {tag.get("value") for tag in config.iter("Label")} == set(sent.labels)
    assert {tag.get("value") for tag in config.iter("Relation")} == {*sent.predicates, "under"}


def test_from_a_yolo_folder_to_tasks_and_nothing_is_overwritten(tmp_path, cli):
    (tmp_path / "set/images").mkdir(parents=True)
    Image.new("RGB", (200, 100)).save(tmp_path / "set/images/a b.jpg")
    (tmp_path / "set/images/a b.txt").write_text("0 0.1 0.5 0.1 0.1\n1 0.8 0.5 0.1 0.1")
    (tmp_path / "set/classes.txt").write_text("cup\nradio")
    command = "predict", tmp_path / "set", "--model", "geometry", "--label-studio", tmp_path / "out"
    assert f"DOCUMENT_ROOT={tmp_path / 'set'} " in cli(*command).err
    (task,) = json.loads((tmp_path / "out/tasks.json").read_text())
    assert task["data"]["image"] == "/data/local-files/?d=images/a%20b.jpg"
    (back,) = read_dataset(accepted(tmp_path / "out", tmp_path / "export.json")).graphs()
    assert ("cup", "left of", "radio") in back.triplets()
    assert "tasks.json exists" in cli(*command).err
    assert "holds pre-annotations" in cli("inspect", tmp_path / "out/tasks.json").err


def test_what_label_studio_could_not_show_is_refused(photo, tmp_path):
    with pytest.raises(InputError, match="XML cannot hold"):
        write_pre_annotations(tmp_path, [graph([("cup\x1b", (0, 0, 9, 9))], image=str(photo))])
    with pytest.raises(InputError, match=r"gone\.jpg has none"):
        write_pre_annotations(tmp_path, [graph([("cup", (0, 0, 9, 9))], image="gone.jpg")])
    assert not list(tmp_path.iterdir())
