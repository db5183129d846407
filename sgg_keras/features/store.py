"""A detector's objects and features on disk: an SQLite index over shards of float16 rows.

Rows are only ever appended, and reach the disk before the index names them. So a kill loses at most the
batch in hand, and SQLite's write lock is all that several runs need to share a store.
"""

import os
import sqlite3
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from sgg_keras.errors import InputError

FORMAT_VERSION = 1
"""Raise it when the layout changes, or what a detector computes from the same weights."""
SHARD_BYTES = 1 << 30
"""Large, because each mapped shard holds a file open."""
OBJECT = np.dtype([("box", "<f4", 4), ("label", "<i4"), ("score", "<f4")])
FEATURE = np.dtype("<f2")

_LOCK_SECONDS = 600
_SCHEMA = """
CREATE TABLE IF NOT EXISTS pictures (key BLOB PRIMARY KEY, shard INTEGER, stop INTEGER, objects BLOB);
CREATE INDEX IF NOT EXISTS positions ON pictures (shard, stop);
"""


@dataclass(frozen=True, eq=False)
class Entry:
    objects: np.ndarray
    """N records of `OBJECT`."""
    features: np.ndarray
    """N×`width`."""


class FeatureStore:
    """One entry for each key. `home` must be particular to the detector."""

    def __init__(self, home: Path, width: int) -> None:
        self.folder, self.width = home / f"format-{FORMAT_VERSION}", width
        self.row_bytes = width * FEATURE.itemsize
        with self._index() as index:
            index.executescript(_SCHEMA)
            index.execute("BEGIN IMMEDIATE")
            # A shard that was deleted or cut short takes its entries with it.
            for (shard,) in index.execute("SELECT DISTINCT shard FROM pictures").fetchall():
                path = self._shard(shard)
                rows = path.stat().st_size // self.row_bytes if path.exists() else 0
                index.execute("DELETE FROM pictures WHERE shard = ? AND stop > ?", (shard, rows))

    def missing(self, keys: Sequence[bytes]) -> list[bytes]:
        with self._index() as index:
            return _missing(index, keys)

    def add(self, entries: Mapping[bytes, Entry]) -> None:
        """Keys that another run has added meanwhile stay as they are."""
        with self._index() as index:
            index.execute("BEGIN IMMEDIATE")
            last = index.execute("SELECT shard, stop FROM pictures ORDER BY shard DESC, stop DESC").fetchone()
            shard, stop = last or (0, 0)
            if stop * self.row_bytes >= SHARD_BYTES:
                shard, stop = shard + 1, 0
            self._shard(shard).touch()
            with self._shard(shard).open("r+b") as file:
                file.seek(stop * self.row_bytes)  # Over whatever a killed run left unindexed.
                for key in _missing(index, list(entries)):
                    entry, limit = entries[key], np.finfo(FEATURE).max
                    file.write(entry.features.clip(-limit, limit).astype(FEATURE).tobytes())
                    stop += len(entry.objects)
                    row = key, shard, stop, entry.objects.tobytes()
                    index.execute("INSERT INTO pictures VALUES (?, ?, ?, ?)", row)
                file.flush()
                os.fsync(file.fileno())

    def read(self, keys: Sequence[bytes]) -> list[Entry]:
        """Features are read-only views of the shards, which the system loads as they are used."""
        with self._index() as index:
            query = "SELECT shard, stop, objects FROM pictures WHERE key = ?"
            rows = [index.execute(query, (key,)).fetchone() for key in keys]
        ends = dict(sorted((shard, stop) for shard, stop, objects in rows if objects))
        shards = {
            shard: np.asarray(np.memmap(self._shard(shard), FEATURE, "r", shape=(stop, self.width)))
            for shard, stop in ends.items()
        }
        nothing = np.empty((0, self.width), FEATURE)
        entries = []
        for shard, stop, packed in rows:
            objects = np.frombuffer(packed, OBJECT)
            entries.append(Entry(objects, shards[shard][stop - len(objects) : stop] if packed else nothing))
        return entries

    def _shard(self, number: int) -> Path:
        return self.folder / f"shard-{number:05d}.f16"

    @contextmanager
    def _index(self) -> Iterator[sqlite3.Connection]:
        """Commits when the block succeeds."""
        try:
            self.folder.mkdir(parents=True, exist_ok=True)
            with closing(sqlite3.connect(self.folder / "index.sqlite", _LOCK_SECONDS)) as index, index:
                yield index
        except (OSError, sqlite3.DatabaseError) as error:
            raise InputError(
                f"The feature cache in {self.folder} cannot be used: {error}. Make room there, delete it if "
                "it is damaged, or point SGG_KERAS_CACHE at another folder."
            ) from None


def _missing(index: sqlite3.Connection, keys: Sequence[bytes]) -> list[bytes]:
    query = "SELECT 1 FROM pictures WHERE key = ?"
    return [key for key in keys if not index.execute(query, (key,)).fetchone()]
