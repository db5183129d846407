import shutil

import pytest

import sgg_keras as sgg
from tests.support.videos import write_cup_video


@pytest.fixture(scope="session")
def photos():
    return sgg.load("photos")


@pytest.fixture(scope="session")
def kitchen(photos, tmp_path_factory):
    """The cup's video, the file of its memory, and what watching it gave."""
    folder = tmp_path_factory.mktemp("kitchen")
    video, path = write_cup_video(folder / "kitchen.mp4"), folder / "home.memory"
    return video, path, sgg.Memory(path, photos).watch(video, "kitchen", alerts="Is there a cup?")


@pytest.fixture
def memory(photos, kitchen, tmp_path):
    with sgg.Memory(shutil.copy(kitchen[1], tmp_path), photos) as copy:
        yield copy
