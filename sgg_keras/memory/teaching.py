"""Learning one particular thing from a few pictures of it."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from PIL import Image

from sgg_keras.detectors.owl.picture_tower import SIDE
from sgg_keras.errors import InputError
from sgg_keras.graphs.boxes import area, intersection
from sgg_keras.graphs.geometry import centres
from sgg_keras.graphs.scene_graph import SceneGraph
from sgg_keras.inference.relaters.open_vocabulary import OpenRelater
from sgg_keras.language.lexicon import without_determiners
from sgg_keras.language.parsing.known import split_words
from sgg_keras.language.wording import indefinite, numeral
from sgg_keras.memory.closeups import enlarged, objects_in
from sgg_keras.memory.looks import colour_likeness, directions, likeness
from sgg_keras.pictures.flaws import flaw_of
from sgg_keras.pictures.opening import PictureSource, open_picture, picture_size

MOST_PICTURES = 50
# A room's camera sees the thing far smaller than its portraits do, so it is learnt at these sizes in pixels.
_SIZES, _CONTEXT = (210, 115, 85, 60), 1.8
_MOST_OTHERS = 12
# The share of colour in a match, the match that scores a half, and how steeply scores rise there.
_COLOUR, _EVEN, _STEEPNESS = 0.25, 0.78, 25


@dataclass(frozen=True)
class Taught:
    name: str
    label: str
    """What the detector takes it for."""
    boxes: list[list[float]]
    """The thing in each picture."""

    @property
    def text(self) -> str:
        pictures = numeral("picture", len(self.boxes))
        return f"I have learnt {self.name!r} from {pictures}. To me it looks like {indefinite(self.label)}."


class Example(NamedTuple):
    """What one picture teaches: rows of features of the thing, and of what else it shows."""

    digest: str
    own: np.ndarray
    others: np.ndarray


class Lesson:
    """From rows of features, and whether each is of the thing itself."""

    def __init__(self, features: np.ndarray, own: np.ndarray) -> None:
        self._own, self._others = features[own], features[~own]
        self._mean = directions(self._own).mean(axis=0, keepdims=True)

    def scores(self, features: np.ndarray) -> np.ndarray:
        """An object loses by as much as it comes close to resembling something else better."""
        match = (1 - _COLOUR) * likeness(features, self._mean)[:, 0]
        match += _COLOUR * colour_likeness(features, self._own).max(axis=1)
        rivals = (1 - _COLOUR) * likeness(features, self._others) + _COLOUR * colour_likeness(
            features, self._others
        )
        match -= np.maximum(rivals.max(axis=1, initial=0) - match + 0.05, 0)
        return 1 / (1 + np.exp(_STEEPNESS * (_EVEN - match)))


def noun_of(name: str) -> str:
    """`pills`, from `My pills`."""
    return " ".join(without_determiners(split_words(name)))


def study(relater: OpenRelater, name: str, sources: Sequence[PictureSource]) -> tuple[Taught, list[Example]]:
    if not 0 < len(sources) <= MOST_PICTURES:
        raise InputError(f"Give 1 to {MOST_PICTURES} pictures of the thing, received {len(sources)}.")
    pictures, scenes = [], []
    for number, source in enumerate(sources, 1):
        picture = open_picture(source, (2 * SIDE, 2 * SIDE)).convert("RGB")
        picture.thumbnail((2 * SIDE, 2 * SIDE))
        scene, flaw = objects_in(relater, picture, picture.size), flaw_of(picture)
        if not scene.labels or (flaw and flaw.severe):
            cause = f"is too {flaw.name}" if flaw else "shows nothing that I can make out"
            raise InputError(
                f"Picture {number} {cause}, so nothing was learnt. Leave it out, or take it again."
            )
        pictures.append(picture)
        scenes.append(scene)
    named = [relater.programs.scores([noun_of(name)], scene.data["features"]) for scene in scenes]
    examples, labels, boxes = [], list[str](), []
    for source, picture, scene, row in zip(sources, pictures, scenes, _subjects(scenes, named), strict=True):
        assert scene.boxes is not None
        box, sheet = scene.boxes[row], Image.new("RGB", (SIDE, SIDE), "gray")
        copies = [enlarged(picture, box, side, _CONTEXT, sheet, cell) for cell, side in enumerate(_SIZES)]
        own = objects_in(relater, sheet, sheet.size, np.array(copies))
        is_apart = area(intersection(scene.boxes, box)) < 0.3 * np.minimum(area(scene.boxes), area(box))
        others = scene.data["features"][is_apart & (scene.object_scores > 0.15)][:_MOST_OTHERS]
        examples.append(Example(hashlib.sha256(picture.tobytes()).hexdigest(), own.data["features"], others))
        labels += own.labels
        boxes.append((box * np.tile(np.divide(picture_size(source), picture.size), 2)).tolist())
    return Taught(name, max(labels, key=labels.count), boxes), examples


def _subjects(scenes: Sequence[SceneGraph], named: Sequence[np.ndarray]) -> list[int]:
    """The object that each picture is of: central, large, whole, and like those of the other pictures.

    It helps if the object fits the name, by its score in `named`.
    """
    chances, looks = [], [directions(scene.data["features"]) for scene in scenes]
    for scene, fits in zip(scenes, named, strict=True):
        assert scene.boxes is not None and scene.width and scene.height
        shares = scene.boxes / [scene.width, scene.height, scene.width, scene.height]
        offsets = np.linalg.norm(centres(shares) - 0.5, axis=1)
        cuts = np.count_nonzero(np.abs(shares - 0.5) > 0.48, axis=1)
        sizes = np.minimum((shares[:, 2:] - shares[:, :2]).prod(axis=1), 0.15).clip(1e-6)
        weights = scene.object_scores**0.5 * np.exp(-((offsets / 0.15) ** 2)) * sizes**0.5 * 0.3**cuts
        weights *= 1 + 2 * fits
        chances.append(weights / weights.sum())
    means, chosen = [own @ rows for own, rows in zip(chances, looks, strict=True)], [0] * len(scenes)
    for index in [*range(len(scenes))] * 2:
        others = (sum(means) - means[index]) / max(len(means) - 1, 1)
        chosen[index] = int(np.argmax(chances[index] * np.exp(6 * looks[index] @ others)))
        means[index] = looks[index][chosen[index]]
    return chosen
