"""What users stored with an earlier release must keep opening. Never write these fixtures again."""

import json
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest

import sgg_keras as sgg
from sgg_keras.errors import InputError
from sgg_keras.inference.evaluation import evaluate
from sgg_keras.models.storage import read_model

FIXTURES = Path(__file__).parent / "fixtures" / "format-1"


@pytest.mark.parametrize(
    "path", sorted(FIXTURES.parent.glob("*/*.keras")), ids=lambda path: f"{path.parent.name}-{path.stem}"
)
def test_a_stored_model_gives_its_stored_outputs(path):
    if path.stem == "faster_rcnn_squat":
        pytest.importorskip("official")
    model, arrays = read_model(path), np.load(path.with_suffix(".npz"))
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
