"""Makes the head of the pretrained `photos`: `python -m sgg_keras.tasks.photos.task VRD VCOCO OUT.keras`."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Self

import keras
import numpy as np
import typer

from sgg_keras.data.batches.augmentation import SceneAugmentation
from sgg_keras.data.batches.sampling import SamplingSettings
from sgg_keras.data.batches.scenes import BatchForm, Example
from sgg_keras.data.formats import read_dataset, read_graphs, with_sizes
from sgg_keras.data.frequency import FrequencyTable
from sgg_keras.detectors.detector import Detector
from sgg_keras.detectors.detr.detector import Detr
from sgg_keras.evaluation.matching import Matching
from sgg_keras.evaluation.scorer import Scorer
from sgg_keras.features.cache import cached_objects
from sgg_keras.graphs.scene_graph import SceneGraph
from sgg_keras.graphs.vocabulary import Vocabulary
from sgg_keras.models.decoding import predicted_graphs
from sgg_keras.models.optimizers import FitSchedule
from sgg_keras.models.relation_model import Calibration
from sgg_keras.models.squat.head import Squat
from sgg_keras.models.squat.settings import SquatSettings
from sgg_keras.models.storage import write_model
from sgg_keras.tasks.photos.clutter import Clutter, PartlyLabelled, PartlyLabelledBatches, joined
from sgg_keras.tasks.photos.names import PhotoNames

SETTINGS = SquatSettings(width=96, layers=1, max_pairs=1024)
AUGMENTATION = SceneAugmentation(drop_objects=0.15, blank_labels=0.05, shift=0.15, scale=0.4, jitter=0.04)
COPIES = 4
"""Of each scene, with other clutter and stand-ins."""
EPOCHS = 5
_VALIDATION_EVERY = 3
# Outside this range F1 is too flat on a hundred photos to be worth the inventions, or the misses.
_SEEN_THRESHOLDS = (0.7, 0.75, 0.8, 0.85, 0.9)
# Under a half, since two right predicates such as `hold` and `eat` share their pair's probability.
_RELATION_THRESHOLDS = (0.1, 0.2, 0.3, 0.4)


@dataclass(frozen=True)
class VCoco:
    """V-COCO's training part: `scenes` without photos, and `photos` with what a detector finds in them.

    The `validation` photos are in neither.
    """

    scenes: list[SceneGraph]
    photos: list[Example]
    validation: list[Example]

    @classmethod
    def read(cls, folder: Path, detector: Detector) -> Self:
        photos = with_detections(list(read_graphs(folder / "photos-train.jsonl")), detector)
        validation = photos[::_VALIDATION_EVERY]
        held_out = {coco_id(photo.truth) for photo in validation}
        return cls(
            [scene for scene in read_graphs(folder / "boxes-train.jsonl") if coco_id(scene) not in held_out],
            [photo for photo in photos if coco_id(photo.truth) not in held_out],
            validation,
        )

    def cluttered(self, random: np.random.Generator) -> list[SceneGraph]:
        """Each scene among boxes from another photo, and each photo among its own."""
        clutter = Clutter(self.photos)
        lent = [clutter.added(scene, random) for scene in self.scenes if scene.labels]
        return lent + [joined(photo.truth, photo.objects) for photo in self.photos if photo.truth.labels]


def with_detections(truths: Sequence[SceneGraph], detector: Detector) -> list[Example]:
    return list(map(Example, truths, cached_objects(detector, truths, given_boxes=False, mirrored=False)))


def coco_id(scene: SceneGraph) -> str:
    """The two kinds of file name one picture `COCO_train2014_000000000165.jpg` and `000000000165.jpg`."""
    return re.split("[_/]", scene.image or "")[-1]


def of_actions(scene: SceneGraph) -> Example:
    """V-COCO says what the people that it boxes do with things. Its silence on other pairs proves nothing."""
    labels = np.array(scene.labels)
    people, boxed = labels == "person", np.isin(np.arange(len(labels)), scene.pairs)
    # It has no word for being at a table or wearing a tie.
    acted_on = ~np.isin(labels, ("person", "dining table", "tie"))
    judged = people[:, None] & acted_on & (boxed[:, None] | boxed)
    return PartlyLabelled(scene, scene, judged=judged | ((labels[:, None] == labels) & ~people))


def of_places(scene: SceneGraph, supports: Sequence[str]) -> Example:
    """VRD names few of a scene's relations. Its silence on a thing standing on a support proves nothing."""
    assert scene.boxes is not None
    near, far = np.split(scene.boxes, 2, axis=1)
    feet = np.column_stack([(near + far)[:, 0] / 2, far[:, 1]])[:, None]
    areas = (far - near).prod(axis=1)
    resting = ((near <= feet) & (feet <= far)).all(axis=-1) & (2 * areas[:, None] < areas)
    movable = ~np.isin(scene.labels, ("person", "chair"))
    return PartlyLabelled(
        scene, scene, judged=~(resting & movable[:, None] & np.isin(scene.labels, supports))
    )


def trained_head(examples: Sequence[Example], vocabulary: Vocabulary, epochs: int, seed: int = 0) -> Squat:
    keras.utils.set_random_seed(seed)
    random = np.random.default_rng(seed)
    # Labelled boxes have no scores, so the head learns to disregard them.
    examples = [
        replace(
            each,
            objects=replace(each.objects, object_scores=random.uniform(0.3, 1, len(each.objects.labels))),
        )
        for each in examples
    ]
    head = Squat(SETTINGS, FrequencyTable.count((each.truth for each in examples), vocabulary))
    schedule = FitSchedule(3e-3, warmup_steps=200)
    head.compile(optimizer=keras.optimizers.Adam(schedule, weight_decay=0.05, global_clipnorm=1.0))
    form = BatchForm(vocabulary, 48, partial(Scorer, vocabulary.predicates))
    head.fit(
        PartlyLabelledBatches(examples, form, AUGMENTATION, SamplingSettings(), seed),
        epochs=epochs,
        verbose=2,
    )
    return head


def calibration(head: Squat, photos: Sequence[Example], actions: Collection[str]) -> Calibration:
    """The seen threshold with the best F1 over actions, then the relation threshold with the best F0.5.

    V-COCO does not say what is absent, so a false object shows only by the false actions that it brings.
    """
    judged = {name for photo in photos for name in photo.truth.predicates if name in actions}
    # A graph gives a pair one predicate, so pairs are what there is to find.
    wanted = sum(len({(s, o) for s, name, o in photo.truth.rows() if name in judged}) for photo in photos)
    f1, cautious = {}, {}
    for seen in _SEEN_THRESHOLDS:
        graphs = predicted_graphs(head, [confident(photo.objects, seen) for photo in photos], threshold=0.0)
        verdicts = []
        for photo, graph in zip(photos, graphs, strict=True):
            matching = Matching(photo.truth, graph)
            for (s, name, o), score in zip(graph.rows(), graph.relation_scores, strict=True):
                if name in judged:
                    verdicts.append((score, bool(matching.first_hits([(score, s, name, o, 0)]))))
        for related in _RELATION_THRESHOLDS:
            told = [right for score, right in verdicts if score >= related]
            f1[seen, related] = 2 * sum(told) / (len(told) + wanted)
            cautious[seen, related] = 1.25 * sum(told) / (len(told) + wanted / 4)
    seen, _ = max(f1, key=f1.__getitem__)
    return Calibration(0.0, seen, max(_RELATION_THRESHOLDS, key=lambda related: cautious[seen, related]))


def confident(found: SceneGraph, threshold: float) -> SceneGraph:
    assert found.boxes is not None
    kept = np.flatnonzero(found.object_scores > threshold)
    labels = tuple(found.labels[index] for index in kept)
    return SceneGraph(
        labels, found.boxes[kept], found.object_scores[kept], width=found.width, height=found.height
    )


def photos_head(vrd: Sequence[SceneGraph], vcoco: VCoco, epochs: int = EPOCHS) -> Squat:
    """Trained on both datasets, with thresholds chosen on V-COCO's validation photos."""
    names, random = PhotoNames.read(), np.random.default_rng(0)
    examples = []
    for _ in range(COPIES):
        examples += [of_actions(names.translate(scene)) for scene in vcoco.cluttered(random)]
        scenes = (names.translate(scene, random) for scene in vrd if scene.labels)
        examples += [of_places(scene, names.supports) for scene in scenes if len(scene.labels) > 1]
    head = trained_head(examples, names.vocabulary, epochs)

    photos = [
        replace(photo, truth=names.translate(photo.truth)) for photo in vcoco.validation if photo.truth.labels
    ]
    head.calibration = calibration(head, photos, names.actions)
    return head


def main(vrd: Path, vcoco: Path, out: Path) -> None:
    """Trains the head of `photos` on the folders VRD and VCOCO, and writes it to the new .keras file OUT."""
    if out.exists() or out.suffix != ".keras":
        raise typer.BadParameter(f"{out} must be a .keras file that does not exist yet.")
    scenes = with_sizes(read_dataset(vrd).training_split())
    head = photos_head(scenes, VCoco.read(vcoco, Detr.pretrained()))
    write_model(head, out, compact=True)
    typer.echo(f"Wrote {out}, with {head.calibration}.")


if __name__ == "__main__":
    typer.run(main)
