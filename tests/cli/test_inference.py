import json

import pytest
from PIL import Image

from tests.support.datasets import LINES, write_lines
from tests.support.predicting import small_cnn, small_squat

BOXES = {
    "width": 100,
    "height": 100,
    "objects": [
        {"label": "[red]cup\x1b", "box": [0, 0, 9, 9], "id": "c7"},
        {"label": "radio", "box": [50, 0, 59, 9]},
    ],
}


@pytest.fixture(scope="module")
def cnn(tmp_path_factory):
    path = tmp_path_factory.mktemp("run") / "model.keras"
    small_cnn().save(path)
    return path


def test_a_folder_gives_a_line_per_picture_in_order(cli, cnn, tmp_path):
    for name in ("c.png", "a.JPG", "a.png"):
        Image.new("L", (56, 56)).save(tmp_path / name)
    (tmp_path / "b.jpg").write_text("no picture")
    original = (tmp_path / "a.png").read_bytes()
    outcome = cli("predict", tmp_path, "--model", cnn, "--json", "--draw", tmp_path)
    lines = [json.loads(line) for line in outcome.out.splitlines()]
    assert [line["image"] for line in lines] == [
        str(tmp_path / n) for n in ("a.JPG", "a.png", "b.jpg", "c.png")
    ]
    assert ["error" in line for line in lines] == [False, False, True, False]
    assert outcome.status == 2
    assert "b.jpg" in outcome.err
    assert (tmp_path / "a.png").read_bytes() == original
    assert sorted(path.name for path in tmp_path.glob("*-*")) == ["a-2.png", "a-3.png", "c-2.png"]


def test_a_canvas_of_the_wrong_size_is_refused(cli, cnn, tmp_path):
    Image.new("L", (64, 48)).save(tmp_path / "wide.png")
    for arguments in (["predict", tmp_path / "wide.png"], ["ask", tmp_path / "wide.png", "What do you see?"]):
        outcome = cli(*arguments, "--model", cnn, "--json")
        assert (outcome.status, outcome.out) == (2, "")
        assert "wide.png" in outcome.err
        assert "56×56" in outcome.err


def test_boxes_keep_their_ids_and_labels_stay_text(cli, tmp_path):
    path = write_lines(tmp_path / "boxes.jsonl", [BOXES])
    line = json.loads(cli("predict", path, "--model", "geometry", "--json", "--top", 1).out)
    assert line["objects"][0]["id"] == "c7"
    assert line["relations"] == [{"subject": 0, "predicate": "left of", "object": 1, "score": 1.0}]
    assert r"[red]cup\x1b - left of - radio" in cli("predict", path, "--model", "geometry").out


def test_lines_before_a_broken_one_are_done(cli, tmp_path):
    path = write_lines(tmp_path / "boxes.jsonl", [*LINES, {"objects": 3}])
    outcome = cli("predict", path, "--model", "geometry")
    assert (outcome.status, "b.jpg" in outcome.out, "line 3" in outcome.err) == (2, True, True)


def test_edges_are_drawn_on_request(cli, tmp_path):
    small_squat().save(tmp_path / "squat.keras")
    path = write_lines(tmp_path / "boxes.jsonl", LINES[:1])
    outcome = cli("predict", path, "--model", tmp_path / "squat.keras", "--draw", tmp_path / "out", "--edges")
    assert (outcome.status, "'café cup'" in outcome.err) == (0, True)
    assert sorted(path.name for path in (tmp_path / "out").iterdir()) == ["a-edges.png", "a.png"]


def test_ask(cli, tmp_path):
    path = write_lines(tmp_path / "boxes.jsonl", [BOXES])
    answer = json.loads(cli("ask", path, "Where did I leave my radio?", "--model", "geometry", "--json").out)
    assert (answer["status"], answer["value"]) == ("answered", "right of")
    assert answer["matches"][0]["subject_box"] == [50, 0, 59, 9]
    declined = cli("ask", path, "Where is the dog?", "--model", "geometry")
    assert (declined.status, declined.out) == (0, "I do not see a dog.\n")
    puzzled = cli("ask", path, "Colourless green ideas sleep furiously", "--model", "geometry")
    assert (puzzled.status, "try a question like" in puzzled.out) == (2, True)


@pytest.mark.parametrize(("name", "message"), [("missing.jpg", "does not exist"), (".", "no pictures")])
def test_nothing_to_predict_is_an_error(cli, tmp_path, name, message):
    outcome = cli("predict", tmp_path / name, "--model", "geometry")
    assert (outcome.status, message in outcome.err) == (2, True)
