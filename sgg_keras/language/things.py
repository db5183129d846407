"""Everyday things: their names, and the kinds that they are of."""

from functools import cache
from pathlib import Path
from typing import NamedTuple

import yaml


class Entry(NamedTuple):
    names: tuple[str, ...]
    """The label, and then other names for the same thing."""
    kind: str


@cache
def everyday_things() -> dict[str, Entry]:
    """By label."""
    kinds = yaml.load(Path(__file__).with_suffix(".yaml").read_bytes(), yaml.CSafeLoader)
    entries = (Entry(tuple(line.split(" / ")), kind) for kind, lines in kinds.items() for line in lines)
    return {entry.names[0]: entry for entry in entries}


def kind_of(label: str) -> str | None:
    entry = everyday_things().get(label)
    return entry.kind if entry else None
