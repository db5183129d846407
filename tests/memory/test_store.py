import math
import shutil
import sqlite3
import time
from contextlib import closing, suppress
from pathlib import Path

import numpy as np
import pytest

import sgg_keras as sgg
from sgg_keras.memory import store
from sgg_keras.memory.store import DAY, Store

FIXTURE = Path(__file__).parents[1] / "fixtures" / "memory-1" / "home.memory"


def change(path, statement):
    with closing(sqlite3.connect(path)) as connection, connection:
        connection.execute(statement)


def test_a_memory_of_format_1_still_answers(photos, tmp_path):
    with sgg.Memory(shutil.copy(FIXTURE, tmp_path), photos) as memory:
        for question in ("Where is the cup?", "Where is my heirloom?"):
            answer = memory.ask(question)
            assert (answer.place, answer.in_view, answer.last_seen) == ("kitchen", False, pytest.approx(8.8))
        assert memory.ask("How many cups?", 2).value == 1


def test_rows_are_read_at_any_width():
    with closing(Store(None, create=True)) as own:
        sight = own.add_sight(1, np.arange(1.0, 4.0), False)
        assert [own.sights([sight], width)[0].tolist() for width in (2, 4)] == [[[1, 2]], [[1, 2, 3, 0]]]


def test_sightings_are_wiped_after_30_days_unless_they_are_kept(
    memory, photos, kitchen, monkeypatch, tmp_path
):
    kept = sgg.Memory(shutil.copy(memory.path, tmp_path / "kept.memory"), photos, math.inf)
    kept.watch(kitchen[0], "kitchen")
    now = time.time()
    for days, status in ((29, "answered"), (31, "cannot_tell")):
        monkeypatch.setattr(store.time, "time", lambda days=days: now + days * DAY)
        assert memory.ask("Where is the cup?").status == status
    assert kept.ask("Where is the cup?").status == "answered"
    assert b"kitchen" not in b"".join(file.read_bytes() for file in tmp_path.glob("home.memory*"))


def test_other_files_are_refused_and_left_alone(photos, kitchen, tmp_path):
    (text := tmp_path / "notes.txt").write_text("Not a memory. " * 100)
    change(other := tmp_path / "other.db", "CREATE TABLE recipes (name)")
    change(newer := Path(shutil.copy(kitchen[1], tmp_path)), "PRAGMA user_version = 2")
    for path, words in {text: "is not a memory", other: "is not a memory", newer: "Upgrade"}.items():
        before = path.read_bytes()
        with pytest.raises(sgg.InputError, match=words):
            sgg.Memory(path, photos).watch(kitchen[0])
        assert path.read_bytes() == before
    with pytest.raises(sgg.InputError, match="does not exist"):
        sgg.Memory(tmp_path / "typo.memory", photos).ask("Where is the cup?")
    assert not (tmp_path / "typo.memory").exists()


def test_a_damaged_memory_answers_rightly_or_says_that_it_is_damaged(photos, kitchen, tmp_path):
    whole, answered = kitchen[1].read_bytes(), []
    copies = [whole[:end] for end in (50, 5000, len(whole) // 2)]
    copies += [whole[:at] + bytes(4096) + whole[at + 4096 :] for at in range(0, len(whole), 4096)]
    for number, content in enumerate(copies):
        (path := tmp_path / f"{number}.memory").write_bytes(content)
        with suppress(sgg.InputError), sgg.Memory(path, photos) as memory:
            answered.append(memory.ask("Where is the cup?").last_seen)
    assert len(answered) < len(copies) / 2 and answered == pytest.approx([8.8] * len(answered))


def test_a_full_disk_is_named_and_loses_nothing(memory):
    with closing(Store(memory.path, create=True)) as own:
        own.run("PRAGMA max_page_count = 1")
        with pytest.raises(sgg.InputError, match="the disk is full"), own.transaction(writing=True):
            own.add_sight(1, np.zeros(100_000), False)
    assert memory.ask("Where is the cup?").status == "answered"
