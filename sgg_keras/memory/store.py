"""Reading and writing a memory's rows. Call these inside a `transaction`, except `forget_expired`."""

import json
import time
from collections.abc import Collection, Iterator, Sequence
from typing import Any

import numpy as np

from sgg_keras.memory.database import Database
from sgg_keras.memory.records import Ending, Stay, Viewing

KEEP_DAYS = 30.0
DAY = 86400
_BLOCK = 4096
_STAYS = f"SELECT stays.{', '.join(Stay._fields)} FROM stays JOIN things ON things.id = thing WHERE"
_AMONG = "IN (SELECT value FROM json_each(?))"


class Store(Database):
    """A thing has a name, `sights` of how it looked, and `stays`. A sight never changes."""

    def scratch(self) -> "Store":
        """An empty one that is kept nowhere, and knows the same taught things."""
        other = Store(None, create=True)
        with self.transaction(), other.transaction(writing=True):
            for row in self.run("SELECT * FROM taught"):
                other.run("INSERT INTO taught VALUES (?, ?, ?, ?)", row)
        return other

    def setting(self, name: str, default: Any = None) -> Any:
        row = self.run("SELECT value FROM settings WHERE name = ?", (name,)).fetchone()
        return row[0] if row else default

    def set(self, name: str, value: Any) -> None:
        self.run("INSERT OR REPLACE INTO settings VALUES (?, ?)", (name, value))

    def viewings(self) -> list[Viewing]:
        return [Viewing(*row) for row in self.run(f"SELECT {', '.join(Viewing._fields)} FROM viewings")]

    def watched(self, place: str, digests: Sequence[str]) -> tuple[Viewing | None, bool]:
        """The viewing of this footage, or of its beginning, and whether it has reached the end."""
        row = self.run(
            f"SELECT {', '.join(Viewing._fields)}, digest, finished FROM viewings "
            f"WHERE place = ? AND digest {_AMONG} ORDER BY length DESC",
            (place, json.dumps(list(digests))),
        ).fetchone()
        return (Viewing(*row[:-2]), row[-2] == digests[-1] and bool(row[-1])) if row else (None, False)

    def add_viewing(self, place: str, started: float | None, size: tuple[int, int]) -> Viewing:
        now = time.time()
        fields = (place, now if started is None else started, started is not None, *size, 0.0)
        return Viewing(self._add("viewings", *fields, None, False, now), *fields)

    def reach(self, viewing: int, length: float, digest: str | None, finished: bool = False) -> None:
        self.run(
            "UPDATE viewings SET length = ?, digest = ?, finished = ?, written = ? WHERE id = ?",
            (length, digest, finished, time.time(), viewing),
        )

    def name_thing(self, thing: int | None, label: str, score: float) -> int:
        """A new one, if `thing` is None."""
        row = self.run("INSERT OR REPLACE INTO things VALUES (?, ?, ?)", (thing, label, score)).lastrowid
        assert row
        return row

    def add_sight(self, thing: int, features: np.ndarray, grey: bool) -> int:
        return self._add("sights", thing, grey, _packed(features))

    def begin_stay(
        self, viewing: int, thing: int, sight: int, box: np.ndarray, start: float, arrived: bool
    ) -> int:
        corners = np.rint(box).tolist()
        return self._add(
            "stays", viewing, thing, sight, *corners, start, None, None, None, True, arrived, None
        )

    def settle_stay(self, stay: int, sight: int, box: np.ndarray, arrived: bool) -> None:
        self.run(
            "UPDATE stays SET moving = 0, sight = ?, x1 = ?, y1 = ?, x2 = ?, y2 = ?, arrived = ? "
            "WHERE id = ?",
            (sight, *np.rint(box).tolist(), arrived, stay),
        )

    def end_stay(self, stay: int, seen: float, until: float, ending: Ending) -> None:
        self.run(
            "UPDATE stays SET seen = ?, until = ?, ending = ?, written = ? WHERE id = ?",
            (seen, until, ending.value, time.time(), stay),
        )

    def stays_at(self, viewing: int, moment: float) -> list[Stay]:
        lasting = self._stays("viewing = ? AND until IS NULL AND start <= ?", viewing, moment)
        return sorted(lasting + self._stays("viewing = ? AND until > ?2 AND start <= ?2", viewing, moment))

    def stays_of(self, things: Collection[int]) -> list[Stay]:
        return self._stays(f"thing {_AMONG}", json.dumps(list(things)))

    def stays_ended(self, viewing: int, moment: float, most: int, least_score: float = 0.0) -> list[Stay]:
        """The last to have ended by then, latest first."""
        condition = "viewing = ? AND until <= ? AND score >= ? ORDER BY until DESC LIMIT ?"
        return self._stays(condition, viewing, moment, least_score, most)

    def things_seen(self, viewing: int, moment: float) -> Iterator[int]:
        """The thing of each stay until then: of those that lasted, and then of the last to have ended."""
        yield from (stay.thing for stay in self.stays_at(viewing, moment))
        query = "SELECT thing FROM stays WHERE viewing = ? AND until <= ? ORDER BY until DESC"
        yield from (thing for (thing,) in self.run(query, (viewing, moment)))

    def sights(self, ids: Sequence[int], width: int) -> tuple[np.ndarray, np.ndarray]:
        """Their features, N×`width`, and whether each was seen without colour."""
        found = self.run(f"SELECT id, grey, features FROM sights WHERE id {_AMONG}", (json.dumps(ids),))
        rows = {sight: rest for sight, *rest in found}
        if rows.keys() != set(ids):
            raise self.damaged()
        return self._unpacked([rows[i][1] for i in ids], width), np.array([rows[i][0] for i in ids], bool)

    def sights_after(self, last: int, width: int) -> Iterator[tuple[int, np.ndarray, np.ndarray]]:
        """In blocks: the last id, each sight's thing, and their features."""
        cursor = self.run("SELECT id, thing, features FROM sights WHERE id > ? ORDER BY id", (last,))
        while rows := cursor.fetchmany(_BLOCK):
            ids, things, blobs = zip(*rows, strict=True)
            yield ids[-1], np.array(things), self._unpacked(blobs, width)

    def teach(self, name: str, picture: str, own: np.ndarray, others: np.ndarray) -> None:
        """From the picture of that digest: rows of features of the thing itself, and of others."""
        self.run("DELETE FROM taught WHERE name = ? AND picture = ?", (name, picture))
        self.set("teachings", self.setting("teachings", 0) + 1)
        for is_own, rows in ((True, own), (False, others)):
            for row in rows:
                self.run("INSERT INTO taught VALUES (?, ?, ?, ?)", (name, picture, is_own, _packed(row)))

    def unteach(self, name: str) -> None:
        self.run("DELETE FROM taught WHERE name = ?", (name,))
        self.set("teachings", self.setting("teachings", 0) + 1)

    def lessons(self) -> list[str]:
        return [name for (name,) in self.run("SELECT DISTINCT name FROM taught")]

    def lesson(self, name: str, width: int) -> tuple[np.ndarray, np.ndarray]:
        """Rows of features, and whether each is of the thing itself. The rest include other taught things."""
        query = "SELECT features, own AND name = ?1 FROM taught WHERE name = ?1 OR own"
        blobs, own = zip(*self.run(query, (name,)), strict=True)
        return self._unpacked(blobs, width), np.array(own, bool)

    def forget_expired(self) -> None:
        """Sightings age from when they were written, so an old video is not forgotten as it is watched."""
        with self.transaction():
            days = self.setting("keep_days", KEEP_DAYS)
            oldest = (time.time() - days * DAY,)
            query = (
                "SELECT 1 FROM stays WHERE written < ?1 UNION ALL SELECT 1 FROM viewings WHERE written < ?1"
            )
            if not self.run(query, oldest).fetchone():
                return
        with self.transaction(writing=True):
            self.run("DELETE FROM viewings WHERE written < ?", oldest)
            self.run(
                "DELETE FROM stays WHERE written < ? OR viewing NOT IN (SELECT id FROM viewings)", oldest
            )
            self.run(
                "DELETE FROM sights "
                "WHERE id < (SELECT coalesce(min(sight), 1e18) FROM stays WHERE thing = sights.thing)"
            )
            self.run("DELETE FROM things WHERE id NOT IN (SELECT thing FROM stays)")
            self.run("DELETE FROM settings WHERE name = 'subject'")
        self.flush()

    def _add(self, table: str, *values: Any) -> int:
        row = self.run(f"INSERT INTO {table} VALUES (NULL{', ?' * len(values)})", values).lastrowid
        assert row
        return row

    def _stays(self, condition: str, *values: Any) -> list[Stay]:
        return list(map(Stay._make, self.run(f"{_STAYS} {condition}", values)))

    def _unpacked(self, blobs: Sequence[bytes], width: int) -> np.ndarray:
        """Another release's rows may be wider or narrower: columns are only ever added at the end."""
        if not all(isinstance(blob, bytes) for blob in blobs):
            raise self.damaged()
        joined = b"".join(blob[: 2 * width].ljust(2 * width, b"\0") for blob in blobs)
        rows = np.frombuffer(joined, "<f2").reshape(-1, width).astype(np.float32)
        if not np.isfinite(rows).all():
            raise self.damaged()
        return rows


def _packed(features: np.ndarray) -> bytes:
    return features.astype("<f2").tobytes()
