"""`photos` on data that it never saw: `python -m benchmarks.photo_scores PUBLIC_DATA [MODEL…]`.

Its answers to questions are scored by `sgg-keras evaluate photos --questions FILE`.
"""

import argparse
from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

import sgg_keras as sgg
from sgg_keras.cli.terminal import percent, print_table, start_keras
from sgg_keras.data.formats import read_dataset, with_sizes
from sgg_keras.evaluation.scorer import Scorer
from sgg_keras.features.cache import cached_objects
from sgg_keras.graphs.scene_graph import SceneGraph
from sgg_keras.inference.evaluation import evaluate
from sgg_keras.models.decoding import predicted_graphs
from sgg_keras.models.preparing import inputs_for
from sgg_keras.models.squat.object_model import FrequencyBaseline
from sgg_keras.tasks.photos.names import IGNORED, PhotoNames

ROBOT_NAMES = {"to the left of": "left of", "to the right of": "right of", "near": "next to"}
NOT_IN_THE_FLAT = "dog cat guitar piano bicycle toilet bathtub pizza skateboard ladder"


def recall(
    head: Any, truths: Sequence[SceneGraph], objects: Sequence[SceneGraph], among: Collection[str], k: int
) -> float:
    """With the graph constraint, and the best of the predicates `among` for each pair."""
    scorer, allowed = Scorer(sorted(among)), np.isin(["", *head.vocabulary.predicates], list(among))
    for truth, given in zip(truths, objects, strict=True):
        outputs = dict(head.run(inputs_for(head, [given])))
        outputs["predicate_probs"] = np.asarray(outputs["predicate_probs"]) * allowed
        scorer.add(truth, *predicted_graphs(head, [given], outputs, threshold=1e-9))
    return scorer.result()[f"R@{k}"]


def vcoco(model: Any, folder: Path) -> dict[str, float]:
    names = PhotoNames.read()
    translated = (
        names.translate(graph)
        for graph in read_dataset(folder / "photos-test.jsonl").graphs()
        if graph.predicates
    )
    truths = [
        graph.with_relations([row for row in graph.rows() if row[1] != IGNORED]) for graph in translated
    ]
    found = cached_objects(model.detector, truths, given_boxes=False, mirrored=False)
    seen = [graph.select(graph.object_scores >= model.calibration.seen_threshold) for graph in found]
    heads = {"": model.head, ", frequency table": FrequencyBaseline(model.head)}
    return {
        f"V-COCO SGDet R@20, {kind}{name}": recall(head, truths, seen, among, 20)
        for kind, among in (
            ("actions alone", names.actions),
            ("every predicate", model.vocabulary.predicates),
        )
        for name, head in heads.items()
    }


def robot(model: Any, folder: Path, split: str) -> dict[str, float]:
    truths = [
        replace(
            graph,
            labels=tuple("person" if label == "human" else label for label in graph.labels),
            predicates=tuple(ROBOT_NAMES.get(name, name) for name in graph.predicates),
        )
        for graph in with_sizes(read_dataset(folder).split(split))
    ]
    found = cached_objects(model.detector, truths, given_boxes=True, mirrored=False)
    given = [replace(truth, data=graph.data) for truth, graph in zip(truths, found, strict=True)]
    among = {name for truth in truths for name in truth.predicates}
    return {"Robot PredCls R@100": recall(model.head, truths, given, among, 100)}


def rooms(name: str, path: Path) -> dict[str, float]:
    ask, present, absent = sgg.load(name).ask, [], []
    for truth in read_dataset(path).graphs():
        present += [ask(truth.image_path, f"Is there a {label}?") for label in sorted(set(truth.labels))]
        absent += [ask(truth.image_path, f"Is there a {label}?") for label in NOT_IN_THE_FLAT.split()]
    return {"Rooms AP50": evaluate(name, path)["AP50"]} | {
        f"Rooms: {yes} to {what}": np.mean(
            [each.value is True and each.status in statuses for each in answers]
        )
        for yes, statuses in (("a plain yes", ["answered"]), ("yes or maybe", ["answered", "unsure"]))
        for what, answers in (("what is labelled", present), ("what the flat lacks", absent))
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("public_data", type=Path, help="the folder that holds robot/, rooms/ and vcoco/")
    parser.add_argument(
        "models", nargs="*", default=["photos"], help="the rooms are scored with the first alone"
    )
    options = parser.parse_args()
    start_keras()
    data, models = options.public_data, [sgg.load(name).model for name in options.models]
    results = [vcoco(model, data / "vcoco") | robot(model, data / "robot", "test") for model in models]
    results[0] |= rooms(options.models[0], data / "rooms" / "boxes.jsonl")
    rows = [(key, *(percent(result.get(key)) for result in results)) for key in results[0]]
    print_table("Percent", ["", *options.models], rows)


if __name__ == "__main__":
    main()
