"""From what a reader has parsed to tidy names and checked graphs."""

import logging
import re
import unicodedata
from collections.abc import Iterable, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from sgg_keras.data.formats.parsing import Name, decode, read_json, read_text
from sgg_keras.errors import InputError
from sgg_keras.graphs.boxes import check_corners
from sgg_keras.graphs.scene_graph import SceneGraph

logger = logging.getLogger(__name__)

Row = tuple[int, str, int]
_INVISIBLE = dict.fromkeys(map(ord, "\x00\u200b\ufeff"))
_RELATION_KEY = re.compile(r"(^|[\W_])(rels?($|[\W_])|relation|tripl|edges|predicates)", re.IGNORECASE)


@lru_cache(maxsize=1 << 16)
def tidy(name: str) -> str:
    """One spelling for names that look alike. The cache also makes equal names share one string."""
    tidied = " ".join(unicodedata.normalize("NFC", name).translate(_INVISIBLE).split())
    if tidied and tidied != name:
        logger.info("Reading the name %r as %r.", name, tidied)
    return tidied


def tidy_path(name: str) -> str:
    return name.strip().replace("\\", "/")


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
        if _RELATION_KEY.search(key) and key not in known and value and isinstance(value, list | dict):
            raise InputError(f"looked for relations under `{expected}`, but found `{key}`. Rename that key.")


def name_at(names: Sequence[str], index: int, field: str) -> str:
    if not 0 <= index < len(names):
        raise InputError(f"{field}: {index} is not among the {len(names)} names, which count from 0.")
    return names[index]


def checked_graph(labels: Iterable[str], boxes: Any, rows: Sequence[Row], **fields: Any) -> SceneGraph:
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
