import json
import re
import zipfile

import pytest

import sgg_keras as sgg
from sgg_keras.data.synthetic.fashion_mnist import DEBIAN_FOLDER, load_items
from sgg_keras.data.synthetic.scenes import SceneRecipe, generate_scenes
from sgg_keras.inference.evaluation import evaluate
from sgg_keras.inference.loading import WEIGHTS


# Each floor is at most 0.3 under the figure for these 1,000 test canvases.
@pytest.mark.skipif(not DEBIAN_FOLDER.is_dir(), reason="needs Debian's dataset-fashion-mnist")
@pytest.mark.parametrize(
    ("name", "floors"),
    [
        ("spatial_two_objects", {"accuracy": 0.908, "held_out_accuracy": 0.968}),
        ("spatial_three_objects", {"accuracy": 0.984, "held_out_accuracy": 0.991}),
        ("spatial_multitask", {"accuracy": 0.889, "question_accuracy": 0.99}),
    ],
)
def test_shipped_canvas_models_keep_their_figures(name, floors):
    result = sgg.load_task(name, overrides={"data.recipe.counts.test": 1000}).evaluate(sgg.load(name).model)
    assert {figure: result[figure] for figure in floors if result[figure] < floors[figure]} == {}


def test_squat_scenes_keeps_its_figures_on_scenes_of_the_sample():
    pytest.importorskip("official")
    task = sgg.load_task("squat_scenes", "sample", {"data.recipe.test": 40, "detector": None})
    result = task.evaluate(sgg.load("squat_scenes").model)
    assert result["R@20"] > 0.785  # 79.4 on these 40 scenes.
    assert result["mR@20"] > 0.795  # 80.4.


@pytest.mark.parametrize("path", sorted(WEIGHTS.glob("*.keras")), ids=lambda path: path.stem)
def test_shipped_files_hold_no_layer_config_that_an_older_keras_could_reject(path):
    with zipfile.ZipFile(path) as archive:
        modules = re.findall(r'"module": "(\w+)', archive.read("config.json").decode())
    assert set(modules) == {"sgg_keras"}


def test_squat_vrd_beats_the_frequency_table(public_data):
    result = evaluate("squat_vrd", public_data / "vrd")
    assert result["images"] == 955
    assert result["balance_0"]["R@50"] > result["frequency"]["R@50"] + 0.05
    assert result["R@50"] > result["frequency"]["R@50"] + 0.03
    assert result["F@50"] > result["frequency"]["F@50"] + 0.1


def test_the_command_reads_a_single_picture_untraced_as_python_does_traced(cli, tmp_path):
    pytest.importorskip("official")
    (scene,) = generate_scenes(SceneRecipe(), load_items("sample"), "test", 1)
    scene.picture.save(path := tmp_path / "scene.png")
    told = json.loads(cli("predict", path, "--model", "squat_scenes", "--json").out)
    expected = sgg.load("squat_scenes").predict(path)
    assert tuple(each["label"] for each in told["objects"]) == expected.labels != ()
    assert sorted(each["predicate"] for each in told["relations"]) == sorted(expected.predicates)
