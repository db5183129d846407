"""The scene graphs behind a SQUAT task: read or generated, split, and with what follows from them."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from functools import cache, cached_property
from pathlib import Path
from typing import Any

from sgg_keras.data.batches.augmentation import mirror_pairs, unmirrorable
from sgg_keras.data.batches.scenes import BatchForm
from sgg_keras.data.exposure import Exposure
from sgg_keras.data.faults import check_findable, mention_repairs, without_repeats
from sgg_keras.data.formats import Dataset, read_dataset, read_graphs, with_sizes
from sgg_keras.data.formats.json_lines import as_before_format_3
from sgg_keras.data.formats.pairing import TruthIndex
from sgg_keras.data.frequency import FrequencyTable
from sgg_keras.data.splits import SPLITS
from sgg_keras.data.synthetic.fashion_mnist import load_items
from sgg_keras.data.synthetic.scenes import generate_scenes
from sgg_keras.detectors.detector import Detector, DetectorSettings
from sgg_keras.errors import InputError
from sgg_keras.evaluation.scale import mention_other_scale
from sgg_keras.evaluation.spelling import Spelling
from sgg_keras.features.cache import cached_objects
from sgg_keras.graphs.directions import INVERSES
from sgg_keras.graphs.modes import check_mode
from sgg_keras.graphs.scene_graph import SceneGraph
from sgg_keras.graphs.vocabulary import Vocabulary
from sgg_keras.models.backend import compiles_each_shape
from sgg_keras.pictures.frame import Frame
from sgg_keras.tasks.config import SquatData
from sgg_keras.tasks.squat.choosing import best_detector
from sgg_keras.tasks.starting import joined, starting_detector, starting_model

logger = logging.getLogger(__name__)

_SCALE_SAMPLE = 200


class SquatSource:
    """Makes each thing once, when it is first asked for, for all the tasks that share these data."""

    def __init__(self, data: SquatData, task_name: str) -> None:
        self.data, self.task_name = data, task_name
        self.split, self.table = cache(self._split), cache(self._table)
        self.detectors: dict[tuple[DetectorSettings, str | None], Detector] = {}
        self.choices: dict[tuple[DetectorSettings, str | None], dict[str, Any]] = {}
        self._by_content = True
        self._checked_detections = False

    def as_before_format_3(self) -> "SquatSource":
        """With the parts that such a run was given."""
        if self.data.recipe:
            return self
        earlier = SquatSource(self.data, self.task_name)
        earlier.dataset, earlier._by_content = as_before_format_3(self.dataset), False
        return earlier

    def _split(self, name: str) -> list[SceneGraph]:
        """A part, with a size for every image."""
        if self.data.recipe:
            return generate_scenes(self.data.recipe, load_items(self.data.path), name)
        return self.located(self._parts[name])

    def part(self, name: str) -> list[SceneGraph]:
        """A part as its file has it, which is how a model knows it again."""
        return self.split(name) if self.data.recipe else self._parts[name]

    def located(self, graphs: Sequence[SceneGraph]) -> list[SceneGraph]:
        return list(graphs) if self.data.recipe else _located(graphs, self.dataset.path)

    @cached_property
    def exposure(self) -> Exposure:
        return Exposure.of({name: self.part(name) for name in SPLITS})

    @property
    def is_sample(self) -> bool:
        return self.data.recipe is not None and load_items(self.data.path).is_sample

    @property
    def predicates(self) -> tuple[str, ...]:
        """What mean recall averages over, including those that training lacks."""
        return self.data.recipe.vocabulary.predicates if self.data.recipe else self.dataset.predicates

    @cached_property
    def labels(self) -> tuple[str, ...]:
        """Those in the training split."""
        if self.data.recipe:
            return self.data.recipe.vocabulary.labels
        used = {name for graph in self.split("train") for name in graph.labels}
        return tuple(name for name in self.dataset.labels if name in used)

    @cached_property
    def vocabulary(self) -> Vocabulary:
        """The names in the training split."""
        if self.data.recipe:
            return self.data.recipe.vocabulary
        used = {name for graph in self.split("train") for name in graph.predicates}
        if not used:
            raise InputError(f"{self.dataset.path} has no relations in its training images. Add `relations`.")
        predicates = tuple(name for name in self.predicates if name in used)
        inverses = {name: INVERSES[name] for name in predicates if name in INVERSES}
        return Vocabulary(self.labels, predicates, inverses, mirror_pairs(predicates))

    @cached_property
    def training_truths(self) -> list[SceneGraph]:
        return [without_repeats(graph) for graph in self.split("train") if graph.labelled]

    @cached_property
    def is_mirrorable(self) -> bool:
        if name := unmirrorable(self.training_truths, self.vocabulary):
            logger.info("Scenes are not mirrored in training, because %r depends on the side.", name)
        return name is None

    def prepare_detector(self, settings: DetectorSettings, start: str | None = None) -> Detector:
        """This may train it, or several to choose from. `start` is the model that is being fine-tuned."""
        key, train = (settings, start), self.split("train")
        if key in self.detectors:
            return self.detectors[key]

        def prepare(own: DetectorSettings, pictures: Sequence[SceneGraph]) -> Detector:
            return own.prepare_from(starting_detector(start), self.labels, pictures)

        if candidates := settings.candidates(train):
            self.detectors[key], self.choices[key] = best_detector(
                candidates, prepare, train, self.split("validation")
            )
        else:
            self.detectors[key] = prepare(settings, train)
        return self.detectors[key]

    def _table(
        self, first_labels: tuple[str, ...], mode: str, start: str | None = None, closed: bool = False
    ) -> FrequencyTable:
        """The training counts, and with them a head's vocabulary, which begins with its detector's labels.

        Over a `closed` detector, which cannot look for them, the starting model's other labels are left out.
        """
        truths = self.training_truths
        if self.data.detections and mode != "predcls":
            found = {label for graph in self.objects(truths, mode, None) for label in graph.labels}
            remedy = "Use the same names in both files."
            check_findable(truths, found, self.data.detections, remedy, most_lost=0.5)
        mention_repairs(self.split("train"))
        labels = tuple(dict.fromkeys((*first_labels, *self.vocabulary.labels)))
        vocabulary = replace(self.vocabulary, labels=labels)
        if start:
            earlier = starting_model(start).vocabulary
            vocabulary = joined(vocabulary, replace(earlier, labels=()) if closed else earlier)
        return FrequencyTable.count(truths, vocabulary)

    @cached_property
    def has_pictures(self) -> bool:
        """Whether the training pictures exist. It is an error if only some do."""
        train = self.split("train")
        absent = [graph for graph in train if not Frame.of(graph).exists()]
        if absent and len(absent) < len(train):
            raise InputError(
                f"{len(absent)} of {len(train)} training pictures are missing, such as "
                f"{absent[0].image_path}. Add them, or learn from boxes alone with --set detector=none."
            )
        return not absent

    def objects(
        self, truths: Sequence[SceneGraph], mode: str, detector: Detector | None, mirrored: bool = False
    ) -> list[SceneGraph]:
        """What the head is given for each image in `mode`."""
        check_mode(mode)
        if detector:
            # Training comes back to a picture in other modes, and `evaluate` does not.
            found = cached_objects(
                detector, truths, given_boxes=mode != "sgdet", mirrored=mirrored, again=bool(self.detectors)
            )
            if mode != "predcls":
                return found
            return [
                replace(graph, labels=truth.labels, object_scores=truth.object_scores)
                for graph, truth in zip(found, truths, strict=True)
            ]
        if mode == "predcls":
            return list(truths)
        if not self.data.detections:
            raise InputError(
                f"Mode {mode} needs the pictures and a detector, or --detections. Otherwise use predcls."
            )
        found = list(map(self._spelling, self.detections(truths)))
        if not self._checked_detections:
            self._checked_detections = True
            self._spelling.mention_unknown(self.data.detections)
            sample = zip(map(self._spelling, truths[:_SCALE_SAMPLE]), found, strict=False)
            mention_other_scale(sample, self.data.detections)
        return found

    def batch_form(
        self,
        table: FrequencyTable,
        feature_width: int,
        batch_size: int,
        reveal_truth: bool = False,
        predicates: Sequence[str] = (),
    ) -> BatchForm:
        """`predicates` take the place of the data's own names for them."""
        return BatchForm(
            table.vocabulary,
            batch_size,
            feature_width,
            compiles_each_shape(),
            reveal_truth,
            scored_predicates=predicates or self.predicates,
            seen_triplets=table.seen_triplets(),
        )

    def detections(self, truths: Sequence[SceneGraph]) -> list[SceneGraph]:
        """The user's detections for each of `truths`, in the truth's pixels."""
        index, graphs = self._detections
        found = []
        for truth in truths:
            if (position := index.find(truth)) is None:
                raise InputError(
                    f"{self.data.detections} has no line for {truth.image}. "
                    'Give every image one, with "objects": [] where nothing was detected.'
                )
            assert truth.width and truth.height
            found.append(graphs[position].scaled(truth.width, truth.height))
        return _located(found, Path(str(self.data.detections)))

    @cached_property
    def dataset(self) -> Dataset:
        if self.data.path is None:
            raise InputError(f"{self.task_name} needs a dataset: pass its file or folder with --data.")
        return read_dataset(self.data.path)

    @cached_property
    def _parts(self) -> dict[str, list[SceneGraph]]:
        return self.dataset.for_training(by_content=self._by_content)

    @cached_property
    def _spelling(self) -> Spelling:
        """The data's own, for the user's detections."""
        names = self.data.recipe.vocabulary if self.data.recipe else self.dataset
        return Spelling(names.labels, names.predicates)

    @cached_property
    def _detections(self) -> tuple[TruthIndex, list[SceneGraph]]:
        path = Path(str(self.data.detections))
        graphs = list(read_graphs(path))
        return TruthIndex(graphs, path), graphs


def _located(graphs: Sequence[SceneGraph], path: Path) -> list[SceneGraph]:
    if boxless := next((graph for graph in graphs if graph.labels and graph.boxes is None), None):
        raise InputError(f"{path}: the objects of {boxless.image} have no `box`, and SQUAT needs boxes.")
    return with_sizes(graphs)
