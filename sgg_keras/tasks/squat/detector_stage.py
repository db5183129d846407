"""The stage in which a detector finds the objects in pictures."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import keras

from sgg_keras.data.batches.scenes import (
    Example,
    PictureBatches,
    SceneBatches,
)
from sgg_keras.data.faults import check_findable
from sgg_keras.detectors.auto import AutoSettings
from sgg_keras.detectors.detector import Detector, DetectorSettings
from sgg_keras.detectors.faster_rcnn.recipe import Recipe
from sgg_keras.detectors.kinds import DEFAULT_KIND
from sgg_keras.errors import InputError
from sgg_keras.graphs.modes import GIVEN
from sgg_keras.graphs.scene_graph import SceneGraph
from sgg_keras.models.decoding import predicted_graphs
from sgg_keras.models.relation_model import RelationModel
from sgg_keras.models.squat.over_detector import DetectorSquat
from sgg_keras.tasks.config import SquatConfig, TaskConfig
from sgg_keras.tasks.squat.boxes_only import borrowed_head
from sgg_keras.tasks.squat.calibration import seen_threshold
from sgg_keras.tasks.squat.head_task import HeadTask
from sgg_keras.tasks.squat.source import SquatSource
from sgg_keras.tasks.squat.task import SquatTask, Stages
from sgg_keras.tasks.starting import exposure_after, head_of, starting_model
from sgg_keras.tasks.task import Task

logger = logging.getLogger(__name__)


class DetectorStage(SquatTask):
    """SQUAT from pictures. Its model and its batches need the detector, so asking for them trains it."""

    def __init__(
        self, config: SquatConfig, source: SquatSource, stages: Stages, settings: DetectorSettings
    ) -> None:
        self.settings, self._asked = settings.fitted_to(source.split("train")), settings
        super().__init__(config.model_copy(update={"detector": self.settings}), source, stages)
        if (labels := settings.fixed_labels()) and self.mode != "predcls":
            remedy = (
                f"Rename them to the names that it knows, such as {labels[0]!r}, "
                "or train a detector with --set detector=faster_rcnn."
            )
            check_findable(source.split("train"), labels, "The detector", remedy, most_lost=0.1)

    def with_earlier_defaults(self, settings: Mapping[str, Any]) -> Task:
        task, recorded = super().with_earlier_defaults(settings), settings.get("detector") or {}
        if not isinstance(self.settings, AutoSettings | Recipe) or recorded.get("kind") != DEFAULT_KIND:
            return task
        given = self._asked.model_dump(mode="json", exclude_unset=True, exclude={"kind"})
        return task.with_overrides({"detector": recorded | given})

    def learning_stage(self) -> Task:
        return self._head_task()

    def _head_task(self) -> HeadTask:
        return HeadTask(self.config, self.source, self.stages, self._detector())

    def calibrate(self, model: RelationModel) -> None:
        self.learning_stage().calibrate(model)

    def finish(self, learnt: RelationModel) -> RelationModel:
        return self.learning_stage().finish(learnt)

    def _batches(self, truths: Sequence[SceneGraph], training: bool) -> SceneBatches:
        picture_format = self._detector().picture_format
        return PictureBatches(truths, self._head_task().batch_form(), picture_format, GIVEN[self.mode])

    def _new_model(self, context: keras.layers.Layer | None) -> RelationModel:
        head = self._head_task()._new_model(context)
        return DetectorSquat(self._detector(), head, self.mode)

    def _detector(self) -> Detector:
        return self.source.prepare_detector(self.settings, self.config.start)


class BoxesStage(DetectorStage):
    """For pictures with boxes and no relations: their detector, under the head of the starting model."""

    def __init__(
        self, config: SquatConfig, source: SquatSource, stages: Stages, settings: DetectorSettings
    ) -> None:
        if isinstance(settings, AutoSettings):
            # No head but one that has learnt them could read its features.
            settings = settings.model_copy(update={"faster_rcnn": False})
        super().__init__(config, source, stages, settings)

    def as_trained(self, config: TaskConfig) -> TaskConfig:
        return config

    def learning_stage(self) -> Task:
        return self

    def alternatives(self) -> dict[str, Task]:
        return {}

    def calibrate(self, model: RelationModel) -> None:
        truths = self.source.split("validation")
        examples = list(map(Example, truths, self.source.objects(truths, "sgdet", self._detector())))
        # Further words are scored as `photos` scores them, whatever suits the data's own labels.
        seen = min(seen_threshold(examples, self.source.labels), model.calibration.seen_threshold)
        model.calibration = head_of(model).calibration = replace(model.calibration, seen_threshold=seen)

    def finish(self, learnt: RelationModel) -> RelationModel:
        self.calibrate(learnt)
        return learnt

    def samples(self, model: RelationModel, count: int) -> list[SceneGraph]:
        options: dict[str, Any] = {"rankings": ((12, 1),), "seen_threshold": model.calibration.seen_threshold}
        return [predicted_graphs(model, [scene], **options)[0] for scene in self.source.split("test")[:count]]

    def _batches(self, truths: Sequence[SceneGraph], training: bool) -> SceneBatches:
        raise InputError(f"{self.source.dataset.path} has no relations for a head to learn. Add `relations`.")

    def _new_model(self, context: keras.layers.Layer | None) -> RelationModel:
        lender = self.config.start or "photos"
        logger.warning("The data has no relations, so only its objects are learnt; %s relates them.", lender)
        head = borrowed_head(head_of(starting_model(lender)), self._detector())
        head.exposure = exposure_after(lender, self.source.exposure)
        return DetectorSquat(self._detector(), head)
