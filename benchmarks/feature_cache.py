"""Training from the cache against running the detector: `python -m benchmarks.feature_cache PUBLIC_DATA`."""

import argparse
import os
import tempfile
import time
from itertools import islice
from pathlib import Path

from sgg_keras.cli.terminal import print_table, start_keras
from sgg_keras.data.formats import read_graphs, write_graphs

PHOTOS = 4
TASKS = ("squat", "squat_vg150")


def seconds_per_photo(task) -> float:
    """Over one epoch, batch making included, once the first steps have traced the model."""
    model, batches = task.build_model(), task.dataset("train")
    for index in (0, 1):
        model.train_on_batch(*batches[index])
    start, photos = time.perf_counter(), 0
    for index in range(len(batches)):
        inputs, targets = batches[index]
        model.train_on_batch(inputs, targets)
        photos += len(inputs["image_size"])
    return (time.perf_counter() - start) / photos


def row(name: str, data: Path) -> tuple[object, ...]:
    """The task's own head and number of objects, over the ResNet-50 detector of `squat_vg150`."""
    from sgg_keras import load_task
    from sgg_keras.detectors.faster_rcnn.preparation import load_starting_weights, random_detector

    objects = load_task(name, data).config.detector.max_objects
    # Untrained, and with no threshold, it fills every slot: the slowest case for the cache.
    detector = load_task("squat_vg150", data).config.detector.model_dump(mode="json")
    overrides = {
        "detector": detector | {"max_objects": objects, "score_threshold": 0},
        "data.augmentation": {"mirror": False, "drop_objects": 0},
        "training.epoch_size": 32,
        "training.min_attention_images": 0,
    }
    task = load_task(name, data, overrides)
    untrained = random_detector(task.settings, task.source.vocabulary.labels)
    load_starting_weights(untrained, task.settings)
    task.source.detectors[task.settings, None] = untrained
    cached, running = seconds_per_photo(task.learning_stage()), seconds_per_photo(task)
    whole = seconds_per_photo(task.learning_stage().with_overrides({"model.attended_pairs": None}))
    return name, objects, *(f"{1000 * seconds:.1f}" for seconds in (running, cached, whole))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("public_data", type=Path, help="the folder that holds vcoco/")
    graphs = read_graphs(parser.parse_args().public_data / "vcoco" / "photos-train.jsonl")
    photos = list(islice((graph for graph in graphs if graph.predicates), 3 * PHOTOS))
    start_keras(to_train=True)
    with tempfile.TemporaryDirectory() as folder:
        os.environ["SGG_KERAS_CACHE"] = folder
        data = Path(folder) / "data"
        for index, split in enumerate(("train", "validation", "test")):
            write_graphs(data / f"{split}.jsonl", photos[index::3])
        rows = [row(name, data) for name in TASKS]
    header = (
        "Head of",
        "Objects",
        "Running the detector",
        "From the cache",
        "Without attended_pairs",
    )
    print_table("Training over ResNet-50 at 640 pixels, in ms a photo", header, rows)


if __name__ == "__main__":
    main()
