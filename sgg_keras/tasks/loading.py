"""From a task's name or YAML file to the task."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from sgg_keras.data.formats.tools.yolo import is_description
from sgg_keras.pretrained import PRETRAINED
from sgg_keras.settings import locate, read_yaml, shipped
from sgg_keras.tasks.canvas.task import CanvasTask
from sgg_keras.tasks.config import assign, override, parse_config
from sgg_keras.tasks.photos.task import PhotosTask
from sgg_keras.tasks.squat.stages import squat_task
from sgg_keras.tasks.starting import adopt_settings, check_kind
from sgg_keras.tasks.task import Task

_MAKERS: dict[str, Any] = {"canvases": CanvasTask, "squat": squat_task, "photos": PhotosTask}
_ABOUT_ATTENTION = {"model.message_passing", "training.min_attention_images"}
_PATHS = ("search", "start", "data.path", "data.recipe", "data.detections")


def load_task(
    task: str | Path,
    data: str | Path | None = None,
    overrides: Mapping[str, Any] | None = None,
    start: str | Path | None = None,
) -> Task:
    """The task with that name, or in that YAML file.

    Args:
        data: A dataset; or for generated pictures a recipe, or the folder of Fashion-MNIST's idx files.
        overrides: Dotted keys and their values, such as `{"training.epochs": 3}`.
        start: A model to fine-tune. The task takes the shape of its layers, and adds the data's names to it.
    """
    path = locate(task, "configs", "task")
    values = {"name": path.stem} | read_yaml(path)
    _anchor_paths(values, path.parent)
    if start is not None:
        values["start"] = start
        adopt_settings(values, start)
    return task_from(values, path.name, data, overrides)


def task_from(
    values: dict[str, Any],
    source: str,
    data: str | Path | None = None,
    overrides: Mapping[str, Any] | None = None,
) -> Task:
    if data is not None:
        is_recipe = is_recipe_file(Path(data)) or (
            str(data) in shipped("synthetic") and not Path(data).exists()
        )
        assign(values, "data.recipe" if is_recipe else "data.path", str(data))
    # A detector that is asked for by name is never dropped.
    if values.get("kind") == "squat" and {"detector", "detector.kind"} & set(overrides or ()):
        assign(values, "data.pictures", "required")
    # Nor is attention, once a setting says when to use it.
    if values.get("kind") == "squat" and _ABOUT_ATTENTION & set(overrides or ()):
        assign(values, "training.choose_attention", False)
    override(values, overrides or {})
    config = parse_config(values, source)
    if config.start:
        check_kind(values["kind"], config.start)
    return _MAKERS[values["kind"]](config)


def is_recipe_file(path: Path) -> bool:
    return path.suffix in (".yaml", ".yml") and not is_description(path)


def _anchor_paths(values: dict[str, Any], folder: Path) -> None:
    """A relative path in a task's file is relative to that file."""
    for key in _PATHS:
        section, _, name = key.rpartition(".")
        node = values.get(section) if section else values
        if (
            isinstance(node, dict)
            and isinstance(node.get(name), str)
            and node[name]
            and not (key == "start" and node[name] in PRETRAINED)
            and (folder / node[name]).exists()
        ):
            node[name] = str((folder / node[name]).absolute())
