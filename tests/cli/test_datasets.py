import json
import ntpath
import os
import subprocess
import sys

import pytest
from PIL import Image

from sgg_keras.data.formats import read_graphs
from tests.support.datasets import LINES, write_json, write_lines, write_photo, write_vrd


@pytest.fixture
def truth(tmp_path):
    return write_lines(
        tmp_path / "data/truth.jsonl", [line | {"image": f"photos/{line['image']}"} for line in LINES]
    )


def scores(cli, *arguments):
    outcome = cli("score", *arguments, "--json")
    assert outcome.status == 0, outcome.err
    return json.loads(outcome.out)


def test_score_matches_the_squat_authors_scorer(cli, public_data):
    metrics, vrd = public_data / "metrics", public_data / "vrd"
    files = metrics / "truth.jsonl", metrics / "predictions.jsonl"
    result = scores(cli, *files, "--seen", vrd, "--predicates", vrd / "predicates.json")
    expected = json.loads((metrics / "expected.json").read_text())
    assert {key: result[key] for key in expected} == pytest.approx(expected, abs=1e-6)


def test_score_options(cli, truth, tmp_path):
    (tmp_path / "names.txt").write_bytes("on\r\nunder \r\n\r\nnear\r\nin".encode("utf-8-sig"))
    names = write_json(tmp_path / "names.json", ["__background__", "on", "under", "near", "in"])
    assert scores(cli, truth, truth)["mR@20"] == 1
    assert scores(cli, truth, truth, "--predicates", names)["mR@20"] == 0.5
    assert scores(cli, truth, truth, "--predicates", tmp_path / "names.txt")["mR@20"] == 0.5
    assert scores(cli, truth, truth, "--k", 1, "--k", 3)["R@1"] == 0.75


def test_seen_is_the_training_part_alone(cli, truth, tmp_path):
    write_lines(tmp_path / "seen/train.jsonl", LINES[:1])
    write_lines(tmp_path / "seen/test.jsonl", LINES[1:])
    assert scores(cli, truth, truth, "--seen", tmp_path / "seen")["zR@20"] == 1


def test_the_table_names_unit_and_protocol_and_keeps_markup_as_text(cli, tmp_path):
    relations = [{"subject": 0, "predicate": "[bold]on", "object": 1}]
    file = write_lines(tmp_path / "a.jsonl", [LINES[0] | {"relations": relations}])
    out = cli("score", file, file, "--per-predicate").out
    assert all(words in out for words in ("percent", "IoU >= 0.5", "graph constraint", "100.0", "[bold]on"))


@pytest.mark.parametrize(
    "name", ["photos/a.jpg", "../data/photos/a.jpg", "a.jpg", "/mnt/photos/a.jpg", "photos\\a.jpg"]
)
def test_images_pair_wherever_the_files_lie(name, cli, truth, tmp_path):
    predictions = write_lines(
        tmp_path / "out/p.jsonl", [LINES[0] | {"image": name}, LINES[1] | {"image": "x/b.jpg"}]
    )
    outcome = cli("score", truth, predictions, "--json")
    assert json.loads(outcome.out)["R@20"] == 0.5
    assert "1 images have no prediction and score zero, such as photos/b.jpg" in outcome.err
    assert "1 predictions are for no image in the truth, such as x/b.jpg" in outcome.err


def test_a_namesake_of_the_true_picture_does_not_pair(cli, truth, tmp_path):
    (truth.parent / "photos").mkdir()
    (truth.parent / "photos/a.jpg").write_text("one")
    (tmp_path / "a.jpg").write_text("another")
    assert scores(cli, truth, write_lines(tmp_path / "p.jsonl"))["R@20"] == 0.5


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        ([LINES[0], LINES[0]], "a.jpg is predicted twice"),
        ([LINES[0] | {"image": "c.jpg"}], "No image in"),
        ([LINES[0] | {"image": None}], "has no `image`"),
        ([LINES[0] | {"width": 20, "height": 10}], "another size"),
        ([{"image": "a.jpg", "objects": [{"label": "table", "box": [0, 0.5, 0.9, 0.9]}]}], "normalised"),
    ],
)
def test_score_refuses_what_would_silently_score_wrong(lines, message, cli, truth, tmp_path):
    outcome = cli("score", truth, write_lines(tmp_path / "p.jsonl", lines))
    assert (outcome.status, outcome.out) == (2, "")
    assert message in outcome.err
    assert "p.jsonl" in outcome.err


def test_convert_overwrites_only_when_asked(cli, tmp_path):
    write_vrd(tmp_path / "vrd")
    out = tmp_path / "out.jsonl"
    out.write_text("mine")
    assert (cli("convert", tmp_path / "vrd", out).status, out.read_text()) == (2, "mine")
    outcome = cli("convert", tmp_path / "vrd", out, "--split", "train", "--overwrite", "--json")
    assert json.loads(outcome.out)["relations"] == 3
    assert scores(cli, tmp_path / "vrd", out)["R@20"] == 1


@pytest.mark.parametrize(
    ("data", "out"),
    [
        ("data/train.jsonl", "data/train.jsonl"),
        ("data/train.jsonl", "link.jsonl"),
        ("link.jsonl", "data/../data/train.jsonl"),
        ("data", "data/train.jsonl"),
        ("data", "link.jsonl"),
        ("data", "data/dev.jsonl"),
    ],
)
def test_convert_never_replaces_or_joins_its_source(data, out, cli, tmp_path):
    file = write_lines(tmp_path / "data/train.jsonl", [line | {"mine": 1} for line in LINES])
    (tmp_path / "link.jsonl").symlink_to(file)
    before = file.read_bytes()
    outcome = cli("convert", tmp_path / data, tmp_path / out, "--overwrite")
    assert (outcome.status, file.read_bytes(), list(file.parent.iterdir())) == (2, before, [file])
    assert "Choose another" in outcome.err


def test_convert_writes_beside_its_source_under_another_name(cli, tmp_path):
    write_lines(tmp_path / "train.jsonl")
    assert [cli("convert", tmp_path, tmp_path / "copy.jsonl", "--overwrite").status for _ in "12"] == [0, 0]


def test_convert_to_another_drive_keeps_the_pictures(cli, tmp_path, monkeypatch):
    source = write_lines(tmp_path / "data/mine.jsonl")
    write_photo(tmp_path / "data/a.jpg")
    with monkeypatch.context() as patch:
        patch.setattr(os.path, "relpath", lambda *_: ntpath.relpath("C:/data/a.jpg", "D:/"))
        assert cli("convert", source, tmp_path / "out.jsonl").status == 0
    assert next(read_graphs(tmp_path / "out.jsonl")).image_path.samefile(tmp_path / "data/a.jpg")


def test_inspect_counts_and_finds_faults(cli, tmp_path):
    odd = {
        "objects": [{"label": "Table", "box": [0, 0, 210, 50]}, {"label": "table", "box": [5, 5, 9, 9]}],
        "relations": [{"subject": 0, "predicate": name, "object": 0} for name in ("on", "on", "near")],
    }
    write_lines(tmp_path / "train.jsonl")
    write_lines(tmp_path / "test.jsonl", [LINES[0] | odd])
    splits = json.loads(cli("inspect", tmp_path, "--json").out)["splits"]
    assert splits["train"]["predicates"] == {"on": 2, "under": 1}
    assert {name: found["count"] for name, found in splits["test"]["findings"].items()} == {
        "images_without_picture": 1,
        "images_in_an_earlier_split": 1,
        "boxes_outside_the_picture": 1,
        "duplicate_relations": 1,
        "relations_of_an_object_to_itself": 3,
        "pairs_with_several_predicates": 1,
        "labels_not_in_train": 1,
        "predicates_not_in_train": 1,
        "names_that_differ_only_in_case": 1,
    }
    assert "Table, table" in cli("inspect", tmp_path).out


def test_inspect_knows_a_renamed_copy_in_a_later_split(cli, tmp_path):
    lines = [
        {"image": f"{n}.jpg", "objects": [{"label": "cup", "box": [n, 0, 50, y]} for y in (20, 40)]}
        for n in range(20)
    ]
    write_lines(tmp_path / "train.jsonl", lines)
    write_lines(tmp_path / "test.jsonl", [lines[3] | {"image": "copy.jpg"}])
    findings = json.loads(cli("inspect", tmp_path, "--json").out)["splits"]["test"]["findings"]
    assert findings["images_in_an_earlier_split"] == {"count": 1, "example": "copy.jpg"}


def test_inspect_names_damaged_and_turned_pictures_and_draws_the_rest(cli, tmp_path):
    (tmp_path / "a.jpg").write_text("damaged")
    Image.new("RGB", (100, 200)).save(tmp_path / "b.jpg")
    outcome = cli("inspect", write_lines(tmp_path / "data.jsonl"), "--json", "--draw", tmp_path / "samples")
    assert json.loads(outcome.out)["splits"]["all"]["findings"] == {
        "unreadable_pictures": {"count": 1, "example": "a.jpg"},
        "pictures_of_another_shape": {"count": 1, "example": "b.jpg"},
    }
    assert len(list((tmp_path / "samples").iterdir())) == 1


def test_inspect_draws_samples_and_keeps_earlier_ones(cli, tmp_path):
    file = write_lines(tmp_path / "data.jsonl")
    Image.new("RGB", (200, 100), (255, 0, 255)).save(tmp_path / "a.jpg", "PNG")
    assert cli("inspect", file, "--draw", tmp_path / "samples").status == 0
    with Image.open(tmp_path / "samples/all-1.png") as sample:
        assert (255, 0, 255) in {colour for _, colour in sample.convert("RGB").getcolors(10**6)}
    assert "--overwrite" in cli("inspect", file, "--draw", tmp_path / "samples").err


@pytest.mark.parametrize("command", ["score", "convert"])
def test_no_deep_learning_framework_is_imported(command, truth, tmp_path):
    second = truth if command == "score" else tmp_path / "out.jsonl"
    arguments = [sys.executable, "-X", "importtime", "-m", "sgg_keras", command, truth, second]
    log = subprocess.run(arguments, capture_output=True, text=True, check=True).stderr
    imported = {line.rpartition("|")[2].strip() for line in log.splitlines()}
    assert "numpy" in imported
    assert not imported & {"keras", "tensorflow", "matplotlib"}
