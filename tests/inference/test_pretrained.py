import re
import zipfile

import pytest

import sgg_keras as sgg
from sgg_keras.inference.evaluation import evaluate
from sgg_keras.inference.loading import WEIGHTS


@pytest.mark.parametrize(
    ("name", "figure", "least"),
    [
        ("spatial_two_objects", "accuracy", 0.8),
        ("spatial_three_objects", "accuracy", 0.96),
        ("spatial_multitask", "question_accuracy", 0.96),
        ("squat_scenes", "R@20", 0.6),
    ],
)
def test_shipped_models_work_on_the_sample_of_test_items(name, figure, least):
    if name == "squat_scenes":
        pytest.importorskip("official")
    count = {"data.recipe.test": 40} if name == "squat_scenes" else {"data.recipe.counts.test": 1000}
    task = sgg.load_task(name, "sample", count | ({"detector": None} if name == "squat_scenes" else {}))
    assert task.evaluate(sgg.load(name).model)[figure] > least


@pytest.mark.parametrize("path", sorted(WEIGHTS.glob("*.keras")), ids=lambda path: path.stem)
def test_shipped_files_hold_no_layer_config_that_an_older_keras_could_reject(path):
    with zipfile.ZipFile(path) as archive:
        modules = re.findall(r'"module": "(\w+)', archive.read("config.json").decode())
    assert set(modules) == {"sgg_keras"}


def test_squat_vrd_beats_the_frequency_table(public_data):
    result = evaluate("squat_vrd", public_data / "vrd")
    assert result["images"] == 955
    assert result["balance_0"]["R@50"] > result["frequency"]["R@50"] + 0.05
    assert result["F@50"] > result["frequency"]["F@50"] + 0.1
