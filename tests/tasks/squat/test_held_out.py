"""No figure is reported as held out unless it is."""

import json
import shutil
import zipfile
from dataclasses import replace

import pytest
import yaml

import sgg_keras as sgg
from sgg_keras.data.formats import write_graphs
from sgg_keras.errors import InputError
from sgg_keras.inference.evaluation import evaluate
from sgg_keras.models.storage import read_model
from sgg_keras.training import run_folder
from sgg_keras.training.fitting import fit
from tests.support.tiny_tasks import SQUAT, stacked_file, stacked_scenes

TINY = SQUAT | {"training.min_attention_images": 1000, "training.batch_size": 32}


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    folder = tmp_path_factory.mktemp("held_out")
    task = sgg.load_task("squat", stacked_file(folder / "data.jsonl", 40), TINY)
    return folder / "run", task, sgg.train(task, folder / "run")


@pytest.fixture
def run(trained, tmp_path):
    """A copy whose data is `tmp_path / "data.jsonl"`."""
    run, data = shutil.copytree(trained[0], tmp_path / "run"), stacked_file(tmp_path / "data.jsonl", 40)
    for file in (run / "config.yaml", run / "run.json"):
        file.write_text(file.read_text().replace(trained[1].config.data.path, str(data)))
    return run


def disguised():
    """The same images under other names, in another order and with their objects reversed."""
    return [
        replace(
            scene,
            image=f"new/{number}.png",
            labels=scene.labels[::-1],
            boxes=scene.boxes[::-1],
            pairs=len(scene.labels) - 1 - scene.pairs,
        )
        for number, scene in enumerate(stacked_scenes(40)[::-1])
    ]


def relations(result):
    return result["images"], {name: row["relations"] for name, row in result["per_predicate"].items()}


def as_from_0_2_0(run):
    record = json.loads((run / "run.json").read_text())
    del record["settings"]["data"]["pictures"]
    record["settings"]["model"]["message_passing"] = "selected"
    (run / "run.json").write_text(json.dumps(record | {"format_version": 2, "written_by": "0.2.0"}))
    if (run / "model.keras").exists():
        model = read_model(run)
        model.exposure = None
        model.save(run / "model.keras")


def test_a_model_file_alone_leaves_out_what_it_has_seen(trained, tmp_path):
    model, data = shutil.copy(trained[0] / "model.keras", tmp_path / "mine.keras"), tmp_path / "moved.jsonl"
    write_graphs(data, disguised() + stacked_scenes(3, seed=7))
    result = evaluate(model, data)
    assert (result["split"], result["held_out"], result["images"], result["left_out"]) == (
        "test",
        True,
        7,
        36,
    )
    assert ".jpg" not in zipfile.ZipFile(model).read("config.json").decode()

    write_graphs(data, trained[1].source.split("train"))
    with pytest.raises(InputError, match="trained or validated on every one"):
        evaluate(model, data)


def test_a_run_keeps_its_test_images_or_refuses(trained, run, tmp_path):
    write_graphs(tmp_path / "data.jsonl", disguised() + stacked_scenes(30, seed=7))
    assert relations(evaluate(run)) == relations(trained[2])

    gone = trained[1].source.split("test")[0].image
    write_graphs(tmp_path / "data.jsonl", [scene for scene in stacked_scenes(40) if scene.image != gone])
    with pytest.raises(InputError, match="test images cannot all be found again"):
        evaluate(run)


def test_figures_on_training_and_validation_images_say_so(trained, cli):
    assert "on train, NOT HELD OUT" in cli("evaluate", trained[0], "--split", "train").out
    result = evaluate(trained[0] / "model.keras", trained[1].config.data.path, split="dev")
    assert (result["split"], result["held_out"], result["images"]) == ("validation", False, 4)


def test_a_task_leaves_out_what_its_model_was_fitted_on(trained, tmp_path):
    write_graphs(tmp_path / "train.jsonl", stacked_scenes(8, seed=3))
    write_graphs(tmp_path / "test.jsonl", disguised()[:20] + stacked_scenes(2, seed=4))
    other, model = sgg.load_task("squat", tmp_path, TINY), read_model(trained[0])
    used = {scene.image for name in ("train", "validation") for scene in trained[1].source.split(name)}
    assert other.evaluate(model)["left_out"] == sum(s.image in used for s in stacked_scenes(40)[20:]) > 10

    model.compile(optimizer="sgd")
    model.fit(other.dataset("test"), epochs=0, verbose=0)
    with pytest.raises(InputError, match="on every one"):
        other.evaluate(model)


def test_an_older_run_is_known_by_its_fingerprints_and_an_older_model_is_not(trained, run, tmp_path, cli):
    as_from_0_2_0(run)
    write_graphs(tmp_path / "moved.jsonl", disguised())
    assert relations(evaluate(run, tmp_path / "moved.jsonl")) == relations(trained[2])

    alone = shutil.copy(run / "model.keras", tmp_path / "alone.keras")
    assert (
        "on all, NOT KNOWN TO BE HELD OUT" in cli("evaluate", alone, "--data", tmp_path / "moved.jsonl").out
    )
    write_graphs(tmp_path / "data.jsonl", disguised())
    with pytest.raises(InputError, match="has changed since"):
        evaluate(run)


def test_an_older_stopped_run_resumes_on_its_parts_and_is_tested_on_new_images(tmp_path, monkeypatch):
    data, run = tmp_path / "data", tmp_path / "run"
    write_graphs(data / "train.jsonl", stacked_scenes(40))
    write_graphs(data / "dev.jsonl", stacked_scenes(5, seed=1))
    write_graphs(data / "test.jsonl", disguised()[:10] + stacked_scenes(3, seed=2))
    task = sgg.load_task("squat", data, TINY)
    earlier = task.as_before_format_3()
    with run_folder.claimed(run, earlier, "train"):
        _, history = fit(earlier, run)
    as_from_0_2_0(run)
    metrics = sgg.train(task, run)
    assert (metrics["history"], metrics["images"], metrics["left_out"]) == (history, 3, 10)

    del metrics["held_out"]
    run_folder.write_json(run / "metrics.json", metrics)
    assert sgg.train(task, run)["held_out"] is False


def test_the_config_and_the_result_say_that_attention_was_left_out(trained, run, cli):
    saved = yaml.safe_load((run / "config.yaml").read_text()), json.loads(read_model(run).task_config)
    assert [each["model"]["message_passing"] for each in saved] == ["none", "none"]
    assert trained[2]["message_passing"] == "none"
    assert "without attention" in cli("train", run / "config.yaml", "--out", run).out


@pytest.mark.parametrize("name", ["metrics.json", "run.json", "config.yaml", "model.keras"])
@pytest.mark.parametrize("content", [b"", b"[]", b"\xff\x00", b'{"format_version": 2, "data": 1}'])
def test_a_damaged_file_of_a_run_is_named(trained, run, name, content):
    (run / name).write_bytes(content)
    with pytest.raises(InputError, match=name):
        sgg.train(trained[1], run) if name.endswith(".json") else evaluate(run)


def test_the_shipped_vrd_model_knows_its_training_images(public_data):
    with pytest.raises(InputError, match="trained or validated on every one"):
        evaluate("squat_vrd", public_data / "vrd" / "annotations_train.json")


def test_another_recipes_held_out_pair_is_not_reported_as_held_out(tmp_path):
    recipe = sgg.load_task("spatial_two_objects", "sample").config.data.recipe.model_dump(mode="json")
    recipe |= {"held_out": [{"subject": "coat", "object": "sandal"}]}
    (tmp_path / "other.yaml").write_text(yaml.safe_dump(recipe | {"counts": recipe["counts"] | {"test": 20}}))
    result = evaluate("spatial_two_objects", tmp_path / "other.yaml")
    assert ("accuracy" in result, "held_out_accuracy" in result) == (True, False)
