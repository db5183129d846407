import json
import resource

import pytest

import sgg_keras as sgg
from sgg_keras.models.squat.head import Squat
from tests.support.predicting import small_cnn, small_squat


def test_export_names_the_new_version(cli, tmp_path):
    small_cnn().save(tmp_path / "model.keras")
    folder = tmp_path / "café models"
    (folder / "7").mkdir(parents=True)
    outcome = cli("export", tmp_path / "model.keras", folder, "--json")
    assert json.loads(outcome.out) == {"path": str(folder / "8"), "version": 8}
    assert (folder / "8" / "saved_model.pb").is_file()


@pytest.mark.parametrize(
    ("model", "folder", "message"),
    [
        ("geometry", "new", "export `squat_vrd`"),
        ("squat_vdr", "new", "Did you mean 'squat_vrd'?"),
        ("squat_vrd", "1/saved_model.pb", "is a file"),
        ("squat_vrd", "1", "is a SavedModel itself"),
        ("squat_vrd", "ram://models", "Export to a local folder"),
    ],
)
def test_refusals_write_nothing(cli, tmp_path, monkeypatch, model, folder, message):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "1").mkdir()
    (tmp_path / "1" / "saved_model.pb").touch()
    outcome = cli("export", model, folder)
    assert outcome.status == 2 and message in outcome.err
    assert sorted(path.name for path in tmp_path.rglob("*")) == ["1", "saved_model.pb"]


def test_a_model_that_needs_the_truth_is_refused(tmp_path):
    settings = small_squat().settings.model_copy(update={"message_passing": "truth"})
    with pytest.raises(sgg.InputError, match="can only be evaluated"):
        sgg.export(Squat(settings, small_squat().frequency_table), tmp_path)


def test_a_disk_that_fills_up_gives_a_message_and_no_version(cli, tmp_path):
    small_cnn().save(tmp_path / "model.keras")
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (50_000, before[1]))
    try:
        outcome = cli("export", tmp_path / "model.keras", tmp_path / "served")
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)
    assert outcome.status == 2 and "served: File too large. Make room" in outcome.err
    assert not [path for path in (tmp_path / "served").iterdir() if path.is_dir()]
