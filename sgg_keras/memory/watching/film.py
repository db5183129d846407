"""The footage again, with the remembered things boxed and their graph beside it."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from sgg_keras.drawing.videos import Painter
from sgg_keras.memory.recall.scenes import Scenes
from sgg_keras.memory.watching.watcher import Watcher
from sgg_keras.pictures.filming import filming
from sgg_keras.pictures.frame import Frame


@contextmanager
def filmed(path: Path, rate: float, watcher: Watcher, scenes: Scenes) -> Iterator[Callable[[Frame], None]]:
    """Yields a function that takes each frame once the watcher has seen it. It draws what is known."""
    painter, revision = Painter(watcher.size), -1

    def add(frame: Frame) -> None:
        nonlocal revision
        if revision != watcher.revision:
            revision = watcher.revision
            with watcher.store.transaction():
                scene = scenes.at(watcher.viewing, watcher.time)
                painter.show(scene.graph() if scene else None)
        write(painter.paint(frame), frame.time or 0.0)

    with filming(path, rate) as write:
        yield add
