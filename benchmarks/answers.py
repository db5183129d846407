"""Each form of question through `ask`, on test canvases: `python -m benchmarks.answers`."""

import argparse
from dataclasses import replace
from typing import Any

import keras
import numpy as np

import sgg_keras as sgg
from benchmarks.answer_accuracy import answer_accuracy
from sgg_keras.cli.terminal import percent, print_table
from sgg_keras.data.synthetic.canvases import with_pictures
from sgg_keras.evaluation.answers import choose_seen_threshold
from sgg_keras.graphs.scene_graph import SceneGraph
from sgg_keras.models.preparing import inputs_for

ROWS = {
    "relation": "Where is the A in relation to the B?",
    "subject": "What is to the left of the B?",
    "object": "What is the A to the left of?",
    "where": "Where is the A? (direction and anchor both right)",
    "check": "Is the A above the B?",
    "exists": "Is there an A?",
    "see": "What do you see? (best label)",
    "see_all": "What do you see? (every item, and no other)",
    "absent": "Declines an item that is absent",
}


def canvases(task: Any, split: str, count: int) -> list[SceneGraph]:
    batches = task.dataset(split, count)
    return [
        truth
        for index in range(len(batches))
        for truth in with_pictures(batches.graphs(index)[1], batches[index][0]["image"][..., 0])
    ]


def validation_threshold(model: Any, truths: list[SceneGraph]) -> float:
    """The seen threshold that these validation canvases choose."""
    batches = [truths[start : start + 250] for start in range(0, len(truths), 250)]
    outputs = [model.run(inputs_for(model, batch))["object_probs"] for batch in batches]
    best = np.concatenate([keras.ops.convert_to_numpy(probs).max(axis=1) for probs in outputs])
    present = np.array([np.isin(model.vocabulary.labels, truth.labels) for truth in truths])
    return choose_seen_threshold(best[present], best[~present])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="spatial_multitask")
    parser.add_argument("--split", default="test")
    parser.add_argument("--count", type=int, default=2000)
    parser.add_argument("--threshold", type=float, help="instead of the stored one, for trials on validation")
    options = parser.parse_args()
    task, predictor = sgg.load_task("spatial_multitask"), sgg.load(options.model)
    model = predictor.model
    chosen = validation_threshold(model, canvases(task, "validation", 4000))
    if options.threshold is not None:
        model.calibration = replace(model.calibration, seen_threshold=options.threshold)
    truths = canvases(task, options.split, options.count)
    result = answer_accuracy(predictor.ask, truths, model.vocabulary.labels)
    print_table(
        f"{options.model} on {len(truths):,} {options.split} canvases, seen threshold "
        f"{model.calibration.seen_threshold:.2f} (4,000 validation canvases choose {chosen:.2f})",
        ["Question", "Right, %"],
        [(name, percent(result[form])) for form, name in ROWS.items()],
    )


if __name__ == "__main__":
    main()
