"""The pictures in a folder, and what else in it a user might have meant."""

import logging
import mimetypes
from pathlib import Path

from sgg_keras.errors import InputError
from sgg_keras.pictures.opening import SUFFIXES, picture_size

logger = logging.getLogger(__name__)

# Those that `mimetypes` knows on some systems or none. Most cameras' raw files begin as a TIFF does.
_OTHER_PICTURES = (
    *(".cr2", ".cr3", ".crw", ".dng", ".nef", ".nrw", ".arw", ".orf", ".raf", ".rw2", ".pef", ".srw", ".x3f"),
    *(".raw", ".jxl", ".jxr", ".jp2", ".j2k", ".psd", ".tga", ".exr", ".hdr", ".qoi", ".pcx", ".dcm"),
    ".heics",
)
_NAMED = 20


class Folder:
    """`pictures` are its own files with a picture's suffix, apart from hidden ones, in order of name."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.pictures: list[str] = []
        self._rest: list[Path] = []
        for name in sorted(entry.name for entry in path.iterdir()):
            if name.lower().endswith(SUFFIXES) and name[0] != ".":
                self.pictures.append(str(path / name))
            elif not name.startswith("._"):  # macOS keeps a file's attributes in these.
                self._rest.append(path / name)

    def __fspath__(self) -> str:
        return str(self.path)

    def mention_the_rest(self) -> None:
        files = [path.name for path in self._rest if path.is_file() and _looks_like_a_picture(path)]
        folders = [path.name for path in self._rest if path.is_dir() and path.name[0] != "."]
        for names, kind, remedy in (
            (files, "what look like pictures", "Save them as JPEG or PNG, under visible names that end so."),
            (folders, "subfolders", "Name them too, or a dataset's annotation file."),
        ):
            if names:
                more = f" and {len(names) - _NAMED} more" if len(names) > _NAMED else ""
                listed = ", ".join(names[:_NAMED]) + more
                logger.warning("%s: left out %s: %s. %s", self.path, kind, listed, remedy)


def _looks_like_a_picture(path: Path) -> bool:
    kind = mimetypes.guess_type(path)[0] or ""
    if kind.startswith("image/") or path.name.lower().endswith(SUFFIXES + _OTHER_PICTURES):
        return True
    try:
        picture_size(path)
    except InputError:
        return False
    return True
