"""The SQLite file of a memory: its format, who may read it, and what can go wrong with it."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from sgg_keras import __version__
from sgg_keras.errors import InputError

FORMAT_VERSION = 1
_APPLICATION = int.from_bytes(b"SGGM")
_BUSY_SECONDS = 30
_SCHEMA = """
CREATE TABLE settings (name TEXT PRIMARY KEY, value) WITHOUT ROWID;
CREATE TABLE viewings (
    id INTEGER PRIMARY KEY AUTOINCREMENT, place TEXT NOT NULL, origin REAL NOT NULL, dated INTEGER NOT NULL,
    width INTEGER NOT NULL, height INTEGER NOT NULL, length REAL NOT NULL,
    digest TEXT, finished INTEGER NOT NULL, written REAL NOT NULL);
CREATE TABLE things (id INTEGER PRIMARY KEY AUTOINCREMENT, label TEXT NOT NULL, score REAL NOT NULL);
CREATE TABLE sights (
    id INTEGER PRIMARY KEY AUTOINCREMENT, thing INTEGER NOT NULL, grey INTEGER NOT NULL,
    features BLOB NOT NULL);
CREATE TABLE stays (
    id INTEGER PRIMARY KEY AUTOINCREMENT, viewing INTEGER NOT NULL, thing INTEGER NOT NULL,
    sight INTEGER NOT NULL, x1 REAL NOT NULL, y1 REAL NOT NULL, x2 REAL NOT NULL, y2 REAL NOT NULL,
    start REAL NOT NULL, seen REAL, until REAL, ending TEXT, moving INTEGER NOT NULL,
    arrived INTEGER NOT NULL, written REAL);
CREATE INDEX stays_by_end ON stays (viewing, until, start);
CREATE INDEX stays_by_thing ON stays (thing);
CREATE INDEX stays_by_age ON stays (written);
CREATE TABLE taught (name TEXT NOT NULL, picture TEXT NOT NULL, own INTEGER NOT NULL, features BLOB NOT NULL)
"""
_FOREIGN = "is not a memory. Name a file that `watch` made, or a new one."
_DAMAGED = "is damaged. Restore it from a copy, or start a new memory."
_FAULTS = {
    sqlite3.SQLITE_NOTADB: _FOREIGN,
    sqlite3.SQLITE_CORRUPT: _DAMAGED,
    sqlite3.SQLITE_FULL: "cannot grow, since the disk is full. Make room and repeat; what it holds is kept.",
    sqlite3.SQLITE_BUSY: "is kept locked by another program. Close that, and try again.",
}


def is_database(path: str) -> bool:
    if not os.path.isfile(path):  # noqa: PTH113
        return False
    with Path(path).open("rb") as file:
        return file.read(16) == b"SQLite format 3\0"


class Database:
    """With `create`, a missing or empty file becomes a memory. Without a path, it is kept nowhere."""

    def __init__(self, path: Path | None, create: bool = False) -> None:
        self.path = path
        if path and path.is_dir():
            raise InputError(f"{path} is a folder. A memory is one file, such as home.memory.")
        if path and not path.exists() and not create:
            raise InputError(f"{path} does not exist. Check the path, or make it with `watch`.")
        if path and create and not (path.exists() and path.stat().st_size):
            # SQLite gives its side files the permissions of this one.
            path.parent.mkdir(parents=True, exist_ok=True)
            path.touch(0o600)
            if path.is_file():
                path.chmod(0o600)
        with self._faults():
            address = f"{path.absolute().as_uri()}?mode=rw" if path else ":memory:"
            self._connection = sqlite3.connect(
                address, _BUSY_SECONDS, isolation_level=None, check_same_thread=False, uri=True
            )
        self.run = self._connection.execute
        try:
            self._prepare(create)
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        self._connection.close()

    @contextmanager
    def transaction(self, writing: bool = False) -> Iterator[None]:
        """The block sees one state of the file, and writes all or nothing."""
        with self._faults():
            self.run("BEGIN IMMEDIATE" if writing else "BEGIN")
            with self._connection:
                yield

    def flush(self) -> None:
        """Empties the log, in which deleted rows would linger."""
        with self._faults():
            self.run("PRAGMA wal_checkpoint(TRUNCATE)")

    def damaged(self) -> InputError:
        return InputError(f"{self.path} {_DAMAGED}")

    def _prepare(self, create: bool) -> None:
        with self.transaction(writing=create):
            if create and not self._pragma("application_id") and not self._pragma("schema_version"):
                for statement in _SCHEMA.split(";"):
                    self.run(statement)
                self.run(f"PRAGMA application_id = {_APPLICATION}")
                self.run(f"PRAGMA user_version = {FORMAT_VERSION}")
            if self._pragma("application_id") != _APPLICATION:
                raise InputError(f"{self.path} {_FOREIGN}")
            if (version := self._pragma("user_version")) > FORMAT_VERSION:
                raise InputError(
                    f"{self.path} is a memory of format {version}, and sgg-keras {__version__} reads format "
                    f"{FORMAT_VERSION}. Upgrade sgg-keras."
                )
        with self._faults():
            if create:
                self.run("PRAGMA journal_mode = WAL")
            self.run("PRAGMA synchronous = NORMAL")
            self.run("PRAGMA secure_delete = ON")

    def _pragma(self, name: str) -> int:
        return self.run(f"PRAGMA {name}").fetchone()[0]

    @contextmanager
    def _faults(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.DatabaseError as error:
            fault = _FAULTS.get(getattr(error, "sqlite_errorcode", 0) & 0xFF)
            usual = f"cannot be used: {error}. Check its permissions, and that its disk has room."
            raise InputError(f"{self.path} {fault or usual}") from None
