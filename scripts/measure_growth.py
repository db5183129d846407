"""Memory and time of `train squat`, on random graphs with GQA's vocabulary.

`python -m scripts.measure_growth 300 3000` trains on each number of images in a process of its own.
"""

import argparse
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from sgg_keras import SceneGraph
from sgg_keras.data.formats import write_graphs

LABELS, PREDICATES = 1700, 310
# So that a small count trains the same network, and sees each image once an epoch.
SETTINGS = ("training.min_attention_images=0", "training.min_epoch_size=1")


def graphs(count: int) -> Iterator[SceneGraph]:
    """About 16 objects an image, 100 at most, and three relations an object. All names are equally likely."""
    random = np.random.default_rng(0)
    for number in range(count):
        size = int(np.clip(random.lognormal(2.65, 0.55), 4, 100))
        corners = random.integers(0, 300, (size, 2))
        pairs = random.permutation(np.argwhere(~np.eye(size, dtype=bool)))[: 3 * size]
        yield SceneGraph(
            tuple(f"label {index}" for index in random.integers(LABELS, size=size)),
            np.hstack([corners, corners + random.integers(10, 200, (size, 2))]),
            pairs=pairs,
            predicates=tuple(f"predicate {index}" for index in random.integers(PREDICATES, size=len(pairs))),
            image=f"{number}.jpg",
            width=512,
            height=512,
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("counts", type=int, nargs="+")
    parser.add_argument("--epochs", type=int, default=1)
    options = parser.parse_args()
    settings = [f"--set={setting}" for setting in (*SETTINGS, f"training.epochs={options.epochs}")]
    for count in options.counts:
        with tempfile.TemporaryDirectory() as folder:
            data = Path(folder, "graphs.jsonl")
            write_graphs(data, graphs(count))
            command = [sys.executable, "-m", "sgg_keras", "train", "squat", "--data", str(data)]
            command += ["--out", f"{folder}/run", *settings]
            _, status, usage = os.wait4(subprocess.Popen(command, stdout=subprocess.DEVNULL).pid, 0)
        if status:
            sys.exit(f"Training on {count} images failed.")
        seconds = usage.ru_utime + usage.ru_stime
        print(f"{count} images: {seconds:.0f} s of CPU, {usage.ru_maxrss / 1024:.0f} MB", flush=True)


if __name__ == "__main__":
    main()
