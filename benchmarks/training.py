"""`train squat` on few and many photos, cold and warm: `python -m benchmarks.training PUBLIC_DATA [--long]`.

The photos are random crops of the robot's. `--long` adds 3,000 of them to the 30.
"""

import argparse
import os
import tempfile
from dataclasses import replace
from itertools import cycle, islice
from pathlib import Path

import numpy as np

from benchmarks.prediction import empty_cache, timed_command
from sgg_keras.cli.terminal import print_table
from sgg_keras.data.formats import read_dataset, write_graphs
from sgg_keras.pictures.opening import open_picture

MARGIN = 16


def write_photos(source: Path, folder: Path, count: int) -> Path:
    random, graphs = np.random.default_rng(0), []
    originals = random.permutation(np.array(list(read_dataset(source).graphs()), object))
    folder.mkdir()
    for index, graph in enumerate(islice(cycle(originals), count)):
        picture, corner = open_picture(graph.image_path), random.integers(MARGIN, size=2).tolist()
        width, height = picture.width - MARGIN, picture.height - MARGIN
        picture.crop((*corner, corner[0] + width, corner[1] + height)).save(folder / f"{index}.jpg")
        boxes = (graph.boxes - np.tile(corner, 2)).clip(0, [width - 1, height - 1] * 2)
        graphs.append(
            replace(graph, boxes=boxes, image=f"{index}.jpg", folder=folder, width=width, height=height)
        )
    write_graphs(folder / "photos.jsonl", graphs)
    return folder / "photos.jsonl"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("public_data", type=Path, help="the folder that holds robot/")
    parser.add_argument("--long", action="store_true")
    options, rows = parser.parse_args(), []
    with tempfile.TemporaryDirectory() as scratch:
        os.environ.update(empty_cache(Path(scratch, "cache")))
        for count in (30, 3000)[: 1 + options.long]:
            data = write_photos(options.public_data / "robot", Path(scratch, str(count)), count)
            for cache in ("empty", "filled"):
                given = "--data", data, "--out", data.with_name(cache), "--set", "detector.faster_rcnn=false"
                rows.append((count, cache, *map(round, timed_command("train", "squat", *given))))
    print_table("train squat, as in the base install", ["Photos", "Cache", "Seconds", "Peak, MB"], rows)


if __name__ == "__main__":
    main()
