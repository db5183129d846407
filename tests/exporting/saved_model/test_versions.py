import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from sgg_keras.exporting.saved_model.versions import add_version
from tests.support.c_loader import LoadedModel
from tests.support.predicting import small_cnn


def visible(folder):
    return sorted(path.name for path in folder.iterdir() if not path.name.startswith("."))


def test_a_version_appears_whole_under_the_next_number(tmp_path):
    for name in ("2", "009", "notes"):
        (tmp_path / name).mkdir()

    def write(path):
        (path / "model").touch()
        assert visible(tmp_path) == ["009", "2", "notes"]

    path = add_version(tmp_path, write)
    assert path == tmp_path / "10" and visible(path) == ["model"]
    assert path.stat().st_mode == (tmp_path / "2").stat().st_mode


def test_a_failed_write_leaves_nothing(tmp_path):
    with pytest.raises(FileNotFoundError):
        add_version(tmp_path, lambda path: (path / "missing").read_bytes())
    assert not [path for path in tmp_path.iterdir() if path.is_dir()]


def test_exports_at_once_get_different_numbers(tmp_path):
    together = threading.Barrier(4)

    def export(name):
        together.wait()
        return add_version(tmp_path / "new", lambda path: (path / name).touch())

    with ThreadPoolExecutor(4) as pool:
        paths = list(pool.map(export, "abcd"))
    assert visible(tmp_path / "new") == ["1", "2", "3", "4"]
    assert [visible(path) for path in paths] == [["a"], ["b"], ["c"], ["d"]]


KILLED_BEFORE_THE_WARM_UP = """
import os, signal, sys
import sgg_keras
from sgg_keras.exporting.saved_model import warm_up
warm_up.write_warm_up = lambda *_: os.kill(os.getpid(), signal.SIGKILL)
sgg_keras.export(*sys.argv[1:])
"""


def test_a_killed_export_shows_no_version_and_the_next_clears_up(tmp_path, cli):
    model, folder = tmp_path / "model.keras", tmp_path / "served"
    small_cnn().save(model)
    killed = subprocess.run(
        [sys.executable, "-c", KILLED_BEFORE_THE_WARM_UP, model, folder], capture_output=True
    )
    assert killed.returncode == -signal.SIGKILL, killed.stderr
    assert visible(folder) == [] and list(folder.rglob("saved_model.pb"))

    assert cli("export", model, folder).out == f"Wrote {folder / '1'}\n"
    assert [path.name for path in folder.iterdir() if path.is_dir()] == ["1"]
    with LoadedModel(folder / "1") as served:
        assert {"serving_default", "ask"} <= set(served.signatures)
