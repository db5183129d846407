"""Typed JSON, with errors that say where."""

import json
import re
from pathlib import Path
from typing import Annotated, Any, TypeVar

import msgspec

from sgg_keras.errors import InputError, faults_in
from sgg_keras.graphs.boxes import MAX_COORDINATE

T = TypeVar("T")

Coordinate = Annotated[float, msgspec.Meta(ge=-MAX_COORDINATE, le=MAX_COORDINATE)]
Corners = tuple[Coordinate, Coordinate, Coordinate, Coordinate]
Side = Annotated[int, msgspec.Meta(ge=1, le=int(MAX_COORDINATE))]
Name = Annotated[str, msgspec.Meta(pattern=r"[^\s\x00\u200b\ufeff]")]
FileName = Annotated[str, msgspec.Meta(pattern=r"^[^\x00]+\Z", max_length=4096)]

NOT_UTF8 = "the text is not UTF-8. Save the file again with the encoding UTF-8."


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
