"""Kills long commands at random moments: `python -m benchmarks.kills PUBLIC_DATA [CASE…]`.

Each is run once whole. Then it is killed and repeated until it ends, and must leave the same result.
"""

import argparse
import hashlib
import json
import os
import random
import signal
import sqlite3
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from typing import Any, NamedTuple

import sgg_keras as sgg
from benchmarks.prediction import empty_cache
from benchmarks.serving import boxes
from sgg_keras import SAMPLE_PHOTO
from sgg_keras.cli.terminal import print_table
from sgg_keras.data.formats import read_dataset, write_graphs
from sgg_keras.graphs.scene_graph import SceneGraph
from tests.support.litert import LiteModel

KILLS = 3
TRAINING_PHOTOS = 40


class Case(NamedTuple):
    arguments: list[Any]
    result: Callable[[Path], Any]
    converts: bool = False
    """It starts without the converted picture tower."""


def digest(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()


def taught(folder: Path) -> list[Any]:
    with closing(sqlite3.connect(folder / "home.memory")) as database:
        return database.execute("SELECT * FROM taught").fetchall()


def bottles(folder: Path) -> list[Any]:
    with sgg.Memory(folder / "home.memory") as memory:
        return [memory.ask("How many bottles are there?", at).value for at in range(2, 40, 3)]


def relations(folder: Path) -> list[float]:
    given = boxes(8)
    with LiteModel(folder / "model.tflite") as lite:
        scene = SceneGraph(given["labels"], given["boxes"], width=600, height=600)
        return lite(**lite.objects(scene))["relation_scores"].tolist()


def scores(folder: Path) -> dict[str, float]:
    metrics = json.loads((folder / "run" / "metrics.json").read_bytes())
    return {name: round(metrics[name], 4) for name in ("AP50", "R@50")}


def cases(data: Path, scratch: Path) -> dict[str, Case]:
    photos = read_dataset(data / "robot").split("train")
    write_graphs(own := scratch / "own.jsonl", photos[:: len(photos) // TRAINING_PHOTOS])
    memory, short = ("--memory", "home.memory"), "--set training.epochs=2 --set training.min_epoch_size=100"
    return {
        "watch": Case(["watch", data / "videos" / "bottles.mp4", *memory], bottles),
        "teach": Case(["teach", "my cup", SAMPLE_PHOTO, photos[0].image_path, *memory], taught),
        "export": Case(["export", "squat_vrd", ".", "--format", "litert"], relations),
        "conversion": Case(
            ["predict", SAMPLE_PHOTO], lambda f: digest(*f.glob("cache/conversions/*.tflite")), True
        ),
        "train": Case(["train", "squat", "--data", own, "--out", "run", *short.split()], scores),
    }


def run(case: Case, folder: Path, seconds: float | None = None) -> bool:
    """Whether it ended by itself."""
    cache = empty_cache(folder / "cache", converted=not case.converts)
    line = [sys.executable, "-m", "sgg_keras", *map(str, case.arguments)]
    options: dict[str, Any] = {"env": os.environ | cache, "cwd": folder}
    with subprocess.Popen(line, stdout=subprocess.DEVNULL, start_new_session=True, **options) as process:
        try:
            if process.wait(seconds):
                raise SystemExit(f"{case.arguments[0]} failed.")
        except subprocess.TimeoutExpired:
            os.killpg(process.pid, signal.SIGKILL)
            return False
    return True


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("public_data", type=Path, help="the folder that holds robot/ and videos/")
    parser.add_argument("cases", nargs="*")
    options, rows, moments = parser.parse_args(), [], random.Random(0)
    with tempfile.TemporaryDirectory() as scratch:
        known = cases(options.public_data.resolve(), Path(scratch))
        for name in options.cases or known:
            case, whole, broken = known[name], Path(scratch, name, "whole"), Path(scratch, name, "broken")
            start = time.perf_counter()
            run(case, whole)
            seconds = time.perf_counter() - start
            limits = [moments.uniform(0.3, 0.9) * seconds / (1 + turn / 2) for turn in range(KILLS)]
            killed = [f"{limit:.1f}" for limit in limits if not run(case, broken, limit)]
            run(case, broken)
            expected, result = case.result(whole), case.result(broken)
            rows.append((name, f"{seconds:.0f}", ", ".join(killed), result == expected or f"{result!s:.80}"))
    print_table("Killed and repeated", ["", "Whole, s", "Killed after, s", "The same result"], rows)


if __name__ == "__main__":
    main()
