"""Writing pictures as a video."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from fractions import Fraction
from pathlib import Path

import av
from PIL import Image

from sgg_keras.errors import InputError
from sgg_keras.files import atomic

SUFFIXES = (".mp4", ".mov", ".mkv")
_TICK = Fraction(1, 1000)


def check_film_name(path: Path) -> None:
    if path.suffix.lower() not in SUFFIXES or path.is_dir():
        raise InputError(f"{path} names no video file. End it in {', '.join(SUFFIXES)}.")


@contextmanager
def filming(path: Path, rate: float) -> Iterator[Callable[[Image.Image, float], None]]:
    """Yields a function of a picture and its time. All have one size, of even sides.

    The file is H.264, appears when the block ends, and only its owner may read it.
    """
    check_film_name(path)
    with atomic(path) as partial:
        partial.touch(0o600)
        with av.open(f"file:{partial}", "w") as container:
            frames_a_second = Fraction(rate).limit_denominator(1001)
            stream = container.add_stream("libx264", frames_a_second, {"preset": "veryfast"})
            encoder, last = stream.codec_context, -1
            encoder.time_base = _TICK

            def add(picture: Image.Image, time: float) -> None:
                nonlocal last
                if last < 0:
                    encoder.width, encoder.height = picture.size
                frame = av.VideoFrame.from_image(picture)
                frame.time_base = _TICK
                frame.pts = last = max(last + 1, round(time / _TICK))
                container.mux(stream.encode(frame))

            yield add
            container.mux(stream.encode())
