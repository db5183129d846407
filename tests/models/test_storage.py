import json
import zipfile

import keras
import numpy as np
import pytest

from sgg_keras.errors import InputError
from sgg_keras.models.relation_model import Calibration
from sgg_keras.models.storage import read_model, write_model
from tests.support.tiny_tasks import canvas_task


@pytest.fixture(scope="module")
def model():
    model = canvas_task("spatial_two_objects").build_model()
    model.calibration = Calibration(seen_threshold=0.25)
    return model


def edited(model, path, change):
    write_model(model, path)
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    config = json.loads(members["config.json"])
    change(config)
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in (members | {"config.json": json.dumps(config)}).items():
            archive.writestr(name, content)
    return path


def test_a_compact_file_is_smaller_and_nearly_the_same(model, tmp_path):
    write_model(model, tmp_path / "full.keras")
    write_model(model, tmp_path / "compact.keras", compact=True)
    assert (tmp_path / "compact.keras").stat().st_size < 0.55 * (tmp_path / "full.keras").stat().st_size
    loaded = read_model(tmp_path / "compact.keras")
    assert (loaded.calibration, loaded.vocabulary) == (model.calibration, model.vocabulary)
    for before, after in zip(model.get_weights(), loaded.get_weights(), strict=True):
        np.testing.assert_allclose(before, after, atol=1e-3)


def test_a_file_from_a_newer_release_is_refused_by_name(model, tmp_path):
    path = edited(
        model, tmp_path / "new.keras", lambda c: c["config"].update(format_version=99, written_by="9.0")
    )
    with pytest.raises(InputError, match=r"new\.keras.*written by sgg-keras 9\.0.*Upgrade"):
        read_model(path)


def test_a_file_with_code_in_it_is_not_run(tmp_path):
    marker = tmp_path / "ran"
    code = keras.layers.Lambda(lambda x, p=str(marker): (__import__("pathlib").Path(p).touch(), x)[1])
    stranger = keras.Sequential([keras.Input((1,)), code])
    stranger.save(tmp_path / "stranger.keras")
    marker.unlink(missing_ok=True)
    with pytest.raises(InputError, match=r"stranger\.keras"):
        read_model(tmp_path / "stranger.keras")
    assert not marker.exists()


def test_other_files_are_refused_clearly(model, tmp_path):
    keras.Sequential([keras.Input((1,)), keras.layers.Dense(1)]).save(tmp_path / "plain.keras")
    write_model(model, tmp_path / "cut.keras")
    (tmp_path / "cut.keras").write_bytes((tmp_path / "cut.keras").read_bytes()[:5000])
    for name, message in (
        ("plain.keras", "did not build"),
        ("cut.keras", "not a whole"),
        ("", "repeat its command"),
    ):
        with pytest.raises(InputError, match=message):
            read_model(tmp_path / name)
