"""SQUAT as a task: on given boxes, on the user's detections, or over a detector that it trains first."""

import copy
import logging
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, Self

import keras

from sgg_keras.data.batches.augmentation import unmirrorable
from sgg_keras.data.batches.object_arrays import features_of
from sgg_keras.data.batches.scenes import (
    Example,
    PictureBatches,
    SceneBatches,
    TrainingSceneBatches,
)
from sgg_keras.data.frequency import FrequencyTable
from sgg_keras.data.splits import SPLITS, check_split
from sgg_keras.detectors.detector import Detector
from sgg_keras.detectors.detr.coco import COCO_LABELS
from sgg_keras.errors import InputError
from sgg_keras.graphs.scene_graph import SceneGraph
from sgg_keras.models.relation_model import RelationModel
from sgg_keras.models.squat.head import Squat
from sgg_keras.models.squat.over_detector import GIVEN, DetectorSquat
from sgg_keras.tasks.config import SquatConfig, TaskConfig
from sgg_keras.tasks.squat.calibration import calibrate
from sgg_keras.tasks.squat.detector_stage import cached_detector, check_findable
from sgg_keras.tasks.squat.evaluation import evaluate_squat
from sgg_keras.tasks.squat.held_out import exposure_of, own_part
from sgg_keras.tasks.squat.source import SquatSource, has_picture, mention_repairs, without_repeats
from sgg_keras.tasks.task import Task

logger = logging.getLogger(__name__)


class SquatTask(Task):
    """With a detector, `build_model` and `dataset` work on pictures, and `learning_stage` on its cache."""

    config: SquatConfig

    def __init__(self, config: SquatConfig, source: SquatSource | None = None) -> None:
        self.source = source or SquatSource(config.data, config.name)
        if config.detector and (config.data.detections or not self._detector_applies(config)):
            config = config.model_copy(update={"detector": None})
        self.config = config
        self.mode: str = config.mode or ("sgdet" if config.detector or config.data.detections else "predcls")
        self._from_pictures = config.detector is not None
        if config.detector and config.detector.kind == "detr" and self.mode != "predcls":
            remedy = "Rename them to COCO's names, or train a detector with --set detector=faster_rcnn."
            check_findable(self.source.split("train"), COCO_LABELS, "DETR", remedy, most_lost=0.1)

    def with_overrides(self, overrides: Mapping[str, Any]) -> Self:
        config = self.config.with_overrides(overrides)
        same = {"path", "recipe", "detections"}
        shared = config.data.model_dump(include=same) == self.config.data.model_dump(include=same)
        task = type(self)(config, self.source if shared else None)
        task._from_pictures &= self._from_pictures or self.config.detector is None
        if shared and config.detector == self.config.detector:
            task.__dict__.update(
                {name: self.__dict__[name] for name in ("detector", "table") if name in self.__dict__}
            )
        return task

    def as_trained(self, config: TaskConfig) -> TaskConfig:
        assert isinstance(config, SquatConfig)
        changes: dict[str, Any] = {}
        few = len(self._training_truths) < config.training.min_attention_images
        if few and config.model.message_passing == "selected":
            changes["model.message_passing"] = "none"
        if config.data.augmentation.mirror and not self._can_mirror:
            changes["data.augmentation.mirror"] = False
        return config.with_overrides(changes)

    def as_before_format_3(self) -> Self:
        return type(self)(self.config, self.source.as_before_format_3())

    def repeats_test_images(self) -> bool:
        return any(self.source.exposure.part_of(graph) != "test" for graph in self.source.part("test"))

    def learning_stage(self) -> Self:
        self.table  # noqa: B018 (trains the detector, once for this task and its copy)
        stage = copy.copy(self)
        stage._from_pictures = False
        return stage

    @cached_property
    def detector(self) -> Detector | None:
        """Trained on first use."""
        return self.config.detector and cached_detector(self.config.detector, self.source)

    @cached_property
    def table(self) -> FrequencyTable:
        """The training counts, and with them the model's vocabulary."""
        vocabulary = self.source.vocabulary
        if self.detector:
            vocabulary = replace(
                vocabulary, labels=tuple(dict.fromkeys((*self.detector.labels, *vocabulary.labels)))
            )
        if self.config.data.detections and self.mode != "predcls":
            found = self.source.objects(self._training_truths, self.mode, None)
            labels = {label for graph in found for label in graph.labels}
            remedy = "Use the same names in both files."
            check_findable(self._training_truths, labels, self.config.data.detections, remedy, most_lost=0.5)
        mention_repairs(self.source.split("train"))
        return FrequencyTable.count(self._training_truths, vocabulary)

    def dataset(self, split: str, limit: int | None = None) -> SceneBatches:
        check_split(split)
        batches = self._batches(split, limit)
        batches.marks = self.source.exposure.marks[split]
        return batches

    def _batches(self, split: str, limit: int | None) -> SceneBatches:
        training = split == "train"
        truths = (
            self._training_truths if training else [g for g in self.source.split(split) if g.labelled][:limit]
        )
        batch_size = self.config.training.batch_size
        form = self.source.batch_form(
            self.table, self._feature_width, batch_size, self.config.model.message_passing == "truth"
        )
        if self._from_pictures and self.detector:
            return PictureBatches(truths, form, self.detector.picture_format, GIVEN[self.mode])
        if not training:
            return SceneBatches(
                list(map(Example, truths, self.source.objects(truths, self.mode, self.detector))), form
            )
        augmentation = self.config.data.augmentation.model_copy(update={"mirror": self._mirrors})
        examples = self._training_examples(truths, self.mode)
        if self.detector and self.mode != "predcls":
            share = self.config.data.true_box_share
            examples += self._training_examples(truths[: round(share * len(truths))], "predcls")
        if not examples:
            raise InputError(
                f"No training image has two objects in mode {self.mode}, so there is no pair to learn from."
            )
        settings = self.config.training
        return TrainingSceneBatches(
            examples,
            form,
            augmentation,
            self.config.data.sampling,
            settings.seed,
            settings.epoch_size,
            settings.min_epoch_size,
        )

    def calibrate(self, model: RelationModel) -> None:
        head: Any = model.head if isinstance(model, DetectorSquat) else model
        validation = self.learning_stage().dataset("validation", self.config.training.validation_size)
        cost = self.config.training.balance_cost
        model.calibration = head.calibration = calibrate(head, validation, self.mode == "sgdet", cost)

    def finish(self, learnt: RelationModel) -> RelationModel:
        head: Any = super().finish(learnt)
        if self.detector is None:
            return head
        model = DetectorSquat(self.detector, head)
        model.task_config = head.task_config
        return model

    def evaluate(
        self, model: RelationModel, split: str = "test", mode: str | None = None, balance: float | None = None
    ) -> dict[str, Any]:
        check_split(split)
        part = own_part(self.source, split, exposure_of(model))
        return evaluate_squat(model, self.source, part, mode or self.config.mode, balance)

    def test(self, model: RelationModel) -> dict[str, Any]:
        others = [mode for mode in GIVEN if self.detector and mode != self.mode]
        result = self.evaluate(model, mode=self.mode)
        return (
            result | {"other_modes": {mode: self.evaluate(model, mode=mode) for mode in others}}
            if others
            else result
        )

    def fingerprints(self) -> dict[str, str]:
        digests = {}
        for split in SPLITS:
            graphs = self.source.split(split)
            digests[f"the {split} images"] = self.source.digest(
                graphs, pixels=self.config.detector is not None
            )
            if self.config.data.detections:
                found = self.source.detections([graph for graph in graphs if graph.labelled])
                digests[f"the {split} detections"] = self.source.digest(found, pixels=False)
        return digests

    def samples(self, model: RelationModel, count: int) -> list[SceneGraph]:
        scenes = [graph for graph in self.source.split("test") if graph.predicates][:count]
        if not scenes or self.config.model.message_passing == "truth":
            return []
        given = scenes if self.detector else self.source.objects(scenes, self.mode, None)
        graphs = [model.graphs([scene], top=12)[0] for scene in given]
        return [graph if has_picture(graph) else replace(graph, image=None) for graph in graphs]

    def _detector_applies(self, config: SquatConfig) -> bool:
        if any(graph.features for graph in self.source.split("train")):
            logger.info("The data brings its own features, so no detector is trained.")
            return False
        if self.source.has_pictures():
            return True
        paths = (graph.image_path for graph in self.source.split("train") if graph.image_path)
        path = next(paths, None)
        where = f"they were looked for in {path.parent}, such as {path}" if path else "no line has an `image`"
        if config.data.pictures == "required" or config.mode in ("sgcls", "sgdet"):
            raise InputError(
                f"{config.name} needs pictures for its detector, and none was found: {where}. "
                "Put them there, or learn from boxes alone with --set detector=none."
            )
        logger.warning(
            "The data's pictures are not there, so SQUAT learns from boxes and labels alone: %s.", where
        )
        return False

    @cached_property
    def _training_truths(self) -> list[SceneGraph]:
        return [without_repeats(graph) for graph in self.source.split("train") if graph.labelled]

    @cached_property
    def _feature_width(self) -> int:
        if self.detector:
            return self.detector.feature_width
        given = (
            graph
            for graph in self.source.objects(self._training_truths, self.mode, None)
            if graph.features and graph.labels
        )
        return next((features_of(graph).shape[1] for graph in given), 0)

    @property
    def _mirrors(self) -> bool:
        return self.config.data.augmentation.mirror and self._can_mirror

    @cached_property
    def _can_mirror(self) -> bool:
        """The user's own features cannot be mirrored, nor can a name that depends on the side."""
        if not self.config.detector and self._feature_width:
            return False
        if name := unmirrorable(self._training_truths, self.source.vocabulary):
            logger.info("Scenes are not mirrored in training, because %r depends on the side.", name)
        return name is None

    def _training_examples(self, truths: Sequence[SceneGraph], mode: str) -> list[Example]:
        views = [self.source.objects(truths, mode, self.detector)]
        if self._mirrors and self.detector:
            views.append(self.source.objects(truths, mode, self.detector, mirrored=True))
        return [example for example in map(Example, truths, *views) if len(example.objects.labels) > 1]

    def _new_model(self, context: keras.layers.Layer | None) -> RelationModel:
        config: Any = self.as_trained(self.config) if context is None else self.config
        if config.model != self.config.model:
            images = len(self._training_truths)
            logger.info("%d images are too few for attention (see training.min_attention_images).", images)
        head = Squat(config.model, self.table, self._feature_width, context)
        head.exposure = self.source.exposure
        return (
            DetectorSquat(self.detector, head, self.mode) if self._from_pictures and self.detector else head
        )
