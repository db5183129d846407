"""SGDet on V-COCO's test photos: `python -m benchmarks.vcoco PUBLIC_DATA`.

Trains a head on V-COCO's training part alone, and also scores the pretrained `photos`. It takes about five
minutes, half of them to detect objects, which is cached.
"""

import argparse
import logging
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from sgg_keras.cli.terminal import percent, print_table
from sgg_keras.data.batches.scenes import Example
from sgg_keras.data.formats import read_graphs
from sgg_keras.detectors.detr.detector import Detr
from sgg_keras.evaluation.scorer import Scorer
from sgg_keras.graphs.vocabulary import Vocabulary
from sgg_keras.inference.photos import HEAD
from sgg_keras.models.decoding import predicted_graphs
from sgg_keras.models.squat.object_model import FrequencyBaseline, ObjectModel
from sgg_keras.models.storage import read_model
from sgg_keras.tasks.photos.names import PhotoNames
from sgg_keras.tasks.photos.task import COPIES, VCoco, coco_id, confident, trained_head, with_detections


def recall(model: ObjectModel, photos: Sequence[Example]) -> str:
    scorer = Scorer({name for photo in photos for name in photo.truth.predicates})
    for photo in photos:
        scorer.add(photo.truth, *predicted_graphs(model, [photo.objects], threshold=0.0))
    return percent(scorer.result()["R@20"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("public_data", type=Path, help="the folder that holds vcoco/ and vrd/")
    folder, detr = parser.parse_args().public_data / "vcoco", Detr.pretrained()
    vcoco, test = (
        VCoco.read(folder, detr),
        with_detections(list(read_graphs(folder / "photos-test.jsonl")), detr),
    )
    if {coco_id(photo.truth) for photo in test} & set(map(coco_id, vcoco.scenes)):
        raise SystemExit("Some test photos are among the training scenes.")

    random = np.random.default_rng(0)
    predicates = sorted({name for scene in vcoco.scenes for name in scene.predicates})
    examples = [Example(scene, scene) for _ in range(COPIES) for scene in vcoco.cluttered(random)]
    head = trained_head(examples, Vocabulary(detr.labels, tuple(predicates)), epochs=3)

    names, shipped = PhotoNames.read(), read_model(HEAD)
    parts = [[photo for photo in part if photo.truth.predicates] for part in (vcoco.validation, test)]
    generous = Detr.pretrained(max_objects=64, score_threshold=0.1)
    logging.getLogger("sgg_keras.models").setLevel(logging.ERROR)  # It says so whenever it leaves pairs out.
    more = [with_detections([photo.truth for photo in part], generous) for part in parts]
    threshold = shipped.calibration.seen_threshold
    seen = [[replace(photo, objects=confident(photo.objects, threshold)) for photo in part] for part in parts]
    translated = [[replace(photo, truth=names.translate(photo.truth)) for photo in part] for part in seen]
    cases = {
        "Frequency table, objects above 0.3": (FrequencyBaseline(head), parts),
        "SQUAT on V-COCO alone, objects above 0.3": (head, parts),
        "SQUAT on V-COCO alone, objects above 0.1": (head, more),
        "photos, against V-COCO's names": (shipped, seen),
        "photos, against the truth in its own names": (shipped, translated),
    }
    rows = [(name, *(recall(model, part) for part in both)) for name, (model, both) in cases.items()]
    print_table("SGDet R@20 in percent, with the graph constraint", ["", "Validation", "Test"], rows)


if __name__ == "__main__":
    main()
