"""`train`: every stage of a task, into a run folder."""

import logging
import math
import shutil
from pathlib import Path
from typing import Any

from sgg_keras.drawing.runs import draw_curves, draw_samples
from sgg_keras.models.storage import plain_copy, write_model
from sgg_keras.tasks.loading import load_task
from sgg_keras.tasks.task import Task
from sgg_keras.training import run_folder
from sgg_keras.training.choosing import fit_best
from sgg_keras.training.device import mention_device
from sgg_keras.training.distribution import attend, is_chief, strategy
from sgg_keras.training.fitting import CHECKPOINTS

logger = logging.getLogger(__name__)

_SAMPLES = 6


def train(task: Task | str | Path, out: str | Path | None = None) -> dict[str, Any]:
    """Trains and tests one model in `out`, by default `runs/NAME`. The same call again resumes it.

    Returns the test figures, as in the folder's `metrics.json`; on a host other than the chief, nothing.
    """
    task = task if isinstance(task, Task) else load_task(task)
    mention_device()
    folder = Path(out or Path("runs") / Path(task.config.name).name)
    task = run_folder.as_recorded(folder, task)
    if not is_chief():
        attend(task)
        return {}
    with run_folder.claimed(folder, task, "train"):
        if strategy() and run_folder.finished_metrics(folder):
            attend(task)
        return train_in(folder, task)


def train_in(
    folder: Path,
    task: Task,
    seconds: float = math.inf,
    extras: dict[str, Any] | None = None,
    start: Path | None = None,
) -> dict[str, Any]:
    """Trains as `fit` does, in a folder that the caller has claimed. `extras` are added to the metrics."""
    if (metrics := run_folder.finished_metrics(folder)) is not None:
        logger.info("%s is finished already. For a new run, choose another folder with --out.", folder)
        # Figures from before format 3 were taken on every test image, whether or not training had it too.
        misleading = "held_out" not in metrics and task.repeats_test_images()
        return metrics | {"held_out": False} if misleading else metrics
    run_folder.write_config(folder, task)
    learnt, history, chosen = fit_best(task.learning_stage(), folder, seconds, start)
    if history and history[-1]["planned_epochs"] < task.config.training.epochs:
        run_folder.write_config(folder, task.with_overrides({"training.epochs": len(history)}))
    # What is calibrated and tested is the float32 model that the user gets.
    model = task.finish(plain_copy(learnt))
    write_model(model, folder / run_folder.MODEL)
    if history:
        draw_curves(history, task.config.training.monitor, task.config.name, folder / "curves.png")
    draw_samples(task.samples(model, _SAMPLES), folder / "samples.png")
    metrics = task.test(model) | {"task": task.config.name, "history": history} | (extras or {})
    if chosen:
        metrics["chosen"] = metrics.get("chosen", {}) | chosen
    run_folder.write_json(folder / run_folder.METRICS, metrics)
    shutil.rmtree(folder / CHECKPOINTS, ignore_errors=True)
    logger.info("The model, its figures and its pictures are in %s", folder)
    return metrics
