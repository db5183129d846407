"""`Memory`: watch, teach and ask."""

import hashlib
import math
import os
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from datetime import datetime
from functools import cached_property
from pathlib import Path
from typing import Any, Self

from filelock import FileLock, Timeout

from sgg_keras.cache import cache_folder
from sgg_keras.errors import InputError, suggestion
from sgg_keras.graphs.scene_graph import SceneGraph
from sgg_keras.inference.loading import load
from sgg_keras.inference.predictor import Predictor
from sgg_keras.inference.relaters.open_vocabulary import OpenRelater
from sgg_keras.language.answer import Answer
from sgg_keras.language.parsing.known import split_words
from sgg_keras.memory.recall.asking import Recall
from sgg_keras.memory.recall.times import moments
from sgg_keras.memory.store import Store
from sgg_keras.memory.teaching import Taught, noun_of, study
from sgg_keras.memory.watching.alerts import Event
from sgg_keras.memory.watching.watch import Watched, open_footage, watch
from sgg_keras.pictures.filming import check_film_name
from sgg_keras.pictures.opening import PictureSource

# For how many seconds "it" means the thing that was last asked about.
_CONVERSATION = 600
_LONGEST_NAME = 100


class Memory:
    """What was where, in one file, which the first `watch` or `teach` makes.

    Args:
        model: As for `sgg_keras.load`, or a predictor. It must be over OWL-ViT.
        keep_days: How long sightings are kept, from the next `watch` on; `math.inf` for ever. By default as
            the file says, and 30 in a new one.
    """

    def __init__(
        self, path: str | os.PathLike[str], model: Any = "photos", keep_days: float | None = None
    ) -> None:
        if keep_days is not None and not keep_days > 0:
            raise InputError(f"Sightings must be kept for more than 0 days, received {keep_days}.")
        self.path, self._model, self._keep_days = Path(path).expanduser(), model, keep_days
        self._lock = threading.Lock()
        self._open: tuple[Store, Recall] | None = None
        if self.path.exists() and (self.path.is_dir() or self.path.stat().st_size):
            Store(self.path).close()

    def watch(
        self,
        source: str | int | os.PathLike[str],
        place: str = "",
        *,
        draw: str | os.PathLike[str] | None = None,
        alerts: Iterable[str] | str = (),
        on_event: Callable[[Event], None] | None = None,
        start: datetime | None = None,
        fps: float | None = None,
    ) -> Watched:
        """Follows a video file, a folder of frames, a camera or a stream until it ends or is interrupted.

        Args:
            place: What answers call it. Each camera needs a name of its own.
            draw: A video file to write, with the things and their graph.
            alerts: Yes-or-no questions. Each time that one comes true, `on_event` is called, or else the
                event is kept in the result.
            start: When a recording began, if it does not say so itself.
            fps: The frames a second of a folder.
        """
        place = _name("place", place) if place else ""
        if fps is not None and not 0 < fps < math.inf:
            raise InputError(f"fps must be above 0, received {fps}.")
        film = None if draw is None else Path(draw).expanduser()
        if film:
            check_film_name(film)
            if os.path.realpath(film) in (os.path.realpath(str(source)), os.path.realpath(self.path)):
                raise InputError(
                    f"Drawing into {film} would overwrite the video or the memory. Name another file."
                )
        questions = [alerts] if isinstance(alerts, str) else list(alerts)
        with closing(open_footage(source, fps)) as footage:
            if footage.live and start:
                raise InputError("A live source starts now. Give a start only for a recording.")
            relater = self._relater
            with closing(Store(self.path, create=True)) as store, self._only_watcher(place):
                with store.transaction(writing=True):
                    known = {each.place.casefold(): each.place for each in store.viewings()}
                    if self._keep_days is not None:
                        store.set("keep_days", self._keep_days)
                store.forget_expired()
                place, started = known.get(place.casefold(), place), start.timestamp() if start else None
                return watch(footage, store, relater, place, started, questions, on_event, film)

    def teach(self, name: str, pictures: Iterable[PictureSource] | PictureSource) -> Taught:
        """Learns a particular thing from pictures that have it in the middle. Further ones add to that."""
        sources = list(pictures) if isinstance(pictures, list | tuple | Iterator) else [pictures]
        taught, examples = study(self._relater, _name("thing", name), sources)  # type: ignore[arg-type]
        with closing(Store(self.path, create=True)) as store, store.transaction(writing=True):
            known = {noun_of(each): each for each in store.lessons()}
            for example in examples:
                store.teach(known.get(noun_of(name), taught.name), *example)
        return taught

    def forget(self, name: str) -> None:
        """Drops what was taught under this name."""
        with closing(Store(self.path)) as store:
            with store.transaction(writing=True):
                known = {noun_of(each): each for each in store.lessons()}
                if noun_of(name) not in known:
                    others = suggestion(name, known.values()) if known else "It knows none."
                    raise InputError(f"{self.path} was taught no thing called {name!r}. {others}")
                store.unteach(known[noun_of(name)])
            store.flush()

    def ask(self, question: str, at: float | str | datetime | None = None) -> Answer:
        """`at` is seconds into the video or since 1970, a `datetime`, or text such as "14:32"."""
        if not isinstance(question, str):
            raise InputError('Give a question, as in ask("Where did I leave my radio?").')
        with self._reading() as (store, recall):
            with store.transaction():
                asked, subject = store.setting("asked", 0), store.setting("subject")
                recall.subject = subject = subject if asked > time.time() - _CONVERSATION else None
                answer = recall.ask(question, at)
            if recall.subject and (recall.subject != subject or asked < time.time() - 60):
                # A memory that cannot be written to still answers.
                with suppress(InputError, UnicodeEncodeError), store.transaction(writing=True):
                    store.set("subject", recall.subject)
                    store.set("asked", time.time())
            return answer

    def graph(self, at: float | str | datetime | None = None, place: str | None = None) -> SceneGraph:
        """The things in view and what says where each is, at that place or else at the last to be watched."""
        with self._reading() as (store, recall), store.transaction():
            viewings = [each for each in store.viewings() if place in (None, each.place)]
            moment = next(iter(moments(viewings, at, 0)), None)
            scene = moment and recall.scenes.at(moment.viewing, moment.time)
            return scene.graph() if scene else SceneGraph()

    def close(self) -> None:
        with self._lock:
            if self._open:
                self._open[0].close()
            self._open = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @cached_property
    def _relater(self) -> OpenRelater:
        relater = (self._model if isinstance(self._model, Predictor) else load(self._model)).relater
        if not isinstance(relater, OpenRelater):
            raise InputError("A memory needs a model that can look for any word, such as `photos`.")
        return relater

    @contextmanager
    def _reading(self) -> Iterator[tuple[Store, Recall]]:
        with self._lock:
            if self._open is None:
                store = Store(self.path)
                self._open = store, Recall(store, self._relater)
            self._open[0].forget_expired()
            yield self._open

    @contextmanager
    def _only_watcher(self, place: str) -> Iterator[None]:
        """The system frees the lock however the process ends."""
        name = hashlib.sha256(os.fsencode(self.path.resolve()) + place.casefold().encode()).hexdigest()
        lock = FileLock(cache_folder() / "locks" / name)
        try:
            lock.acquire(timeout=0)
        except Timeout:
            raise InputError(
                f"{f'The place {place!r}' if place else 'A place without a name'} is being watched into "
                f"{self.path} already. Stop that, or give this source a place of its own."
            ) from None
        try:
            yield
        finally:
            lock.release()


def _name(kind: str, name: str) -> str:
    if not (
        isinstance(name, str) and split_words(name) and len(name) <= _LONGEST_NAME and name.isprintable()
    ):
        raise InputError(
            f"A {kind} needs a name of 1 to {_LONGEST_NAME} printable characters, received {name!r:.80}."
        )
    return " ".join(name.split())
