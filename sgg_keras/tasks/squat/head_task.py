"""The stage in which SQUAT's head learns from objects."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import keras

from sgg_keras.data.batches.scenes import (
    BatchForm,
    Example,
    SceneBatches,
    TrainingSceneBatches,
)
from sgg_keras.data.frequency import FrequencyTable
from sgg_keras.detectors.detector import Detector
from sgg_keras.detectors.owl.detector import Owl
from sgg_keras.detectors.owl.words import word_vectors
from sgg_keras.errors import InputError
from sgg_keras.graphs.scene_graph import SceneGraph
from sgg_keras.models.relation_model import RelationModel
from sgg_keras.models.squat.head import Squat
from sgg_keras.models.squat.over_detector import DetectorSquat
from sgg_keras.tasks.config import SquatConfig
from sgg_keras.tasks.squat.calibration import calibrate
from sgg_keras.tasks.squat.held_out import check_testable
from sgg_keras.tasks.squat.source import SquatSource
from sgg_keras.tasks.squat.task import SquatTask, Stages
from sgg_keras.tasks.starting import head_of
from sgg_keras.tasks.task import Task

logger = logging.getLogger(__name__)


class HeadTask(SquatTask):
    """The head on true boxes, on the user's detections, or on what a finished `detector` has cached."""

    def __init__(
        self, config: SquatConfig, source: SquatSource, stages: Stages, detector: Detector | None
    ) -> None:
        super().__init__(config, source, stages)
        self.detector = detector

    def with_overrides(self, overrides: Mapping[str, Any]) -> Task:
        task = super().with_overrides(overrides)
        return task.learning_stage() if self.detector else task

    @property
    def table(self) -> FrequencyTable:
        first, start = self.detector.labels if self.detector else (), self.config.start
        return self.source.table(first, self.mode, start, bool(first) and not isinstance(self.detector, Owl))

    @property
    def feature_width(self) -> int:
        return self.detector.feature_width if self.detector else self._own_feature_width

    def batch_form(self) -> BatchForm:
        reveal_truth = self.config.model.message_passing == "truth"
        form = self.source.batch_form(self.table, self.feature_width, self.part_size, reveal_truth)
        return replace(form, words=word_vectors) if self.config.model.labels == "words" else form

    def calibrate(self, model: RelationModel) -> None:
        head = head_of(model)
        validation = self.dataset("validation", self.config.training.validation_size)
        cost = self.config.training.balance_cost
        model.calibration = head.calibration = calibrate(head, validation, self.mode == "sgdet", cost)

    def finish(self, learnt: RelationModel) -> RelationModel:
        head: Any = super().finish(learnt)
        if self.detector is None:
            return head
        model = DetectorSquat(self.detector, head)
        model.task_config = head.task_config
        return model

    def _batches(self, truths: Sequence[SceneGraph], training: bool) -> SceneBatches:
        form, data, plan = self.batch_form(), self.config.data, self.config.training
        if not training:
            objects = self.source.objects(truths, self.mode, self.detector)
            return SceneBatches(list(map(Example, truths, objects)), form)
        mirror = data.augmentation.mirror and self._can_mirror
        examples = self._training_examples(truths, self.mode, mirror)
        if self.detector and self.mode != "predcls":
            with_true_boxes = truths[: round(data.true_box_share * len(truths))]
            examples += self._training_examples(with_true_boxes, "predcls", mirror)
        if not examples:
            raise InputError(
                f"No training image has two objects in mode {self.mode}, so there is no pair to learn from."
            )
        augmentation = data.augmentation.model_copy(update={"mirror": mirror})
        return TrainingSceneBatches(
            examples, form, augmentation, data.sampling, plan.seed, plan.epoch_size, plan.min_epoch_size
        )

    def _training_examples(self, truths: Sequence[SceneGraph], mode: str, mirror: bool) -> list[Example]:
        views = [self.source.objects(truths, mode, self.detector)]
        if mirror and self.detector:
            views.append(self.source.objects(truths, mode, self.detector, mirrored=True))
        return [example for example in map(Example, truths, *views) if len(example.objects.labels) > 1]

    def _new_model(self, context: keras.layers.Layer | None) -> Squat:
        config: Any = self.as_trained(self.config) if context is None else self.config
        if config.model != self.config.model:
            images = len(self.source.training_truths)
            logger.info("%d images are too few for attention (see training.min_attention_images).", images)
        warm_up = {"selection_warmup_steps": config.model.selection_warmup_steps * self.steps_per_update}
        head = Squat(config.model.model_copy(update=warm_up), self.table, self.feature_width, context)
        head.read_words()
        head.exposure = self.source.exposure
        if self.config.start:
            check_testable(self.source, self.config.start)
        return head
