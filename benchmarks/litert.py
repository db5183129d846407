"""What int8 costs each model, and how exports agree with Python: `python -m benchmarks.litert PUBLIC_DATA`.

Every `.tflite` file runs in a process without TensorFlow.
"""

import argparse
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

import sgg_keras as sgg
from benchmarks.photo_scores import NOT_IN_THE_FLAT
from sgg_keras.cli.terminal import percent, print_table, start_keras
from sgg_keras.data.formats import read_dataset, with_sizes
from sgg_keras.evaluation.canvases import CanvasScorer
from sgg_keras.evaluation.detection import DetectionScorer
from sgg_keras.evaluation.scorer import Scorer
from sgg_keras.graphs.scene_graph import SceneGraph
from sgg_keras.inference.predictor import Predictor
from sgg_keras.processor import core_count
from tests.support.litert import LiteModel

CANVASES = 2000
ASKED_PHOTOS = 12
Figures = Iterator[tuple[str, float]]


def as_graph(reply: dict[str, Any], scene: SceneGraph) -> SceneGraph:
    row = {name: rows[0] for name, rows in reply.items()}
    objects, relations = slice(row["num_objects"]), slice(row["num_relations"])
    return replace(
        scene,
        labels=tuple(row["labels"][objects]),
        boxes=row["boxes"][objects] if "boxes" in row else None,
        object_scores=row["object_scores"][objects],
        pairs=np.stack([row["subjects"], row["objects"]], axis=1)[relations],
        predicates=tuple(row["predicates"][relations]),
        relation_scores=row["relation_scores"][relations],
        data={},
    )


def canvases(name: str, lite: LiteModel) -> Figures:
    batches, scorer, right = sgg.load_task(name).dataset("test", CANVASES), CanvasScorer(), []
    for index in range(len(batches)):
        for image, truth in zip(batches[index][0]["image"], batches.graphs(index)[1], strict=True):
            if name == "spatial_three_objects":
                subject, predicate, target = next(each for each in truth.triplets())
                right.append(lite.ask(subject, "", target, image=image[None])["answers"][0, 0] == predicate)
            else:
                scorer.add(truth, as_graph(lite.graph(image=image[None]), truth))
    yield "accuracy", np.mean(right) if right else scorer.result()["accuracy"]


def vrd(folder: Path, lite: LiteModel) -> Figures:
    scorer = Scorer(sgg.load("squat_vrd").model.vocabulary.predicates)
    for truth in with_sizes([each for each in read_dataset(folder).split("test") if each.predicates]):
        scorer.add(truth, replace(as_graph(lite.graph(**lite.objects(truth)), truth), labels=truth.labels))
    yield from ((name, scorer.result()[name]) for name in ("R@50", "F@50"))


def pixels(predictor: Predictor, scene: SceneGraph) -> dict[str, np.ndarray]:
    prepared = predictor.model.picture_format.prepare([scene])
    return {name: prepared[name] for name in ("image", "image_size")}


def rooms(scenes: list[SceneGraph], predict: Callable[[SceneGraph], SceneGraph]) -> float:
    scorer = DetectionScorer()
    for truth in scenes:
        scorer.add(truth, predict(truth))
    return scorer.result()["AP50"]


def agreement(scenes: list[SceneGraph], predictor: Predictor, lite: LiteModel) -> Figures:
    """Over what is labelled in each photo, and as many things that the flat lacks."""
    same: dict[str, list[bool]] = {"is seen": [], "is plainly seen": [], "count": [], "colour": []}
    for scene in scenes:
        present = sorted(set(scene.labels) & set(lite.words["labels"]))[:4]
        for word in [*present, *NOT_IN_THE_FLAT.split()[:1]]:
            reply = lite.ask(word, **pixels(predictor, scene))
            there, count, colour = (
                predictor.ask(scene.image_path, form.format(word))
                for form in ("Is there a {}?", "How many {} are there?", "What colour is the {}?")
            )
            same["is seen"].append((reply["status"][0] != "not_seen") == (there.status != "not_seen"))
            same["is plainly seen"].append((reply["status"][0] == "answered") == (there.status == "answered"))
            same["count"].append(reply["count"][0] == count.value)
            same["colour"].append(reply["colour"][0] == (colour.value or ""))
    yield from ((f"as Python on {len(each)} words: {name}", np.mean(each)) for name, each in same.items())


def figures(name: str, precision: str, data: Path, folder: Path) -> Figures:
    predictor, scenes = sgg.load(name), with_sizes(read_dataset(data / "rooms" / "boxes.jsonl").graphs())
    find = sorted({label for scene in scenes for label in scene.labels}) if name == "photos" else ()
    if name == "photos" and precision == "int8":
        with LiteModel(sgg.export(predictor, folder, "litert"), core_count()) as lite:
            yield from agreement(scenes[:: len(scenes) // ASKED_PHOTOS], predictor, lite)
    # The headline figures rank all that a model finds, however faint.
    predictor.model.calibration = replace(predictor.model.calibration, relation_threshold=0, seen_threshold=0)
    path = sgg.export(predictor, folder, "litert", find, precision)
    with LiteModel(path, core_count()) as lite:
        if name == "photos":
            yield (
                "AP50 in the rooms",
                rooms(scenes, lambda s: as_graph(lite.graph(**pixels(predictor, s)), s)),
            )
            if precision == "int8":
                yield (
                    "the same by `predict`",
                    rooms(scenes, lambda s: predictor.predict(s.image_path, find=find)),
                )
        else:
            yield from vrd(data / "vrd", lite) if name == "squat_vrd" else canvases(name, lite)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("public_data", type=Path, help="the folder that holds rooms/ and vrd/")
    names = ("spatial_two_objects", "spatial_three_objects", "spatial_multitask", "squat_vrd", "photos")
    parser.add_argument("--models", nargs="+", choices=names, default=names)
    parser.add_argument("--precisions", nargs="+", default=["float32", "int8"])
    options, rows = parser.parse_args(), []
    start_keras()
    with tempfile.TemporaryDirectory() as scratch:
        for name in options.models:
            both = [
                dict(figures(name, each, options.public_data, Path(scratch))) for each in options.precisions
            ]
            rows += [(name, figure, *(percent(own.get(figure)) for own in both)) for figure in both[-1]]
    print_table("LiteRT, in percent", ["Model", "", *options.precisions], rows)


if __name__ == "__main__":
    main()
