import logging
import os
from dataclasses import dataclass
from pathlib import Path

import pytest
from hypothesis import settings

from sgg_keras.processor import lacks_vnni

os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
if lacks_vnni():  # As when a training command imports TensorFlow.
    os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "1")
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    """Keeps the tests' detectors and features out of the user's own cache."""
    cache = tmp_path_factory.mktemp("cache")
    if "PYTEST_XDIST_WORKER" in os.environ:  # One conversion of the picture tower serves every process.
        (shared := tmp_path_factory.getbasetemp().parent / "conversions").mkdir(exist_ok=True)
        (cache / "conversions").symlink_to(shared)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SGG_KERAS_CACHE", str(cache))
        yield


@pytest.fixture(scope="session")
def public_data():
    """The folder of public annotations and photos that the repository does not hold."""
    folder = Path(os.environ.get("SGG_KERAS_TEST_DATA", Path(__file__).parents[2] / "shared" / "data"))
    if not folder.is_dir():
        pytest.skip("set SGG_KERAS_TEST_DATA to a folder with the public datasets")
    return folder


@dataclass
class Outcome:
    status: int
    out: str
    err: str


@pytest.fixture
def cli(capsys):
    """Runs the real command line in this process, which spares each test the import of TensorFlow."""
    from sgg_keras.cli.main import main

    def run(*arguments):
        capsys.readouterr()
        with pytest.raises(SystemExit) as stop:
            main([str(argument) for argument in arguments])
        return Outcome(stop.value.code, *capsys.readouterr())

    yield run
    logger = logging.getLogger("sgg_keras")
    logger.handlers, logger.propagate = [], True
    logger.setLevel(logging.NOTSET)
