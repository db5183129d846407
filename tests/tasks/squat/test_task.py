import json
import tracemalloc
import zipfile
from dataclasses import replace

import numpy as np
import pytest

import sgg_keras as sgg
from sgg_keras.data.batches.scenes import Example, SceneBatches
from sgg_keras.data.formats import write_graphs
from sgg_keras.errors import InputError
from sgg_keras.models.scoring import predictions, score
from sgg_keras.models.storage import read_model
from tests.support import tiny_detector
from tests.support.tiny_tasks import SQUAT, as_options, stacked_file, stacked_scene, stacked_scenes

SMALL = SQUAT | {"model.layers": 1}


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("squat")
    overrides = SMALL | {"training.epochs": 8, "training.learning_rate": 0.01, "training.validate_every": 4}
    task = sgg.load_task("squat", stacked_file(folder / "data.jsonl", 200), overrides)
    return folder, task, sgg.train(task, folder / "run")


def test_own_boxes_beat_the_frequency_table_where_geometry_decides(run):
    _, task, metrics = run
    assert (task.config.detector, metrics["mode"]) == (None, "predcls")
    assert metrics["frequency"]["pairs_given_accuracy"] < 0.75
    assert metrics["balance_0"]["pairs_given_accuracy"] > 0.85


def test_evaluate_predict_and_score_agree_from_the_model_file_alone(run, cli, tmp_path):
    model, other = run[0] / "run" / "model.keras", stacked_file(tmp_path / "other.jsonl", 12, seed=5)
    evaluated = json.loads(cli("evaluate", model, "--data", other, "--json").out)
    (tmp_path / "found.jsonl").write_text(cli("predict", other, "--model", model, "--top", 100, "--json").out)
    scored = json.loads(cli("score", other, tmp_path / "found.jsonl", "--json").out)
    assert (evaluated["images"], evaluated["R@20"]) == (12, pytest.approx(scored["R@20"]))
    assert str(run[0]) not in zipfile.ZipFile(model).read("config.json").decode()


def test_tables_name_the_mode_the_balance_and_the_baseline(run, cli):
    table = cli("evaluate", run[0] / "run", "--balance", 0.5).out
    assert all(words in table for words in ("PredCls", "percent", "balance 0.5", "balance 0 ", "frequency"))
    assert "needs the pictures and a detector" in cli("evaluate", run[0] / "run", "--mode", "sgdet").err


def test_names_that_training_lacked_are_scored_with_a_note(run, cli, tmp_path):
    scenes = stacked_scenes(4, seed=9)
    scenes[0].labels, scenes[1].predicates = (
        ("yak", *scenes[0].labels[1:]),
        ("inside",) * len(scenes[1].predicates),
    )
    write_graphs(tmp_path / "new.jsonl", scenes)
    outcome = cli("evaluate", run[0] / "run", "--data", tmp_path / "new.jsonl", "--json")
    assert json.loads(outcome.out)["per_predicate"]["inside"]["R@50"] == 0
    assert "'yak'" in outcome.err


def test_ordinary_oddities_train_and_are_mentioned_once(cli, tmp_path):
    scenes = stacked_scenes(20)
    for scene in scenes:
        scene.boxes[0, 0] = -3
        scene.pairs = np.vstack([scene.pairs, scene.pairs[:1], [[1, 1]]])
        scene.predicates += (scene.predicates[0], "above")
        scene.relation_scores = np.ones(len(scene.pairs))
    write_graphs(tmp_path / "odd.jsonl", scenes)
    options = as_options(SQUAT | {"model.layers": 0})
    outcome = cli("train", "squat", "--data", tmp_path / "odd.jsonl", "--out", tmp_path / "run", *options)
    note = (
        "clips 16 boxes to their pictures and leaves out 16 relations of an object to itself and 16 repeated"
    )
    assert (outcome.status, outcome.err.count(note)) == (0, 1)


def test_scoring_keeps_no_pairs_in_memory(run):
    model, random = read_model(run[0] / "run"), np.random.default_rng(0)
    scenes = [stacked_scene(24, random) for _ in range(32)]
    form = run[1].source.batch_form(model.frequency_table, 0, batch_size=4)

    def peak(count):
        batches = SceneBatches([Example(scene, scene) for scene in scenes[:count]], form)
        tracemalloc.start()
        score(model, batches)
        most = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return most

    score(model, SceneBatches([Example(scenes[0], scenes[0])], form))
    # Less than one float for each further pair.
    assert peak(32) - peak(8) < 8 * 24 * 24 * 23


def test_changed_data_is_refused_by_name(run, tmp_path):
    folder, task, _ = run
    changed = task.with_overrides({"data.path": stacked_file(tmp_path / "data.jsonl", 201)})
    with pytest.raises(InputError, match="the train images have changed"):
        sgg.train(changed, folder / "run")


def test_plain_fit_over_mixed_sizes_logs_validation_recall(run):
    task = run[1].with_overrides({"model.layers": 0, "data.sampling.threshold": 0.9})
    history = task.build_model().fit(
        task.dataset("train"), validation_data=task.dataset("validation"), epochs=2, verbose=0
    )
    assert history.history["loss"][1] < history.history["loss"][0]
    assert history.history["val_R@50"][-1] > 0.3


def test_attention_is_left_out_for_few_images(run):
    few, enough = (run[1].with_overrides({"training.min_attention_images": least}) for least in (1000, 100))
    assert ["kept_edges" in task.build_model().output for task in (few, enough)] == [False, True]


def test_sgdet_from_the_users_detections_and_features(tmp_path, cli):
    random, found = np.random.default_rng(0), []
    for index, scene in enumerate(stacked_scenes(60)):
        boxes = np.vstack([scene.boxes + 0.5, [[0, 0, 3, 3]]]) * 2
        np.save(tmp_path / f"{index}.npy", random.normal(size=(len(boxes), 5)))
        found.append(
            sgg.SceneGraph(
                (*scene.labels, "cup"),
                boxes,
                np.full(len(boxes), 0.9),
                image=scene.image,
                width=400,
                height=200,
                features=f"{index}.npy",
            )
        )
    write_graphs(tmp_path / "found.jsonl", found)
    data, options = stacked_file(tmp_path / "data.jsonl", 60), as_options(SMALL | {"model.layers": 0})
    outcome = cli(
        "train",
        "squat",
        "--data",
        data,
        "--detections",
        tmp_path / "found.jsonl",
        "--out",
        tmp_path / "run",
        "--json",
        *options,
    )
    metrics = json.loads(outcome.out)
    assert (metrics["mode"], read_model(tmp_path / "run").feature_width) == ("sgdet", 5)
    assert metrics["AP50"] > 0.7
    assert metrics["ngR@100"] > 0.9

    write_graphs(tmp_path / "few.jsonl", found[:5])
    assert "has no line for" in cli("evaluate", tmp_path / "run", "--detections", tmp_path / "few.jsonl").err


def test_some_pictures_missing_is_an_error(tmp_path):
    scenes = [replace(scene, folder=tmp_path) for scene in stacked_scenes(20)]
    for scene in scenes[:10]:
        scene.image_path.touch()
    write_graphs(tmp_path / "data.jsonl", scenes)
    with pytest.raises(InputError, match=r"training pictures are missing.*detector=none"):
        sgg.load_task("squat", tmp_path / "data.jsonl")


def test_from_pixels_to_graph_in_all_three_modes(tmp_path):
    pytest.importorskip("official")
    recipe = tiny_detector.RECIPE.model_dump() | {"train": 64, "validation": 8, "test": 8}
    detector = tiny_detector.SETTINGS | {"score_threshold": 0.0}
    task = sgg.load_task("squat_scenes", "sample", SMALL | {"data.recipe": recipe, "detector": detector})
    metrics = sgg.train(task, tmp_path)
    assert (metrics["mode"], list(metrics["other_modes"])) == ("sgdet", ["sgcls", "predcls"])
    assert metrics["other_modes"]["predcls"]["ngR@100"] == 1

    # Straight from the pictures, the stored model gives what its head gives from the cache.
    model, pictures, cached = (
        read_model(tmp_path),
        task.dataset("test"),
        task.learning_stage().dataset("test"),
    )
    direct = {truth.image: graph for truth, graph in predictions(model, pictures)}
    for truth, graph in predictions(model.head, cached):
        assert direct[truth.image].labels == graph.labels
        np.testing.assert_allclose(
            np.sort(direct[truth.image].triplet_scores())[-3:],
            np.sort(graph.triplet_scores())[-3:],
            atol=2e-3,
        )

    whole = task.build_model()
    frozen, learning = whole.detector.get_weights(), whole.head.get_weights()
    whole.fit(task.dataset("train"), verbose=0)
    assert all(map(np.array_equal, frozen, whole.detector.get_weights()))
    assert not all(map(np.array_equal, learning, whole.head.get_weights()))


def test_a_run_that_an_earlier_release_began_keeps_the_size_of_its_epochs(tmp_path):
    data, recorded = stacked_file(tmp_path / "scenes.jsonl"), {"training": {"min_epoch_size": 400}}
    unasked, asked = (sgg.load_task("squat", data, own) for own in ({}, {"training.min_epoch_size": 7}))
    sizes = [task.with_earlier_defaults(recorded).config.training.min_epoch_size for task in (unasked, asked)]
    assert sizes == [400, 7]
    benchmark = sgg.load_task("squat_vg150", data, {"detector": "none"})
    pairs = [task.config.model.attended_pairs for task in (benchmark, benchmark.with_earlier_defaults({}))]
    assert pairs == [1200, None]
