"""Typed settings, read from the YAML files that ship with the package or from the user's own."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Self

import pydantic
import yaml

from sgg_keras.errors import InputError, suggestion

MAX_BYTES = 1_000_000
MAX_DEPTH = 20

Rate = Annotated[float, pydantic.Field(ge=0, lt=1)]


class Settings(pydantic.BaseModel):
    """Immutable, and a mistyped key is an error with a suggestion."""

    model_config = pydantic.ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    @pydantic.model_validator(mode="before")
    @classmethod
    def _known_keys(cls, values: Any) -> Any:
        for key in values if isinstance(values, dict) else ():
            if key not in cls.model_fields:
                raise ValueError(f"unknown key {key!r}. {suggestion(str(key), cls.model_fields)}")
        return values

    @classmethod
    def parse(cls, values: Any, source: str | Path) -> Self:
        """Validates `values`; `source` names where they came from in the error."""
        try:
            return cls.model_validate(values)
        except pydantic.ValidationError as error:
            faults = "; ".join(_describe(fault) for fault in error.errors())
            raise InputError(f"{source}: {faults}") from None


def _describe(fault: Mapping[str, Any]) -> str:
    place = ".".join(map(str, fault["loc"])) or "top level"
    if fault["type"] == "value_error":
        return f"{place}: {fault['ctx']['error']}"
    received = "" if fault["type"] == "missing" else f", received {fault['input']!r:.80}"
    return f"{place}: {fault['msg']}{received}"


def shipped(folder: str) -> dict[str, Path]:
    """The YAML files of `configs`, `tuning` or `synthetic` by name, in a wheel or in a checkout."""
    package = Path(__file__).parent
    home = package / folder if (package / folder).is_dir() else package.parent / folder
    return {path.stem: path for path in sorted(home.glob("*.yaml"))}


def locate(name: str | Path, folder: str, what: str) -> Path:
    """The shipped file called `name`, or else the file at that path."""
    names = shipped(folder)
    if str(name) in names:
        return names[str(name)]
    if os.path.isfile(name):  # noqa: PTH113 (Path.is_file raises on names that no file can have)
        return Path(name)
    raise InputError(f"{str(name)!r} is neither a {what} nor a YAML file. {suggestion(str(name), names)}")


class _SafeLoader(yaml.SafeLoader):
    """PyYAML would silently keep the last of two equal keys."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        mapping = super().construct_mapping(node, deep)
        keys = [key.value for key, _ in node.value]
        if len(mapping) < len(keys):
            raise ValueError(f"the key {max(keys, key=keys.count)!r} is there twice; merge the two")
        return mapping


def parse_yaml(text: str | bytes, source: str | Path) -> Any:
    """Plain YAML values: no tags that run code, no aliases, and bounded nesting."""
    try:
        depth = 0
        for event in yaml.parse(text, yaml.SafeLoader):
            depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
            if depth > MAX_DEPTH:
                raise ValueError(f"nested more than {MAX_DEPTH} levels deep")
            if isinstance(event, yaml.AliasEvent):
                raise ValueError(f"write out the value of the alias *{event.anchor}")
        return yaml.load(text, _SafeLoader)
    except (yaml.YAMLError, ValueError, KeyError, AttributeError) as error:
        raise InputError(f"{source} is not usable YAML: {error}") from None


def read_yaml(path: Path) -> dict[str, Any]:
    if path.stat().st_size > MAX_BYTES:
        raise InputError(f"{path} is larger than {MAX_BYTES:,} bytes, so it is no settings file.")
    values = parse_yaml(path.read_bytes(), path)
    if not isinstance(values, dict):
        found = "nothing" if values is None else f"{values!r:.60}"
        raise InputError(f"{path} must hold `key: value` lines, but holds {found}.")
    return values
