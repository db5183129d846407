"""Trains each of a task's alternatives, and keeps the one that does best on validation data."""

import logging
import shutil
import time
from pathlib import Path
from typing import Any

from sgg_keras.models.relation_model import RelationModel
from sgg_keras.tasks.task import Task
from sgg_keras.training.fitting import CHECKPOINTS, LOGS, History, fit

logger = logging.getLogger(__name__)


def fit_best(
    task: Task, run: Path, seconds: float, start: Path | None
) -> tuple[RelationModel, History, dict[str, Any]]:
    """As `fit`, with a record of any choice. Of equals the last wins, which is the simplest."""
    alternatives = task.alternatives()
    if not alternatives:
        return task.build_model(), [], {}
    # The weights in `start` fit only the task as it is.
    if len(alternatives) == 1 or start:
        return *fit(task, run, seconds, start), {}
    end, results, folders = time.monotonic() + seconds, {}, {}
    for place, (name, alternative) in enumerate(alternatives.items()):
        logger.info("Training the head %s.", name)
        folders[name] = run / CHECKPOINTS / name.replace(" ", "-")
        results[name] = fit(
            alternative, folders[name], (end - time.monotonic()) / (len(alternatives) - place)
        )
    figures = {name: max(row.get("score", 0.0) for row in rows) for name, (_, rows) in results.items()}
    best = max(reversed(figures), key=figures.__getitem__)
    shutil.copytree(folders[best] / LOGS, run / LOGS, dirs_exist_ok=True)
    choice = {"name": best, "by": " and ".join(task.config.training.monitor), "validation": figures}
    return *results[best], {"head": choice}
