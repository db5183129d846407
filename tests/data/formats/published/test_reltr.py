import json

import pytest

from sgg_keras.data.formats import read_dataset
from sgg_keras.errors import InputError
from tests.support.datasets import write_json, write_reltr


def write(folder, **relations):
    file = write_reltr(folder)
    write_json(folder / "rel.json", {"rel_categories": ["on", "under"]} | relations)
    return file


def test_each_split_has_its_own_relations_and_zero_can_be_a_predicate(tmp_path):
    file = write(tmp_path, train={90: [[0, 1, 0]]}, val={90: [[1, 0, 1]], 40: []})
    (tmp_path / "val.json").write_bytes(file.read_bytes())
    for path in (tmp_path, tmp_path / "rel.json"):
        assert [(g.rows(), g.labelled) for g in read_dataset(path).split("train")] == [
            ([(0, "on", 1)], True),
            ([], False),
        ]
    graphs = read_dataset(tmp_path / "val.json").for_testing()
    assert [(g.rows(), g.labelled) for g in graphs] == [([(1, "under", 0)], True), ([], True)]


def test_crowds_have_no_position(tmp_path):
    file = write(tmp_path, train={90: [[0, 1, 0]]})
    content = json.loads(file.read_text("utf-8"))
    content["annotations"].insert(0, content["annotations"][0] | {"id": 1, "iscrowd": 1})
    assert read_dataset(write_json(file, content)).split("train")[0].rows() == [(1, "on", 2)]


@pytest.mark.parametrize(
    ("relations", "message"),
    [
        ({"train": {90: [[90, 89, 0]]}}, r"image 90: \[90, 89, 0\] should be two positions"),
        ({"train": {90: [[0, -1, 0]]}}, "should be two positions"),
        ({"train": {90: [[0, 1, 2]]}}, "one of the 2 `rel_categories`"),
        ({"train": {5: []}}, "'5' is not the id of an image"),
        ({"train": {90: [[0, 1, "on"]]}}, r"image 90: \[0\]\[2\]"),
        ({"test": {}}, "no relations for train.json"),
    ],
)
def test_faults(relations, message, tmp_path):
    with pytest.raises(InputError, match=f"rel.json.*{message}"):
        read_dataset(write(tmp_path, **relations)).split("train")
