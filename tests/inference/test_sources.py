import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import ExifTags, Image

import sgg_keras as sgg
from sgg_keras.inference import sources
from tests.support.datasets import LINES, write_json, write_lines

COCO = {
    "images": [{"id": n, "file_name": f"{n}.jpg", "width": 90, "height": 40} for n in (1, 2)],
    "categories": [{"id": 1, "name": "cup"}, {"id": 2, "name": "radio"}],
    "annotations": [
        {"id": 2 * n + kind, "image_id": n, "category_id": kind, "bbox": [30 * kind, 5, 20, 20]}
        for n in (1, 2)
        for kind in (1, 2)
    ],
}


def test_a_dataset_is_predicted_from_its_file_or_its_folder(cli, tmp_path):
    file = write_json(tmp_path / "_annotations.coco.json", COCO)
    for name in ("1.jpg", "2.jpg"):
        Image.new("RGB", (90, 40)).save(tmp_path / name)
    for path in (file, tmp_path):
        outcome = cli("predict", path, "--model", "geometry")
        assert (outcome.status, outcome.out.count("cup - left of - radio")) == (0, 2), outcome.err
        assert [graph.image for graph in sgg.load("geometry").predict(path)] == ["1.jpg", "2.jpg"]


def test_every_split_is_predicted(tmp_path):
    write_lines(tmp_path / "train.jsonl", LINES[:1])
    write_lines(tmp_path / "test.jsonl", LINES[1:])
    assert [graph.image for graph in sgg.load("geometry").predict(tmp_path)] == ["a.jpg", "b.jpg"]


def test_lines_of_boxes_on_turned_photos_are_read_as_a_dataset_is(tmp_path):
    exif, lines = Image.Exif(), []
    exif[ExifTags.Base.Orientation] = 6
    # Only the second box tells that they were drawn on the stored pixels.
    for name, box in (("a.jpg", [0, 0, 19, 9]), ("b.jpg", [60, 0, 89, 9])):
        Image.new("RGB", (90, 40)).save(tmp_path / name, exif=exif)
        lines.append({"image": name, "objects": [{"label": "cup", "box": box}]})
    graphs = sgg.load("geometry").predict(write_lines(tmp_path / "boxes.jsonl", lines))
    np.testing.assert_allclose([g.boxes[0] for g in graphs], [[30, 0, 39, 19], [30, 60, 39, 89]], atol=1)


def test_a_folder_reads_or_names_every_picture(tmp_path, caplog):
    picture = Image.new("RGB", (64, 96))
    picture.save(tmp_path / "a.MPO", save_all=True, append_images=[picture])
    for name in ("b.heic", "c.heif"):
        shutil.copy(Path(__file__).parents[1] / "pictures/turned.heic", tmp_path / name)
    for name in ("download", "d.jpg_large", ".hidden.jpg"):
        picture.save(tmp_path / name, "JPEG")
    for name in ("e.CR3", "f.svg", "notes.txt", "._a.MPO"):
        (tmp_path / name).write_text("BMW")
    (tmp_path / "holiday").mkdir()
    found = list(sources.scenes(sources.listed([tmp_path]), None))
    assert [(Path(each.image).stem, each.width, each.height) for each in found] == [
        (n, 64, 96) for n in "abc"
    ]
    assert ": .hidden.jpg, d.jpg_large, download, e.CR3, f.svg. " in caplog.text
    assert "subfolders: holiday" in caplog.text


@pytest.mark.parametrize(
    ("image", "name"),
    [("x/a\x1b]0;b\x07\u202e\n?.jpg", "a]0;b.png"), ("\x1b.jpg", "1.png"), ("杯" * 84, "杯" * 66 + ".png")],
)
def test_drawings_get_plain_names(cli, tmp_path, image, name):
    (path := tmp_path / "boxes.jsonl").write_text(json.dumps(LINES[0] | {"image": image}))
    assert cli("predict", path, "--model", "geometry", "--draw", tmp_path / "out").status == 0
    assert [path.name for path in (tmp_path / "out").iterdir()] == [name]
