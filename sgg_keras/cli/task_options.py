"""The options by which commands name and change a task."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from sgg_keras.cli.terminal import start_keras
from sgg_keras.errors import InputError

if TYPE_CHECKING:
    from sgg_keras.tasks.task import Task

TaskName = Annotated[str, Argument(help="A name from `list`, or a YAML file.")]
Data = Annotated[str | None, Option(help="A dataset, a recipe, or the folder of Fashion-MNIST's idx files.")]
Mode = Annotated[str | None, Option(help="For SQUAT: predcls, sgcls or sgdet.")]
Detections = Annotated[
    Path | None, Option(help="A scene-graph file of your own detector's objects, for SGDet.")
]
Start = Annotated[
    str | None,
    Option("--from", metavar="MODEL", help="Fine-tune this pretrained name, run folder or .keras file."),
]
Out = Annotated[Path | None, Option(help="The run folder. Default: under runs/, named after the task.")]
Overrides = Annotated[
    list[str] | None,
    Option("--set", metavar="KEY=VALUE", help="Change a setting, such as training.epochs=3. Repeatable."),
]


def task_of(
    name: str,
    data: str | None,
    settings: list[str] | None,
    mode: str | None = None,
    detections: Path | None = None,
    start: str | None = None,
) -> "Task":
    from sgg_keras.settings import locate

    locate(name, "configs", "task")  # A mistyped name is refused before TensorFlow takes seconds to start.
    overrides = {key: value for key, value in (("mode", mode), ("data.detections", detections)) if value}
    overrides |= parse_overrides(settings)
    start_keras(to_train=True)
    from sgg_keras.tasks.loading import load_task

    return load_task(name, data, overrides, start)


def parse_overrides(settings: list[str] | None) -> dict[str, Any]:
    from sgg_keras.settings import parse_yaml

    overrides = {}
    for setting in settings or ():
        key, equals, value = setting.partition("=")
        if not equals:
            raise InputError(f"--set {setting}: expected KEY=VALUE, such as training.epochs=3.")
        overrides[key.strip()] = parse_yaml(value, f"--set {key}")
    return overrides
