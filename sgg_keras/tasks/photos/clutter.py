"""Adds the unrelated and duplicate boxes that a detector finds to training scenes that have neither."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import reduce

import numpy as np

from sgg_keras.data.batches.scenes import Example
from sgg_keras.evaluation.matching import MIN_IOU
from sgg_keras.graphs.boxes import iou
from sgg_keras.graphs.scene_graph import SceneGraph

_MOST_STRAYS = 8
_DUPLICATE_SHARE = 0.1
_NEIGHBOUR_SHARE = 0.2


def strays(truth: SceneGraph, found: SceneGraph) -> list[int]:
    """The detections that are none of the labelled objects. A jacket is not the person that it fills."""
    assert found.boxes is not None and truth.boxes is not None
    labelled = list(zip(truth.labels, truth.boxes.tolist(), strict=True))
    return [
        index
        for index, (label, box) in enumerate(zip(found.labels, found.boxes.tolist(), strict=True))
        if all(iou(box, own) < MIN_IOU or (label == "person") != (name == "person") for name, own in labelled)
    ]


class Clutter:
    """Lends a scene what a detector found, beyond the labelled objects, in a photo of a like thing."""

    def __init__(self, photos: Sequence[Example]) -> None:
        self._lenders = [(photo.objects, strays(photo.truth, photo.objects)) for photo in photos]
        self._by_label = defaultdict(list)
        for index, photo in enumerate(photos):
            for label in set(photo.truth.labels) - {"person"}:
                self._by_label[label].append(index)

    def added(self, scene: SceneGraph, random: np.random.Generator) -> SceneGraph:
        """The scene with more boxes after its own, which take part in no relation."""
        assert scene.boxes is not None
        if not self._lenders:
            return scene
        alike = [index for label in scene.labels for index in self._by_label.get(label, ())]
        lender = (
            random.choice(alike) if alike and random.random() < 0.7 else random.integers(len(self._lenders))
        )
        found, spare = self._lenders[lender]
        assert found.boxes is not None
        lent = random.permutation(np.array(spare, int))[:_MOST_STRAYS]
        scale = np.array([scene.width, scene.height]) / np.array([found.width, found.height])
        lent_objects = SceneGraph(
            tuple(found.labels[index] for index in lent), found.boxes[lent] * np.tile(scale, 2)
        )
        return reduce(joined, (lent_objects, _parts(scene, random), _neighbours(scene, random)), scene)


def joined(scene: SceneGraph, more: SceneGraph) -> SceneGraph:
    """The scene with those objects of `more` that could not be taken for its own."""
    assert scene.boxes is not None and more.boxes is not None
    new = strays(scene, more)
    return replace(
        scene,
        labels=(*scene.labels, *(more.labels[index] for index in new)),
        boxes=np.concatenate([scene.boxes, more.boxes[new]]),
        object_scores=np.ones(len(scene.labels) + len(new)),
        data={},
    )


def _parts(scene: SceneGraph, random: np.random.Generator) -> SceneGraph:
    """Second boxes on pieces of some objects: the duplicates that survive a detector's own suppression."""
    assert scene.boxes is not None
    chosen = np.flatnonzero(random.random(len(scene.labels)) < _DUPLICATE_SHARE)
    near, far = np.split(scene.boxes[chosen], 2, axis=1)
    size = (far - near) * random.uniform(0.35, 0.9, near.shape)
    near = near + (far - near - size) * random.random(near.shape)
    return SceneGraph(tuple(scene.labels[index] for index in chosen), np.hstack([near, near + size]))


def _neighbours(scene: SceneGraph, random: np.random.Generator) -> SceneGraph:
    """Like things beside some objects, so that one racket is not held by two, nor a pile of donuts eaten."""
    assert scene.boxes is not None
    chosen = np.flatnonzero(random.random(len(scene.labels)) < _NEIGHBOUR_SHARE)
    near, far = np.split(scene.boxes[chosen], 2, axis=1)
    centres = (near + far) / 2 + (far - near) * random.normal(0, (0.8, 0.35), near.shape)
    centres = centres.clip(0, np.array([scene.width, scene.height]))
    half = (far - near) / 2 * random.uniform(0.6, 1.1, near.shape)
    return SceneGraph(
        tuple(scene.labels[index] for index in chosen), np.hstack([centres - half, centres + half])
    )
