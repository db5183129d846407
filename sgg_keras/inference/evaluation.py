"""`evaluate`: a stored model's figures on its own data or on other data."""

import json
from pathlib import Path
from typing import Any

from sgg_keras.errors import InputError
from sgg_keras.inference.loading import load
from sgg_keras.settings import locate, read_yaml
from sgg_keras.tasks import run_folder
from sgg_keras.tasks.loading import task_from
from sgg_keras.tasks.squat_evaluation import evaluate_squat
from sgg_keras.tasks.squat_task import SquatTask


def evaluate(
    model: str | Path,
    data: str | Path | None = None,
    split: str | None = None,
    mode: str | None = None,
    balance: float | None = None,
    detections: str | Path | None = None,
) -> dict[str, Any]:
    """Scores a pretrained name, a run folder or a `.keras` file, by default on its task's test split."""
    loaded = load(model).model
    if loaded is None:
        raise InputError(f"{model} is not trained on any data. Use `predict --json` and then `score`.")
    folder = Path(model)
    if (folder / run_folder.RECORD).is_file():
        values = run_folder.read_config(folder)
    else:
        values = (
            json.loads(loaded.task_config)
            if loaded.task_config
            else read_yaml(locate("squat", "configs", "task")) | {"name": str(model)}
        )
    own_data = values.get("data", {}).get("path")
    is_own = data is None or (own_data is not None and Path(data).resolve() == Path(own_data).resolve())
    overrides: dict[str, Any] = {}
    if values["kind"] == "squat":
        overrides = {"detector": None} | (
            {"data.detections": detections, "mode": "sgdet"} if detections else {}
        )
        if not is_own and Path(str(data)).exists() and not _is_fashion_mnist_or_recipe(Path(str(data))):
            overrides |= {"data.recipe": None, "data.detections": detections, "mode": None}
    elif detections:
        raise InputError("Canvas models find the items themselves. Leave out --detections.")
    task = task_from(values, str(model), data, overrides)
    if isinstance(task, SquatTask) and not is_own:
        # The model was not trained on a part of this data, so none is cut off for training.
        graphs = task.source.for_testing(split)
        result = evaluate_squat(loaded, task.source, graphs, mode or task.config.mode, balance)
        return result | {"split": split or "test"}
    return task.evaluate(loaded, split or "test", mode, balance)


def _is_fashion_mnist_or_recipe(path: Path) -> bool:
    return path.suffix in (".yaml", ".yml") or any(path.glob("train-images-idx3-ubyte*"))
