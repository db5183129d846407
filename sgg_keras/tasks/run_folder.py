"""A run's folder: claimed by one command at a time, and resumed only with the same config and data."""

import json
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import filelock
import yaml

from sgg_keras import __version__
from sgg_keras.errors import InputError
from sgg_keras.files import PARTIAL_PREFIX, atomic
from sgg_keras.settings import read_yaml
from sgg_keras.tasks.task import Task

FORMAT_VERSION = 2
RECORD, CONFIG, MODEL, METRICS = "run.json", "config.yaml", "model.keras", "metrics.json"
_LOCK = ".lock"
# Data may move, since its content is compared; and words about a task do not change it.
_FREE_TO_CHANGE = {
    "description",
    "duration",
    "search",
    "data.path",
    "data.detections",
    "data.recipe.description",
}


def write_json(path: Path, values: Any) -> None:
    with atomic(path) as partial:
        partial.write_text(json.dumps(values, indent=2, allow_nan=False) + "\n", encoding="utf-8")


def write_config(folder: Path, task: Task) -> None:
    with atomic(folder / CONFIG) as partial:
        text = yaml.safe_dump(task.config.model_dump(mode="json"), sort_keys=False, allow_unicode=True)
        partial.write_text(text, encoding="utf-8")


def read_record(folder: Path) -> dict[str, Any]:
    try:
        record = json.loads((folder / RECORD).read_bytes())
        version = int(record["format_version"])
    except (ValueError, KeyError, TypeError) as error:
        raise InputError(
            f"{folder / RECORD} is damaged ({error}). Choose another folder with --out."
        ) from None
    if version > FORMAT_VERSION:
        raise InputError(
            f"{folder} was written by sgg-keras {record.get('written_by')} in format {version}, and this is "
            f"{__version__}, which reads format {FORMAT_VERSION}. Upgrade sgg-keras."
        )
    return record


def read_config(folder: Path) -> dict[str, Any]:
    """The config of the model in `folder`: for a search, the winner's."""
    read_record(folder)
    return read_yaml(folder / CONFIG)


def finished_metrics(folder: Path) -> dict[str, Any] | None:
    """Written last, so that it marks a finished run."""
    done = (folder / METRICS).is_file() and (folder / MODEL).is_file()
    return json.loads((folder / METRICS).read_bytes()) if done else None


@contextmanager
def claimed(
    folder: Path, task: Task, command: str, settings: Mapping[str, Any] | None = None
) -> Iterator[None]:
    """Holds `folder` for `command` on `task`. The command's own `settings` must not change either."""
    asked = {
        "command": command,
        "settings": task.config.model_dump(mode="json") | dict(settings or {}),
        "data": task.fingerprints(),
    }
    if folder.exists() and not (folder / RECORD).exists():
        others = (
            [path for path in folder.iterdir() if not path.name.startswith((_LOCK, PARTIAL_PREFIX))]
            if folder.is_dir()
            else [folder]
        )
        if others:
            raise InputError(
                f"{folder} exists and is not a run folder. Choose a new or empty one with --out."
            )
    folder.mkdir(parents=True, exist_ok=True)
    lock = filelock.FileLock(folder / _LOCK, timeout=0)
    try:
        lock.acquire()
    except filelock.Timeout:
        raise InputError(
            f"Another command is using {folder}. Wait for it, or choose another with --out."
        ) from None
    try:
        for leftover in list(folder.rglob(f"{PARTIAL_PREFIX}*")):
            shutil.rmtree(leftover, ignore_errors=True)
        if _holds_work(folder):
            _check_unchanged(folder, task, asked)
        else:
            write_json(
                folder / RECORD, {"format_version": FORMAT_VERSION, "written_by": __version__, **asked}
            )
        yield
    finally:
        lock.release()


def _holds_work(folder: Path) -> bool:
    """A command that failed at its start leaves none, so the corrected one may have its folder."""
    return any(path.is_file() and path.name not in (_LOCK, RECORD, CONFIG) for path in folder.rglob("*"))


def _check_unchanged(folder: Path, task: Task, asked: Mapping[str, Any]) -> None:
    record = read_record(folder)
    if record["settings"]["kind"] == asked["settings"]["kind"]:
        # Settings that are newer than the run take their defaults.
        form = type(task.config)
        stored = {key: value for key, value in record["settings"].items() if key in form.model_fields}
        record["settings"] |= form.parse(stored, folder / RECORD).model_dump(mode="json")
    before, now = (dict(_flattened(side["settings"])) for side in (record, asked))
    changes = [
        f"{key} was {before.get(key)!r} and is now {now.get(key)!r}"
        for key in dict.fromkeys([*before, *now])
        if before.get(key) != now.get(key) and key not in _FREE_TO_CHANGE
    ]
    if record["command"] != asked["command"]:
        changes = [f"it was made by `{record['command']}`"]
    changes = changes or [
        f"{part} have changed" for part in asked["data"] if record["data"].get(part) != asked["data"][part]
    ]
    if changes:
        listed = "; ".join(changes[:6]) + (f"; and {len(changes) - 6} more" if len(changes) > 6 else "")
        raise InputError(
            f"{folder} holds a different run: {listed}. Undo that, or choose another folder with --out."
        )


def _flattened(values: Any, prefix: str = "") -> Iterator[tuple[str, Any]]:
    if isinstance(values, dict | list):
        for key, value in values.items() if isinstance(values, dict) else enumerate(values):
            yield from _flattened(value, f"{prefix}{key}.")
    else:
        yield prefix[:-1], values
