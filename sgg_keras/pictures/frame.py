"""A picture, with where and when it comes from."""

import hashlib
from dataclasses import dataclass
from pathlib import Path

from PIL import Image

from sgg_keras.errors import InputError
from sgg_keras.files import is_file
from sgg_keras.graphs.scene_graph import SceneGraph
from sgg_keras.pictures.opening import open_picture, picture_size


@dataclass(frozen=True, eq=False)
class Frame:
    pixels: Image.Image | None = None
    """Upright, where they are in memory. They may be reduced: a graph's boxes refer to its own size."""
    source: Path | None = None
    """The file, which is read only when the pixels are needed."""
    time: float | None = None
    """In seconds, where it is known."""

    @classmethod
    def of(cls, scene: SceneGraph) -> "Frame":
        """The scene's frame, or else the file that it names. It may have neither."""
        return scene.frame or cls(source=scene.image_path)

    def exists(self) -> bool:
        return self.pixels is not None or is_file(self.source)

    def size(self) -> tuple[int, int]:
        return self.pixels.size if self.pixels is not None else picture_size(self._file())

    def open(self, at_least: tuple[int, int] | None = None) -> Image.Image:
        return self.pixels if self.pixels is not None else open_picture(self._file(), at_least)

    def content(self) -> bytes:
        """The raw pixels, or else the file's bytes."""
        try:
            return self.pixels.tobytes() if self.pixels is not None else self._file().read_bytes()
        except OSError as error:
            raise InputError(f"{self.source} cannot be read: {error.strerror}. Check the path.") from None

    def digest(self, more: str = "") -> bytes:
        """Of the picture's content and `more`, so that neither a new name nor an old date misleads."""
        form = f"{self.pixels.mode} {self.pixels.size}" if self.pixels else ""
        return hashlib.sha256(form.encode() + self.content() + more.encode()).digest()

    def _file(self) -> Path:
        if self.source is None:
            raise InputError("This needs the picture itself, but the scene names no `image`.")
        return self.source
