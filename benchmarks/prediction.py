"""`predict` and `ask`, cold and warm, with peak memory: `python -m benchmarks.prediction PUBLIC_DATA`.

Every measurement runs in a process of its own, since a child's peak memory starts from its parent's.
"""

import argparse
import json
import os
import resource
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from statistics import median

import numpy as np
from PIL import Image

import sgg_keras as sgg
from sgg_keras.cache import cache_folder
from sgg_keras.cli.terminal import print_table, start_keras
from sgg_keras.data.synthetic.canvases import CanvasRecipe, paint, split_layouts
from sgg_keras.data.synthetic.fashion_mnist import load_items
from sgg_keras.language.things import everyday_things

# For each model: an input, and a question for `ask` or a number of words to find.
CASES = {
    "spatial_multitask": [("canvas.png", None), ("canvas.png", "What do you see?"), ("10000-canvases", None)],
    "squat_vrd": [
        ("2-boxes.jsonl", None),
        ("20-boxes.jsonl", None),
        ("80-boxes.jsonl", None),
        ("80-boxes.jsonl", "Where is the person?"),
    ],
    "geometry": [("80-boxes.jsonl", None)],
    "photos": [
        ("thumbnail.jpg", None),
        ("48-megapixels.jpg", None),
        ("48-megapixels.jpg", "Where is the person?"),
        ("20-mixed-photos", None),
        ("thumbnail.jpg", 1),
        ("thumbnail.jpg", 500),
    ],
}
QUALITIES = "wooden broken folded antique plastic tiny striped rusty empty woven"


def words(count: int) -> list[str]:
    """Of which the package has no vectors."""
    return [f"{quality} {thing}" for thing in everyday_things() for quality in QUALITIES.split()][:count]


def write_inputs(folder: Path, photos: Path) -> None:
    random = np.random.RandomState(0)
    recipe, items = CanvasRecipe(max_items=4), load_items().split("test")
    canvases = paint(recipe, items, split_layouts(recipe, items, "test", 10_000), random)
    Image.fromarray(canvases[0]).save(folder / "canvas.png")
    (folder / "10000-canvases").mkdir()
    for index, canvas in enumerate(canvases):
        Image.fromarray(canvas).save(folder / "10000-canvases" / f"{index:05}.png")

    for count in (2, 20, 80):
        corners = random.uniform(0, 400, (count, 2))
        boxes = np.hstack([corners, corners + random.uniform(20, 200, (count, 2))]).tolist()
        labels = ("person", "horse", "hat", "table", "cup")
        objects = [{"label": labels[index % 5], "box": box} for index, box in enumerate(boxes)]
        line = {"width": 600, "height": 600, "objects": objects}
        (folder / f"{count}-boxes.jsonl").write_text(json.dumps(line))

    pictures = [Image.open(path) for path in sorted(photos.glob("*.jpg"))[:20]]
    pictures[2].resize((160, 120)).save(folder / "thumbnail.jpg")
    pictures[2].resize((8000, 6000)).save(folder / "48-megapixels.jpg", quality=92)
    (folder / "20-mixed-photos").mkdir()
    for index, picture in enumerate(pictures):
        size = [round(side * (0.5, 1, 3, 10)[index % 4]) for side in picture.size]
        picture.resize(size).save(folder / "20-mixed-photos" / f"{index:02}.jpg")


def empty_cache(folder: Path, converted: bool = True) -> dict[str, str]:
    """The environment for a cache in `folder`, which may share the converted picture tower."""
    (conversions := cache_folder() / "conversions").mkdir(parents=True, exist_ok=True)
    if not folder.exists():
        folder.mkdir(parents=True)
        if converted:
            (folder / "conversions").symlink_to(conversions)
    return {"SGG_KERAS_CACHE": str(folder)}


def timed_command(*arguments: object) -> tuple[float, float]:
    """Seconds from start to exit, and peak megabytes."""
    start = time.perf_counter()
    process = subprocess.Popen(
        [sys.executable, "-m", "sgg_keras", *map(str, arguments)], stdout=subprocess.DEVNULL
    )
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"{arguments[0]} failed.")
    return time.perf_counter() - start, usage.ru_maxrss / 1024


def through_command(model: str, path: Path, question: str | int | None) -> tuple[float, float]:
    if isinstance(question, str):
        return timed_command("ask", path, question, "--model", model, "--json")
    find = (f"--find={word}" for word in words(question or 0))
    return timed_command("predict", path, *find, "--model", model, "--json")


def through_python(model: str, folder: Path) -> list[tuple[float, float, float]]:
    """Seconds of each case's first call and of a warm one, and peak megabytes so far.

    The very first call includes importing Keras and loading the model.
    """
    start = time.perf_counter()
    if model != "geometry":
        start_keras()
    predictor, results = sgg.load(model), []
    for name, question in CASES[model]:
        seconds = []
        for _ in range(2 if (folder / name).is_dir() else 6):
            if isinstance(question, str):
                predictor.ask(folder / name, question)
            else:
                predictor.predict(folder / name, find=words(question or 0))
            seconds.append(time.perf_counter() - start)
            if name.endswith(".jpg"):
                # A predictor remembers a picture by its bytes, and decoders stop before this one.
                with (folder / name).open("ab") as file:
                    file.write(b"\0")
            start = time.perf_counter()
        results.append(
            (seconds[0], median(seconds[1:]), resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024)
        )
    return results


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("public_data", type=Path, help="the folder that holds vcoco/ and vrd/")
    parser.add_argument("--models", nargs="+", choices=CASES, default=list(CASES))
    options, rows = parser.parse_args(), []
    with (
        tempfile.TemporaryDirectory() as scratch,
        ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as fresh,
    ):
        folder = Path(scratch)
        fresh.submit(write_inputs, folder, options.public_data / "vcoco" / "photos").result()
        for model in options.models:
            calls = fresh.submit(through_python, model, folder).result()
            for (name, question), (first, warm, peak) in zip(CASES[model], calls, strict=True):
                seconds, megabytes = through_command(model, folder / name, question)
                figures = f"{seconds:.2f} {megabytes:.0f} {first:.3f} {1000 * warm:.1f} {peak:.0f}".split()
                verb = "ask" if isinstance(question, str) else f"find {question}" if question else "predict"
                rows.append((model, verb, name, *figures))
    header = ["Model", "Verb", "Input", "Command, s", "Peak, MB", "Python first, s", "Warm, ms", "Peak, MB"]
    print_table("Prediction", header, rows)


if __name__ == "__main__":
    main()
