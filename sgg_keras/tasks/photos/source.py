"""The relations and the questions that `photos` learns from, each cut into training and validation."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from sgg_keras.data.exposure import Exposure
from sgg_keras.data.formats import read_dataset, with_sizes
from sgg_keras.data.marks import picture_digest
from sgg_keras.data.questions import AskedPhoto, read_questions
from sgg_keras.errors import InputError
from sgg_keras.graphs.scene_graph import SceneGraph
from sgg_keras.language.parsing.grammar import parse_question
from sgg_keras.language.slots import slots_of
from sgg_keras.models.questions.programs import Programs
from sgg_keras.pictures.frame import Frame
from sgg_keras.tasks.config import PhotosData
from sgg_keras.tasks.photos.names import PhotoNames

# A box in a dataset says less of what people call things than a question does.
_BOX_WEIGHT = 0.1


@dataclass(frozen=True)
class Relations:
    """One dataset's scenes, in the model's words."""

    tells: str
    boxes: list[SceneGraph]
    """Those without a picture, which all train."""
    photos: dict[str, list[SceneGraph]]
    """By split."""


class PhotosSource:
    def __init__(self, data: PhotosData) -> None:
        self.data, self.names = data, PhotoNames.read()
        self.programs = Programs(self.names.vocabulary)

    @cached_property
    def questions(self) -> dict[str, list[AskedPhoto]]:
        photos = [photo for name in self.data.questions for photo in read_questions(self._path(name))]
        parts = {
            split: [p for p in photos if self._split(p.scene) == split] for split in ("train", "validation")
        }
        if not all(parts.values()):
            raise InputError(
                f"data.questions has {len(photos)} pictures, too few to train on and cut a validation part "
                "from. Add more, or change data.validation_share."
            )
        return parts

    @cached_property
    def relations(self) -> list[Relations]:
        published = [read_dataset(self._path(entry.path)).training_split() for entry in self.data.relations]
        photos = [[scene for scene in scenes if Frame.of(scene).exists()] for scenes in published]
        held_out = {_number(scene) for scenes in photos for scene in scenes if self._split(scene) != "train"}
        return [
            Relations(
                entry.tells,
                self._translated(
                    [s for s in scenes if not Frame.of(s).exists() and _number(s) not in held_out]
                ),
                {
                    split: self._translated([scene for scene in own if self._split(scene) == split])
                    for split in ("train", "validation")
                },
            )
            for entry, scenes, own in zip(self.data.relations, published, photos, strict=True)
        ]

    def scenes(self, split: str) -> list[SceneGraph]:
        """Every image of a part, with or without relations."""
        boxes = [scene for each in self.relations for scene in each.boxes] if split == "train" else []
        photos = [scene for each in self.relations for scene in each.photos[split]]
        return [*boxes, *photos, *(photo.scene for photo in self.questions[split])]

    @cached_property
    def exposure(self) -> Exposure:
        return Exposure.of(
            {"train": self.scenes("train"), "validation": self.scenes("validation"), "test": []}
        )

    def preferences(self) -> np.ndarray:
        """For each label, a logit that rises with its use, so that the usual of two fitting names wins."""
        uses: dict[str, float] = defaultdict(float)
        for labels in map(self.programs.nearest_labels, self._spoken()):
            # "Machine" says little of radios.
            for label in labels:
                uses[label] += 1 / len(labels)
        boxed = Counter(label for scene in self.scenes("train") for label in scene.labels)
        counts = [uses[label] + _BOX_WEIGHT * boxed[label] for label in self.names.vocabulary.labels]
        return 0.12 * np.log1p(np.minimum(counts, 300))

    def _spoken(self) -> Iterator[str]:
        for photo in self.questions["train"]:
            for question, answers in photo.questions:
                yield from answers
                if phrase := parse_question(question, self.programs.lexicon.known).phrase:
                    yield from (noun for slot in slots_of(phrase) for noun in slot.phrase.nouns)

    def _translated(self, scenes: list[SceneGraph]) -> list[SceneGraph]:
        located = with_sizes([scene for scene in scenes if scene.predicates and scene.boxes is not None])
        return [scene for scene in map(self.names.translate, located) if len(scene.labels) > 1]

    def _split(self, scene: SceneGraph) -> str:
        """By the picture's content, so that it stays where it is when files are added or renamed."""
        share = int.from_bytes((picture_digest(scene) or b"")[:2]) / 2**16
        return "validation" if share < self.data.validation_share else "train"

    def _path(self, name: str) -> Path:
        if self.data.path is None and not Path(name).expanduser().is_absolute():
            raise InputError(f"This task needs the folder that holds {name}: pass it with --data.")
        return Path(self.data.path or "") / Path(name).expanduser()


def _number(scene: SceneGraph) -> str:
    """V-COCO's files name one picture `COCO_train2014_000000000165.jpg` and `photos/000000000165.jpg`."""
    return re.split("[_/]", scene.image or "")[-1]
