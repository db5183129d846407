import os
import stat
from pathlib import Path

import pytest

from sgg_keras.data.synthetic.generation import generate
from sgg_keras.files import atomic


def write(path, text):
    with atomic(path) as partial:
        assert partial.name == path.name
        partial.write_text(text)


@pytest.mark.parametrize("mode", [0o600, 0o664])
def test_overwriting_keeps_permissions(tmp_path, mode):
    write(path := tmp_path / "new/mine.jsonl", "old")
    path.chmod(mode)
    write(path, "new")
    assert (path.read_text(), stat.S_IMODE(path.stat().st_mode)) == ("new", mode)


def test_a_link_stays_and_its_target_is_written(tmp_path):
    (link := tmp_path / "latest.jsonl").symlink_to("store/blob")
    for text in ("first", "second"):
        write(link, text)
        assert link.is_symlink() and (tmp_path / "store/blob").read_text() == text
    with pytest.raises(KeyError), atomic(link) as partial:
        partial.write_text("half")
        raise KeyError
    assert [path.read_text() for path in (tmp_path / "store").iterdir()] == ["second"]


def test_a_pipe_is_written_and_not_replaced(tmp_path):
    os.mkfifo(pipe := tmp_path / "out.jsonl")
    with os.fdopen(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK)) as reader:
        write(pipe, "text")
        assert (reader.read(), pipe.is_fifo()) == ("text", True)


@pytest.mark.parametrize("name", [".", "../link"])
def test_generate_writes_into_the_folder_that_is_there(tmp_path, monkeypatch, name):
    (folder := tmp_path / "here").mkdir(0o750)
    (tmp_path / "link").symlink_to(folder)
    monkeypatch.chdir(folder)
    generate("scenes", Path(name), 2, Path("sample"))
    assert sorted(path.name for path in Path().iterdir()) == ["train", "train.jsonl"]
    assert '"train/000000.png"' in Path("train.jsonl").read_text() and Path("train/000000.png").is_file()
    assert (tmp_path / "link").is_symlink() and stat.S_IMODE(folder.stat().st_mode) == 0o750
