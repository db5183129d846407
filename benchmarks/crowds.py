"""What `model.attended_pairs` costs in recall with 80 objects: `python -m benchmarks.crowds PUBLIC_DATA`.

Each head is trained and scored with the default limit, and with none.
"""

import argparse
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import sgg_keras as sgg
from sgg_keras.cli.terminal import print_table, start_keras
from sgg_keras.data.formats import read_dataset, write_graphs
from sgg_keras.settings import read_yaml, shipped

FIGURES = ("R@20", "R@50", "R@100", "mR@100")
SHORT = {"training.epochs": 4, "training.batch_size": 8, "training.min_epoch_size": 1}
CROWDED = {"side": 560, "min_items": 80, "max_items": 80, "train": 250, "validation": 200, "test": 200}
DETECTED = {"detector": {"kind": "owl", "max_objects": 80, "score_threshold": 0}}
# Every so-manyth photo of each part.
STRIDES = {"train": 3, "validation": 4, "test": 2}


def trial(task: Any, limit: int | None, split: str, seed: int) -> list[float]:
    """The figures in percent, and the seconds of training."""
    import keras

    from sgg_keras.models.scoring import score

    task = task.with_overrides({"model.attended_pairs": limit})
    keras.utils.set_random_seed(seed)
    model, started = task.build_model(), time.perf_counter()
    model.fit(task.dataset("train"), epochs=task.config.training.epochs, verbose=0)
    seconds, result = time.perf_counter() - started, score(model, task.dataset(split), [0.0])[0]
    return [*(100 * result[figure] for figure in FIGURES), seconds]


def rows(name: str, task: Any, split: str, seeds: int) -> Iterator[tuple[Any, ...]]:
    for limit in (read_yaml(shipped("configs")["squat"])["model"]["attended_pairs"], None):
        for seed in range(seeds):
            yield name, limit or "none", seed, *(f"{each:.2f}" for each in trial(task, limit, split, seed))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("public_data", type=Path, help="the folder that holds robot/")
    parser.add_argument("--split", default="test")
    options = parser.parse_args()
    start_keras(to_train=True)
    recipe = {f"data.recipe.{key}": value for key, value in CROWDED.items()}
    scenes = sgg.load_task("squat_scenes", overrides=SHORT | recipe | {"detector": None, "mode": "predcls"})
    table = list(rows("Generated scenes, PredCls", scenes, options.split, seeds=1))
    with tempfile.TemporaryDirectory() as folder:
        robot = read_dataset(options.public_data / "robot")
        for part, stride in STRIDES.items():
            write_graphs(Path(folder, f"{part}.jsonl"), robot.split(part)[::stride])
        photos = sgg.load_task("squat", folder, SHORT | DETECTED | {"data.augmentation.mirror": False})
        table += rows("The robot's photos, SGDet", photos.learning_stage(), options.split, seeds=3)
    print_table(
        f"80 objects, on {options.split}", ("Data", "attended_pairs", "Seed", *FIGURES, "Training, s"), table
    )


if __name__ == "__main__":
    main()
