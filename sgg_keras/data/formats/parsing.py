"""What all readers share: typed JSON, tidy names, and errors that say where."""

import json
import logging
import re
import unicodedata
from collections.abc import Iterable, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Annotated, Any, TypeVar

import msgspec
import numpy as np

from sgg_keras.errors import InputError, faults_in
from sgg_keras.graphs.boxes import MAX_COORDINATE, check_corners
from sgg_keras.graphs.scene_graph import SceneGraph

logger = logging.getLogger(__name__)

T = TypeVar("T")

Coordinate = Annotated[float, msgspec.Meta(ge=-MAX_COORDINATE, le=MAX_COORDINATE)]
Corners = tuple[Coordinate, Coordinate, Coordinate, Coordinate]
Side = Annotated[int, msgspec.Meta(ge=1, le=int(MAX_COORDINATE))]
Name = Annotated[str, msgspec.Meta(pattern=r"[^\s\x00\u200b\ufeff]")]
FileName = Annotated[str, msgspec.Meta(pattern=r"^[^\x00]+\Z", max_length=4096)]

# Where the annotations of any format may lie in a dataset's folder.
DATA_FILES = tuple(f"{place}*.{kind}" for place in ("", "annotations/") for kind in ("json", "jsonl", "h5"))

_INVISIBLE = dict.fromkeys(map(ord, "\x00\u200b\ufeff"))
NOT_UTF8 = "the text is not UTF-8. Save the file again with the encoding UTF-8."
_SOUNDS_LIKE_RELATIONS = re.compile(
    r"(^|[\W_])(rels?($|[\W_])|relation|tripl|edges|predicates)", re.IGNORECASE
)


@lru_cache(maxsize=1 << 16)
def tidy(name: str) -> str:
    """One spelling for names that look alike. The cache also makes equal names share one string."""
    tidied = " ".join(unicodedata.normalize("NFC", name).translate(_INVISIBLE).split())
    if tidied and tidied != name:
        logger.info("Reading the name %r as %r.", name, tidied)
    return tidied


def tidy_path(name: str) -> str:
    return name.strip().replace("\\", "/")


def read_text(path: Path) -> str:
    try:
        return path.read_text("utf-8-sig")
    except UnicodeDecodeError:
        raise InputError(f"{path}: {NOT_UTF8}") from None
    except FileNotFoundError:
        raise InputError(f"{path}: this file is needed but missing.") from None


def decode(text: str, schema: type[T]) -> T:
    """JSON as `schema`. The error names the field or, for broken syntax, the position."""
    try:
        return msgspec.json.decode(text, type=schema, strict=False)
    except (msgspec.DecodeError, UnicodeError, RecursionError):
        # Python's parser gives positions, and reads the NaN that Python writes, so its field can be named.
        return convert(_parse_slowly(text), schema)


def convert(value: Any, schema: type[T]) -> T:
    try:
        return msgspec.convert(value, schema, strict=False, str_keys=True)
    except msgspec.ValidationError as error:
        problem, _, field = str(error).partition(" - at `$")
        if problem.startswith(("Expected `float` >=", "Expected `float` <=")):
            problem = f"{problem}, but it is NaN or out of range"
        elif "matching regex" in problem:
            problem = "Expected a name, but it is empty or holds a NUL"
        raise InputError(f"{field.strip('.`') or 'top level'}: {problem}.") from None


def _parse_slowly(text: str) -> Any:
    try:
        text.encode()
        value = json.loads(text)
        msgspec.json.encode(value)  # Refuses half a surrogate pair, which Python lets through.
    except json.JSONDecodeError as error:
        line = f"line {error.lineno}, " if "\n" in text else ""
        fields = re.findall(r'"(\w+)"\s*:', text[max(0, error.pos - 200) : error.pos])
        after = f", after `{fields[-1]}`" if fields else ""
        ends_early = error.pos >= len(text.rstrip()) or error.msg.startswith("Unterminated")
        cause = "it is truncated" if ends_early else f"unexpected {text[error.pos : error.pos + 20]!r}"
        raise InputError(f"not valid JSON at {line}column {error.colno}{after}: {cause}.") from None
    except UnicodeError:
        raise InputError(NOT_UTF8) from None
    except (RecursionError, ValueError):
        raise InputError("the JSON is nested too deeply, or holds a number that is too long.") from None
    return value


def read_json(path: Path, schema: type[T]) -> T:
    text = read_text(path)
    with faults_in(path):
        return decode(text, schema)


def read_names(path: Path) -> tuple[str, ...]:
    """A JSON list of names, or a name on each line."""
    text = read_text(path)
    listed = path.suffix.lower() == ".json" or text.lstrip().startswith(("[", "{"))
    names = tuple(filter(None, map(tidy, read_json(path, list[Name]) if listed else text.splitlines())))
    if not names:
        raise InputError(f"{path} is empty. It needs a JSON list of names, or a name on each line.")
    return names


def refuse_misplaced_relations(text: str, expected: str, known: Iterable[str] = ()) -> None:
    """Relations under another key would otherwise pass for an image that nobody labelled."""
    for key, value in decode(text, dict[str, Any]).items():
        if (
            _SOUNDS_LIKE_RELATIONS.search(key)
            and key not in known
            and value
            and isinstance(value, list | dict)
        ):
            raise InputError(f"looked for relations under `{expected}`, but found `{key}`. Rename that key.")


def name_at(names: Sequence[str], index: int, field: str) -> str:
    if not 0 <= index < len(names):
        raise InputError(f"{field}: {index} is not among the {len(names)} names, which count from 0.")
    return names[index]


def checked_graph(
    labels: Iterable[str], boxes: Sequence[Any] | None, rows: Sequence[tuple[int, str, int]], **fields: Any
) -> SceneGraph:
    """A graph from (subject index, predicate, object index) rows, with its indices and boxes checked."""
    names = tuple(labels)
    ends = [end for s, _, o in rows for end in (s, o)]
    if ends and not 0 <= min(ends) <= max(ends) < len(names):
        at = next(at for at, end in enumerate(ends) if not 0 <= end < len(names))
        raise InputError(
            f"relations[{at // 2}].{('subject', 'object')[at % 2]}: {ends[at]} is not the index of one of "
            f"the {len(names)} objects, which count from 0."
        )
    graph = SceneGraph(
        labels=names,
        boxes=None if boxes is None else np.array(boxes, np.float64).reshape(-1, 4),
        pairs=np.array(ends, np.int64).reshape(-1, 2),
        predicates=tuple([row[1] for row in rows]),
        **fields,
    )
    check_corners(graph)
    return graph


def merged_graph(relations: Iterable[tuple[Any, str, Any]], **fields: Any) -> SceneGraph:
    """A graph from ((label, box), predicate, (label, box)) rows, in which equal objects are one."""
    objects: dict[tuple[str, Any], int] = {}
    rows = [
        (objects.setdefault(s, len(objects)), predicate, objects.setdefault(o, len(objects)))
        for s, predicate, o in relations
    ]
    return checked_graph((label for label, _ in objects), [box for _, box in objects], rows, **fields)


def visible(folder: Path, *patterns: str) -> list[Path]:
    """The matches in order, without hidden ones such as the `._` files that macOS adds to copies."""
    return [
        path
        for path in sorted({path for pattern in patterns for path in folder.glob(pattern)})
        if not any(part.startswith((".", "__MACOSX")) for part in path.relative_to(folder).parts)
    ]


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
