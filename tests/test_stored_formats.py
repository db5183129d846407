"""What users stored with an earlier release must keep opening. Never write these fixtures again."""

import json
import lzma
import shutil
import sys
from pathlib import Path

import keras
import numpy as np
import pytest

import sgg_keras as sgg
from sgg_keras.errors import InputError
from sgg_keras.inference.evaluation import evaluate
from sgg_keras.models.storage import read_model
from tests.support.tiny_search import saved_search

FIXTURES = Path(__file__).parent / "fixtures" / "format-1"


@pytest.mark.parametrize(
    "path", sorted(FIXTURES.parent.glob("*/*.keras*")), ids=lambda path: f"{path.parent.name}-{path.stem}"
)
def test_a_stored_model_gives_its_stored_outputs(path, tmp_path):
    arrays = np.load(path.with_name(path.name.partition(".")[0] + ".npz"))
    if path.suffix == ".xz":  # DETR has no small size, so its weights are a pattern that packs well.
        (tmp_path / path.stem).write_bytes(lzma.decompress(path.read_bytes()))
        path = tmp_path / path.stem
    if path.stem == "faster_rcnn_squat":
        pytest.importorskip("official")
    model = read_model(path)
    outputs = model({name: arrays[name] for name in model.input})
    for name in ("object_probs", "predicate_probs"):
        assert arrays[name].max() > 0
        np.testing.assert_allclose(outputs[name], arrays[name], atol=1e-4)


def test_a_model_that_needs_the_detector_extra_says_so(monkeypatch):
    monkeypatch.setitem(sys.modules, "official", None)
    with pytest.raises(InputError, match=r"\.keras: Faster R-CNN needs .* Install the extra"):
        read_model(FIXTURES / "faster_rcnn_squat.keras")


def test_a_stored_run_is_scored_and_recognised_unless_it_is_newer(tmp_path):
    run = Path(shutil.copytree(FIXTURES / "run", tmp_path / "run"))
    stored = json.loads((run / "metrics.json").read_text())
    assert evaluate(run)["subject_accuracy"] == stored["subject_accuracy"]
    assert sgg.train(run / "config.yaml", run) == stored

    record = json.loads((run / "run.json").read_text())
    (run / "run.json").write_text(json.dumps(record | {"format_version": 99, "written_by": "9.0"}))
    with pytest.raises(InputError, match=r"written by sgg-keras 9\.0"):
        evaluate(run)


@pytest.fixture
def stored(tmp_path):
    """A copy of the format 2 runs, which were made with their data in `/data`."""
    folder = Path(shutil.copytree(FIXTURES.with_name("format-2"), tmp_path / "stored"))
    for path in [*folder.glob("*/run.json"), *folder.glob("*/config.yaml")]:
        path.write_text(path.read_text().replace("/data/", f"{folder.as_posix()}/"))
    return folder


def test_a_model_saved_after_fit_keeps_its_optimiser(stored):
    model = keras.saving.load_model(stored / "compiled.keras")
    assert int(model.optimizer.iterations) > 0
    assert any(np.abs(variable.numpy()).max() > 0 for variable in model.optimizer.variables[2:])


@pytest.mark.parametrize(("name", "figure"), [("squat-run", "R@50"), ("canvas-run", "subject_accuracy")])
def test_a_finished_run_of_each_kind_gives_its_figures_again(stored, name, figure):
    run = stored / name
    metrics = json.loads((run / "metrics.json").read_text())
    assert evaluate(run)[figure] == pytest.approx(metrics[figure])
    assert sgg.train(run / "config.yaml", run)["history"] == metrics["history"]


def test_a_stopped_run_ends_as_it_would_have_unbroken(stored):
    run = stored / "squat-stopped"
    losses = [row["loss"] for row in sgg.train(run / "config.yaml", run)["history"]]
    assert losses == pytest.approx([1.00967, 0.84161, 0.82161, 0.82633], abs=1e-3)


def test_a_stopped_search_keeps_its_trials_and_finishes(stored):
    run = stored / "search-stopped"
    done = [trial for trial in saved_search(run)["trials"] if trial["status"] == "COMPLETED"]
    sgg.tune(stored / "tiny.yaml", out=run)
    assert len(done) == 2
    assert saved_search(run)["trials"][:2] == done
    assert (run / "model.keras").is_file()
