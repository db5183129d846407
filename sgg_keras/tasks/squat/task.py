"""SQUAT as a task: all that follows from the config and the data, and needs no detector."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

from sgg_keras.data.batches.object_arrays import features_of
from sgg_keras.data.batches.scenes import (
    SceneBatches,
)
from sgg_keras.data.digests import graphs_digest
from sgg_keras.data.splits import SPLITS, check_split
from sgg_keras.graphs.modes import MODES
from sgg_keras.graphs.scene_graph import SceneGraph
from sgg_keras.models.decoding import predicted_graphs
from sgg_keras.models.relation_model import RelationModel
from sgg_keras.pictures.frame import Frame
from sgg_keras.tasks.config import SquatConfig, TaskConfig
from sgg_keras.tasks.squat.evaluation import evaluate_squat
from sgg_keras.tasks.squat.held_out import exposure_of, own_part
from sgg_keras.tasks.squat.source import SquatSource
from sgg_keras.tasks.task import Task

Stages = Callable[[SquatConfig, SquatSource | None], "SquatTask"]


class SquatTask(Task):
    """What the stages share. `stages` chooses the stage anew when the config or the data changes."""

    config: SquatConfig

    def __init__(self, config: SquatConfig, source: SquatSource, stages: Stages) -> None:
        self.config, self.source, self.stages = config, source, stages
        self.mode: str = config.mode or ("sgdet" if config.detector or config.data.detections else "predcls")

    def with_overrides(self, overrides: Mapping[str, Any]) -> Task:
        config = self.config.with_overrides(overrides)
        same = {"path", "recipe", "detections"}
        shared = config.data.model_dump(include=same) == self.config.data.model_dump(include=same)
        return self.stages(config, self.source if shared else None)

    def as_trained(self, config: TaskConfig) -> TaskConfig:
        assert isinstance(config, SquatConfig)
        changes: dict[str, Any] = {}
        few = len(self.source.training_truths) < config.training.min_attention_images
        if few and config.model.message_passing == "selected":
            changes["model.message_passing"] = "none"
        if config.data.augmentation.mirror and not self._can_mirror:
            changes["data.augmentation.mirror"] = False
        return config.with_overrides(changes)

    def with_earlier_defaults(self, settings: Mapping[str, Any]) -> Task:
        task = super().with_earlier_defaults(settings)
        if not self.config.training.choose_attention:
            return task
        least = settings.get("training", {}).get("min_attention_images", 0)
        return task.with_overrides(
            {"training.choose_attention": False, "training.min_attention_images": least}
        )

    def alternatives(self) -> dict[str, Task]:
        config: Any = self.as_trained(self.config)
        has_attention = config.model.layers and config.model.message_passing != "none"
        if not (has_attention and config.training.choose_attention):
            return super().alternatives()
        return {
            "with attention": self,
            "without attention": self.with_overrides({"model.message_passing": "none"}),
        }

    def as_before_format_3(self) -> Task:
        return self.stages(self.config, self.source.as_before_format_3())

    def repeats_test_images(self) -> bool:
        return any(self.source.exposure.part_of(graph) != "test" for graph in self.source.part("test"))

    def dataset(self, split: str, limit: int | None = None) -> SceneBatches:
        check_split(split)
        truths = self.source.training_truths
        if split != "train":
            truths = [graph for graph in self.source.split(split) if graph.labelled][:limit]
        batches = self._batches(truths, training=split == "train")
        batches.marks = self.source.exposure.marks[split]
        return batches

    def evaluate(
        self, model: RelationModel, split: str = "test", mode: str | None = None, balance: float | None = None
    ) -> dict[str, Any]:
        check_split(split)
        part = own_part(self.source, split, exposure_of(model))
        return evaluate_squat(model, self.source, part, mode or self.config.mode, balance)

    def test(self, model: RelationModel) -> dict[str, Any]:
        result = self.evaluate(model, mode=self.mode)
        if not self.config.detector:
            return result
        if "mode" in result:
            others = (mode for mode in MODES if mode != self.mode)
            result["other_modes"] = {mode: self.evaluate(model, mode=mode) for mode in others}
        if choice := self.source.choices.get((self.config.detector, self.config.start)):
            result["chosen"] = {"detector": choice}
        return result

    def fingerprints(self) -> dict[str, str]:
        digests = {}
        for split in SPLITS:
            graphs = self.source.split(split)
            digests[f"the {split} images"] = graphs_digest(graphs, pixels=self.config.detector is not None)
            if self.config.data.detections:
                found = self.source.detections([graph for graph in graphs if graph.labelled])
                digests[f"the {split} detections"] = graphs_digest(found, pixels=False)
        return digests

    def samples(self, model: RelationModel, count: int) -> list[SceneGraph]:
        scenes = [graph for graph in self.source.split("test") if graph.predicates][:count]
        if not scenes or self.config.model.message_passing == "truth":
            return []
        given = scenes if self.config.detector else self.source.objects(scenes, self.mode, None)
        graphs = [predicted_graphs(model, [scene], rankings=((12, 1),))[0] for scene in given]
        return [graph if Frame.of(graph).exists() else replace(graph, image=None) for graph in graphs]

    def _batches(self, truths: Sequence[SceneGraph], training: bool) -> SceneBatches:
        raise NotImplementedError

    @cached_property
    def _own_feature_width(self) -> int:
        """Of the features that come with the data or with the user's detections."""
        if self.config.detector:
            return 0
        given = self.source.objects(self.source.training_truths, self.mode, None)
        return next((features_of(graph).shape[1] for graph in given if graph.features and graph.labels), 0)

    @property
    def _can_mirror(self) -> bool:
        """The user's own features cannot be mirrored, nor can a name that depends on the side."""
        return not self._own_feature_width and self.source.is_mirrorable
