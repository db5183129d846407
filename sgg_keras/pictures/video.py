"""Video files, cameras and streams as frames, decoded by PyAV."""

import errno
import hashlib
import logging
import re
import sys
import threading
import time
from collections.abc import Generator, Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any

import av
from av.video.reformatter import VideoReformatter
from PIL import Image

from sgg_keras.errors import InputError
from sgg_keras.pictures.footage import BrokenFootageError, Footage
from sgg_keras.pictures.frame import Frame

logger = logging.getLogger(__name__)

MAX_FRAME_PIXELS = 8192 * 4320
SCHEMES = ("rtsp", "rtsps", "rtmp", "rtmps", "http", "https", "srt", "tcp", "udp")
_SILENCE = 10.0
_CAMERAS = {"linux": ("v4l2", "/dev/video{}"), "darwin": ("avfoundation", "{}")}
# Cameras whose clock was never set write 1904, 1970 or 2000.
_EARLIEST_YEAR = 2001


@dataclass(frozen=True, eq=False)
class _Decoded(Frame):
    """Most frames are never looked at, so each is converted on demand, straight to the size wanted."""

    raw: Any = None
    scaler: Any = None

    def exists(self) -> bool:
        return True

    def size(self) -> tuple[int, int]:
        return self._turned((self.raw.width, self.raw.height))

    def open(self, at_least: tuple[int, int] | None = None) -> Image.Image:
        width, height = self._turned(at_least or self.size())
        scaled = self.scaler.reformat(self.raw, width, height, "rgb24", interpolation="AREA", threads=1)
        return Image.fromarray(scaled.to_ndarray()).rotate(90 * self._quarters, expand=True)

    def content(self) -> bytes:
        return self.open().tobytes()

    @property
    def _quarters(self) -> int:
        return round(self.raw.rotation / 90)

    def _turned(self, size: tuple[int, int]) -> tuple[int, int]:
        return (size[1], size[0]) if self._quarters % 2 else size


class Video(Footage):
    """A file; a stream's address; or a camera, by its number, its device or, on Windows, `video=NAME`."""

    _is_used: bool

    def __init__(self, source: str) -> None:
        self._address, self._options = self._located(source)
        self._open()
        self._scaler = VideoReformatter()
        self.rate = float(self._stream.guessed_rate or 25)
        is_file = "container_options" in self._options
        if self._stream.duration or self._container.duration:
            own = self._stream.duration and float(self._stream.duration * self._stream.time_base)
            self.length = own or self._container.duration / av.time_base
        self.live = not is_file and not self.length
        # Other formats only estimate a length, or give that of the sound.
        self._promised = self.length if self._stream.frames else None
        if tag := re.fullmatch(r"(\d+):(\d+):(\d+)\.\d*", self._stream.metadata.get("DURATION", "")):
            self._promised = sum(
                int(part) * unit for part, unit in zip(tag.groups(), (3600, 60, 1), strict=True)
            )
        if not self.live:
            self.started = _recorded_at(self._container.metadata)
        if is_file:
            with Path(source).open("rb") as file:
                self.digests = [hashlib.file_digest(file, "sha256").hexdigest()]

    def frames(self, start: float = 0.0) -> Generator[Frame, None, None]:
        if self._is_used:
            self.close()
            self._open()
        self._is_used = True
        return self._newest() if self.live else self._recorded(start)

    def close(self) -> None:
        self._container.close()

    def _open(self) -> None:
        with self._faults("cannot be opened as a video"):
            self._container = av.open(self._address, "r", timeout=_SILENCE, **self._options)
        self._stream, self._is_used = self._container.streams.best("video"), False
        if self._stream is None or self._stream.codec_context is None:
            self.close()
            raise InputError(f"{self.name} holds no video that can be decoded.")
        self._stream.codec_context.options = {"max_pixels": str(2 * MAX_FRAME_PIXELS)}

    def _located(self, source: str) -> tuple[str, dict[str, Any]]:
        """Any part of an address can hold a secret, so `name` has none of it."""
        if scheme := re.match(r"(\w+)://", source):
            self.name = f"The {scheme[1].lower()} stream"
            if scheme[1].lower() not in SCHEMES:
                raise InputError(f"A stream's address must begin with one of: {', '.join(SCHEMES)}.")
            return source, {"options": {"rtsp_flags": "prefer_tcp"}}
        self.name = source
        if Path(source).is_file():
            # A playlist that poses as a video must not reach for the network.
            return f"file:{source}", {"container_options": {"protocol_whitelist": "file"}}
        self.name = f"Camera {source}"
        if source.isdecimal() and sys.platform in _CAMERAS:
            kind, device = _CAMERAS[sys.platform]
            return device.format(source), {"format": kind, "options": {"framerate": "30"}}
        if Path(source).is_char_device() or source.startswith("video="):
            return source, {"format": "dshow" if source.startswith("video=") else "v4l2"}
        if re.search(r":.*@|\?.*=", source):
            raise InputError("That is no file. A stream's address begins like rtsp:// or http://.")
        raise InputError(f"{source} does not exist. Give a video, a folder, a camera's number or an address.")

    def _decoded(self) -> Generator[Any, None, None]:
        damaged = 0
        with self._faults("broke off", ends_by_hanging_up=self.live and "://" in self._address):
            for packet in self._container.demux(self._stream):
                try:
                    frames = packet.decode()
                except av.InvalidDataError:
                    damaged += 1
                    if damaged == 1:
                        logger.warning("%s has damaged frames, which are left out.", self.name)
                    continue
                for raw in frames:
                    if raw.width * raw.height > MAX_FRAME_PIXELS:
                        raise InputError(
                            f"{self.name} has {raw.width}×{raw.height} pixels, and the limit is 8192×4320."
                        )
                    yield raw

    def _recorded(self, start: float) -> Generator[Frame, None, None]:
        offset, now, end = None, -1 / self.rate, 0.0
        for raw in self._decoded():
            stamp = raw.time
            # Recordings that were joined begin their clocks again.
            if stamp is not None and (offset is None or stamp + offset < now - 1):
                offset = now + 1 / self.rate - stamp
            now = now + 1 / self.rate if stamp is None else max(now, stamp + offset)
            end = max(now, stamp or 0.0) + max(1 / self.rate, float(raw.duration * (raw.time_base or 0)))
            if now >= start:
                yield _Decoded(time=now, raw=raw, scaler=self._scaler)
        if now < 0:
            raise InputError(f"{self.name} holds no frame that can be decoded. Replace it with a whole copy.")
        if self._promised and end < self._promised - 1:
            raise BrokenFootageError(
                f"{self.name} breaks off after {now:.0f} of its {self._promised:.0f} seconds. "
                "What it shows until then is remembered."
            )

    def _newest(self) -> Generator[Frame, None, None]:
        """A thread decodes, and each frame replaces the last, so a slow reader never falls behind."""
        ready, stop = threading.Condition(), threading.Event()
        waiting: list[Frame] = []
        ending: list[Exception | None] = []
        self.started = started = time.time()

        def decode() -> None:
            fault, now = None, 0.0
            try:
                with closing(self._decoded()) as frames:
                    for raw in frames:
                        if stop.is_set():
                            break
                        now = max(now, time.time() - started)
                        with ready:
                            waiting[:] = [_Decoded(time=now, raw=raw, scaler=self._scaler)]
                            ready.notify()
            except Exception as error:
                fault = error
            with ready:
                ending.append(fault)
                ready.notify()

        thread = threading.Thread(target=decode, daemon=True)
        thread.start()
        try:
            while True:
                with ready:
                    ready.wait_for(lambda: waiting or ending)
                    if not waiting:
                        break
                    frame = waiting.pop()
                yield frame
        finally:
            stop.set()
            thread.join()
        if ending[0]:
            raise ending[0]
        logger.warning("%s has ended.", self.name)

    @contextmanager
    def _faults(self, what: str, ends_by_hanging_up: bool = False) -> Iterator[None]:
        """PyAV's own messages repeat the address."""
        try:
            yield
        except av.FFmpegError as error:
            if ends_by_hanging_up and error.errno == errno.EIO:
                return
            silent = isinstance(error, av.ExitError)
            cause = f"nothing came for {_SILENCE:.0f} seconds" if silent else error.strerror
            raise BrokenFootageError(f"{self.name} {what}: {cause}.") from None


def _recorded_at(metadata: dict[str, str]) -> float | None:
    """An iPhone's own tag survives editing, which sets the usual one anew."""
    for key in ("com.apple.quicktime.creationdate", "creation_time"):
        with suppress(ValueError):
            if (moment := datetime.fromisoformat(metadata.get(key, ""))).year >= _EARLIEST_YEAR:
                return moment.timestamp()
    return None
