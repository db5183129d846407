from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from sgg_keras.data.formats import read_dataset
from sgg_keras.errors import InputError

LINES = "0 0.15 0.4 0.2 0.4\n1 0.5 0.75 1 0.5\n"
BOXES = [[10, 20, 50, 60], [0, 50, 200, 100]]


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        if text is None:
            Image.new("RGB", (200, 100)).save(folder / name)
        else:
            (folder / name).write_bytes(text.encode())
    return folder


def flat(folder, lines=LINES, **others):
    return write(folder, {"classes.txt": "café cup\ntable\n", "a.jpg": None, "a.txt": lines} | others)


def pair(images, labels, stem="a"):
    return {f"{images}/{stem}.jpg": None, f"{labels}/{stem}.txt": LINES}


LAYOUTS = {
    "Ultralytics, from another machine": (
        {"d.yaml": "path: /home/x/sets/d\ntrain: images/train\nval: images/val\ntest:\n"
                   "names: {0: café cup, 1: table}"}
        | pair("images/train", "labels/train")
        | pair("images/val", "labels/val", "b"),
        ("train", "validation"),
    ),
    "Roboflow": (
        {"data.yaml": "train: ../train/images\nval: ../valid/images\nnc: 2\nnames: ['café cup', 'table']"}
        | pair("train/images", "train/labels")
        | pair("valid/images", "valid/labels", "b"),
        ("train", "validation"),
    ),
    "lists, with train for val": (
        {"data.yaml": "train: t.txt\nval: t.txt\nnames: [café cup, table]", "t.txt": ".\\images\\a.jpg\n"}
        | pair("images", "labels"),
        ("all",),
    ),
    "Label Studio": ({"classes.txt": "café cup\ntable"} | pair("images", "labels"), ("all",)),
    "Darknet": ({"obj.names": "café cup\ntable"} | pair("obj_train_data", "obj_train_data"), ("all",)),
    "folders by split": (
        {"labels/classes.txt": "café cup\ntable"}
        | pair("images/train", "labels/train")
        | pair("images/test", "labels/test", "b"),
        ("train", "test"),
    ),
}  # fmt: skip


@pytest.mark.parametrize(("files", "splits"), LAYOUTS.values(), ids=LAYOUTS)
def test_each_tools_layout_gives_the_same_objects(files, splits, tmp_path):
    write(tmp_path, files)
    for path in (tmp_path, tmp_path / next(iter(files))):
        dataset = read_dataset(path)
        assert (dataset.format, dataset.split_names) == ("YOLO", splits)
        for graph in dataset.graphs():
            assert (graph.labels, graph.boxes.tolist()) == (("café cup", "table"), BOXES)
            assert graph.image_path.is_file() and not graph.labelled


@pytest.mark.parametrize(
    ("lines", "scores"),
    [
        ("\ufeff0\t0.15  0.4 0.2 0.4 \r\n\r\n1.0 5e-1 .75 1 0.5", [1, 1]),
        ("0 0.15 0.4 0.2 0.4 0.9\n1 0.5 0.75 1 0.5 0.3", [0.9, 0.3]),
        ("0 0.05 0.2 0.25 0.2 0.1 0.6\n1 0 0.5 1 0.5 1 1 0 1", [1, 1]),
    ],
    ids=["untidy", "confidences", "polygons"],
)
def test_other_forms_of_a_line(lines, scores, tmp_path):
    (graph,) = read_dataset(flat(tmp_path, lines)).graphs()
    assert (graph.boxes.tolist(), graph.object_scores.tolist()) == (BOXES, scores)


def test_keypoints_are_not_taken_for_a_polygon(tmp_path):
    description = {"data.yaml": "train: .\nkpt_shape: [2, 3]\nnames: [cup]"}
    flat(tmp_path, "0 0.15 0.4 0.2 0.4 0.9 0.9 2 0 0 0", **description)
    assert read_dataset(tmp_path).split("all")[0].boxes.tolist() == BOXES[:1]


def test_boxes_are_shares_of_the_upright_photo(tmp_path):
    exif = Image.Exif()
    exif[274] = 6
    Image.new("RGB", (100, 200)).save(flat(tmp_path) / "a.jpg", exif=exif)
    (graph,) = read_dataset(tmp_path).graphs()
    assert (graph.width, graph.boxes.tolist()) == (200, BOXES)


def test_a_picture_without_a_file_is_empty_and_what_is_not_read_is_named(tmp_path, caplog):
    graphs = read_dataset(flat(tmp_path, **{"b.png": None, "c.txt": LINES, "export.json": ""})).split("all")
    assert [len(graph.labels) for graph in graphs] == [2, 0]
    assert all(name in caplog.text for name in ("b.png", "c.txt", "export.json"))


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"a.txt": "2 0.5 0.5 0.1 0.1"}, r"a\.txt, line 1: class 2 has no name"),
        ({"a.txt": LINES + "0 30 40 40 40"}, "line 3: expected .* from 0 to 1"),
        ({"a.txt": "0 0,15 0,4 0,2 0,4"}, "with spaces between"),
        ({"a.txt": "0 0.5 0.5 nan 0.1"}, "from 0 to 1"),
        ({"a.txt": "0 0.5 0.5 0.1"}, "the width and the height"),
        ({"a.jpg": "no picture"}, r"a\.jpg"),
        ({"classes.txt": "cup\n\ntable"}, "class 1 is ''"),
        ({"data.yaml": "train: .\nnames: [yes, no]"}, "in quotes"),
        ({"data.yaml": "train: .\ntest: ../test/images\nnames: [a, b]"}, "test: .* is not in"),
    ],
)
def test_faults_are_named(files, message, tmp_path):
    with pytest.raises(InputError, match=message):
        list(read_dataset(flat(tmp_path, **files)).graphs())


WORDS = st.sampled_from(["0", "1", "0.5", "-0.05", "1e400", "nan", "-1", "x", "\x00", "\n", "\r\n", "٣"])
TEXT = st.lists(WORDS | st.text(st.characters(codec="utf-8"), max_size=2), max_size=12).map(" ".join)


@given(st.sampled_from(["a.txt", "classes.txt", "names", "train", "path", "kpt_shape"]), TEXT)
def test_any_text_gives_sound_graphs_or_a_message(tmp_path_factory, place, text):
    keys = {"names": "[a, b]", "train": ".", place: text}
    description = "".join(f"{key}: {value}\n" for key, value in keys.items())
    files = {place: text} if "." in place else {"data.yaml": description}
    with suppress(InputError):
        for graph in read_dataset(flat(tmp_path_factory.mktemp("yolo"), **files)).graphs():
            assert all(graph.labels) and (np.diff(graph.boxes.reshape(-1, 2, 2), axis=1) >= 0).all()
