"""The `tune` command."""

import os
from collections.abc import Mapping
from typing import Annotated, Any

from typer import Option, Typer

from sgg_keras.cli.results import print_result
from sgg_keras.cli.task_options import Data, Detections, Mode, Out, Overrides, Start, TaskName, task_of
from sgg_keras.cli.terminal import JsonFlag, percent, print_table

commands = Typer()


@commands.command()
def tune(
    task: TaskName,
    minutes: Annotated[
        float | None, Option(help="For the search and the winner together. Default: the search space's.")
    ] = None,
    workers: Annotated[int, Option(min=1, help="How many trials run at a time on this machine.")] = 1,
    data: Data = None,
    mode: Mode = None,
    detections: Detections = None,
    start: Start = None,
    out: Out = None,
    overrides: Overrides = None,
    as_json: JsonFlag = False,
) -> None:
    """Search with Hyperband, then train and test the winner. The same command again resumes it."""
    if workers > 1:
        # Otherwise the first process takes all of a GPU's memory.
        os.environ.setdefault("TF_FORCE_GPU_ALLOW_GROWTH", "true")
        os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    loaded = task_of(task, data, overrides, mode, detections, start)
    from sgg_keras.search.hyperband import tune

    fixed = [setting.partition("=")[0].strip() for setting in overrides or ()]
    if result := tune(loaded, minutes, out, workers, fixed):
        if not as_json:
            _print_leaderboard(result.pop("search"))
        print_result(loaded.config.name, result, as_json)


def _print_leaderboard(search: Mapping[str, Any]) -> None:
    rows = search["leaderboard"]
    keys = [key.partition(".")[2] or key for key in rows[0]["settings"]]
    print_table(
        f"The best of {search['trials']} trials, on validation data, in percent",
        ("Trial", "Epochs", " and ".join(search["monitor"]), *keys),
        [(row["trial"], row["epochs"], percent(row["score"]), *row["settings"].values()) for row in rows],
    )
