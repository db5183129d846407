"""Finds a dataset's files, and the pictures that a labelling tool names by its own paths and addresses."""

import logging
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path
from urllib.parse import unquote

from sgg_keras.data.formats.building import tidy_path
from sgg_keras.files import is_file

logger = logging.getLogger(__name__)

# Where the annotations of any format may lie in a dataset's folder.
DATA_FILES = tuple(f"{place}*.{kind}" for place in ("", "annotations/") for kind in ("json", "jsonl", "h5"))
_HIDDEN = (".", "__MACOSX")
# Label Studio puts this before the name of an upload, and of a picture that it exports.
_PREFIX = re.compile(r"^[0-9a-f]{8}(-|__)")


def visible(folder: Path, *patterns: str) -> list[Path]:
    """The matches in order, without hidden ones such as the `._` files that macOS adds to copies."""
    found = sorted({path.relative_to(folder) for pattern in patterns for path in folder.glob(pattern)})
    return [folder / path for path in found if not any(part.startswith(_HIDDEN) for part in path.parts)]


def note_unread(folder: Path, used: Iterable[Path], *patterns: str) -> None:
    """Names the data files of a folder that were passed over, since one may be a split or its relations."""
    read = set(used)
    others = [path for path in visible(folder, *patterns) if path not in read] if folder.is_dir() else []
    if others:
        names = ", ".join(path.relative_to(folder).as_posix() for path in others[:6])
        more = f" and {len(others) - 6} more" * (len(others) > 6)
        logger.warning("%s: did not read %s%s. To use one, name that file.", folder, names, more)


def first_folder(root: Path, *names: str) -> Path:
    """The first of these folders under `root` that exists, or else `root`."""
    return next((root / name for name in names if (root / name).is_dir()), root)


def locate(names: Iterable[str], file: Path) -> dict[str, tuple[str, Path]]:
    """For each name in an annotation file, the `image` and the `folder` that lead to its picture.

    The longest end of the path that is found wins. A name that leads nowhere is kept, as a key.
    """
    listings = {folder: {path.name for path in folder.iterdir()} for folder in _folders(file)}
    # An upload's spaces become underscores.
    spaced = {name.replace(" ", "_"): name for each in listings.values() for name in each if " " in name}

    def find(path: str) -> tuple[str, Path] | None:
        for tail in _tails(path, spaced):
            first = tail.partition("/")[0]
            for folder, listing in listings.items():
                if (tail == path or first in listing) and is_file(folder / tail):
                    return tail, folder
        return None

    paths = {name: _path(name) for name in names}
    found = {path: place for path in set(paths.values()) if (place := find(path))}
    claims = Counter(found.values())
    if shared := sorted(path for path, place in found.items() if claims[place] > 1 and place[0] != path):
        logger.warning(
            "%s: %d pictures, such as %s, count as missing, since several names lead to one file. "
            "Keep the folders or prefixes that tell them apart.",
            *(file, len(shared), shared[0]),
        )
    for path in shared:
        del found[path]
    return {name: found.get(path, (path, file.parent)) for name, path in paths.items()}


def _folders(file: Path) -> list[Path]:
    """Where COCO itself and the labelling tools put the pictures, as seen from the annotations."""
    subset = re.sub("^(instances|annotations)_", "", file.stem)
    homes = (file.parent, file.parent / "..") if file.parent.name == "annotations" else (file.parent,)
    names = (subset, f"images/{subset}", "", "images", "data", "media")
    return [folder for name in names for home in homes if (folder := home / name).is_dir()]


def _path(name: str) -> str:
    """The path in an address such as /data/local-files/?d=a%20b.jpg. Other names are paths already."""
    if "/data/local-files" in name and "?d=" in name:
        name = unquote(name.partition("?d=")[2])
    elif name.startswith(("/data/upload/", "http://", "https://")):
        name = unquote(name)
    return tidy_path(name).replace("\x00", "") or "."


def _tails(path: str, spaced: dict[str, str]) -> Iterator[str]:
    parts = path.split("/")
    yield from ("/".join(parts[start:]) for start in range(len(parts)))
    # A signed address ends in a query.
    name = path.partition("?")[0].rpartition("/")[2]
    original = _PREFIX.sub("", name)
    yield from (name, unquote(name), original, spaced.get(original, original))
