import json

import pytest

from sgg_keras.data.formats import read_dataset
from sgg_keras.errors import InputError
from tests.support.datasets import studio_region, studio_relation, write_coco, write_json, write_photo

CUP, TABLE = studio_region("c", "cup", [20, 10, 60, 30]), studio_region("t", "table", [0, 50, 190, 90])
ON = studio_relation("c", "on", "t")


def task(*result, image="a.jpg", **fields):
    return {"id": 7, "data": {"image": image}, "annotations": [{"result": result, **fields}]}


def read(folder, *tasks):
    return read_dataset(write_json(folder / "project.json", tasks)).split("all")


@pytest.mark.parametrize(
    ("direction", "pairs"), [("right", [[0, 1]]), ("left", [[1, 0]]), ("bi", [[0, 1], [1, 0]])]
)
def test_direction(direction, pairs, tmp_path):
    (graph,) = read(tmp_path, task(ON | {"direction": direction}, CUP, TABLE))
    assert graph.pairs.tolist() == pairs


def shaped(kind, **value):
    return CUP | {"type": f"{kind}labels", "value": value | {f"{kind}labels": ["cup"]}}


@pytest.mark.parametrize(
    ("region", "box"),
    [
        (studio_region("c", "cup", [50, 10, 90, 30], rotation=90), [30, 10, 50, 50]),
        (studio_region("c", "cup", [50, 10, 90, 30], rotation=30), [40, 10, 84.64, 47.32]),
        (CUP | {"image_rotation": 90}, [20, 10, 60, 30]),
        (shaped("polygon", points=[[10, 10], [30, 20], [20, 40]]), [20, 10, 60, 40]),
        (shaped("ellipse", x=50, y=50, radiusX=10, radiusY=5, rotation=90), [95, 30, 105, 70]),
    ],
)
def test_a_region_becomes_the_box_around_it(region, box, tmp_path):
    (graph,) = read(tmp_path, task(region))
    assert graph.boxes.round(2).tolist() == [box]
    assert not graph.labelled


def test_the_parts_of_a_region_are_one_object(tmp_path):
    parts = [
        CUP | {"type": kind, "value": CUP["value"] | value}
        for kind, value in [
            ("rectangle", {}),
            ("labels", {"labels": ["mug"]}),
            ("choices", {"choices": ["red"]}),
        ]
    ]
    (graph,) = read(tmp_path, task(*parts, TABLE, ON | {"labels": ["on", "near"]}))
    assert graph.triplets() == [("mug", "on", "table"), ("mug", "near", "table")]


def test_cancelled_and_open_tasks_are_not_empty_pictures(tmp_path, notes):
    untouched = task() | {"annotations": [], "predictions": [{"result": [CUP]}]}
    graphs = read(
        tmp_path, task(CUP, was_cancelled=True), untouched, task(CUP, TABLE, ON), task(image="b.jpg")
    )
    assert [(graph.image, len(graph.labels)) for graph in graphs] == [("a.jpg", 2), ("b.jpg", 0)]
    assert "left out 2 tasks that were cancelled" in notes.text


@pytest.mark.parametrize(
    ("first", "second", "label"),
    [
        ({}, {}, "table"),
        ({}, {"was_cancelled": True}, "cup"),
        ({"ground_truth": True}, {"updated_at": "2025"}, "cup"),
        ({"updated_at": "2025-02"}, {"updated_at": "2025-01"}, "cup"),
    ],
)
def test_one_annotation_of_a_task_counts(first, second, label, tmp_path):
    annotations = [{"result": [CUP]} | first, {"result": [TABLE]} | second]
    assert read(tmp_path, task() | {"annotations": annotations})[0].labels == (label,)


def test_what_has_no_label_or_box_is_left_out_with_a_note(tmp_path, notes):
    point = shaped("keypoint", x=5, y=5) | {"id": "p"}
    bare = studio_region("b", "", [1, 1, 9, 9], rectanglelabels=[])
    (graph,) = read(tmp_path, task(point, bare, CUP, TABLE, ON, ON | {"labels": []}, ON | {"to_id": "p"}))
    assert graph.rows() == [(0, "on", 1)]
    assert notes.text.count("left out 1 ") == 4


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        (task(CUP, TABLE, ON | {"labels": []}), "no relation has a label"),
        (task(CUP | {"type": None}), r"result\[0\]: type"),
        (task(CUP, ON), "task 7: a relation names the region 't'"),
        (task(CUP, TABLE, ON | {"direction": "up"}), r"task 7: result\[2\]: direction"),
        (task(CUP, TABLE | {"item_index": 1}), "several pictures"),
        (task(studio_region("c", "", [1, 1, 9, 9], rectanglelabels=["cup", "mug"])), "Keep one"),
        (task(CUP) | {"data": {"left": "a.jpg", "right": "b.jpg"}}, "unclear which"),
        (task(CUP, was_cancelled=True), "no task"),
        ({"image": "a.jpg", "annotation_id": 1, "label": [{"original_width": 9}]}, "JSON-MIN"),
    ],
)
def test_faults(entry, message, tmp_path):
    with pytest.raises(InputError, match=f"project.json.*{message}"):
        read(tmp_path, entry)


@pytest.mark.parametrize(
    ("name", "place"),
    [
        ("/data/upload/3/0a1b2c3d-a.jpg", "images/0a1b2c3d-a.jpg"),
        ("/data/upload/3/0a1b2c3d-a.jpg", "upload/3/0a1b2c3d-a.jpg"),
        ("/data/upload/3/0a1b2c3d-my_caf%C3%A9.jpg", "my café.jpg"),
        ("/data/local-files/?d=home/shots/day%201/a.jpg", "day 1/a.jpg"),
        ("http://localhost:8080/data/local-files/?d=shots%5Ca.jpg", "images/a.jpg"),
        ("https://example.com/shots/a.jpg?signature=x/y", "a.jpg"),
        ("..\\..\\label-studio\\media\\upload\\3\\a.jpg", "images/a.jpg"),
        ("images/3/a.jpg", "images/a.jpg"),
    ],
)
def test_pictures_are_found_from_both_exports(name, place, tmp_path):
    write_photo(tmp_path / place)
    assert read(tmp_path, task(CUP, image=name))[0].image_path.samefile(tmp_path / place)
    content = json.loads(write_coco(tmp_path / "other").read_text("utf-8"))
    content["images"][0]["file_name"] = name
    graph = read_dataset(write_json(tmp_path / "result.json", content)).split("all")[0]
    assert graph.image_path.samefile(tmp_path / place)


def test_two_pictures_never_share_one_file(tmp_path, notes):
    write_photo(tmp_path / "images/a.jpg")
    graphs = read(tmp_path, *(task(CUP, image=f"/data/local-files/?d={day}/a.jpg") for day in "12"))
    assert not any(graph.image_path.exists() for graph in graphs)
    assert "several names lead to one file" in notes.text
