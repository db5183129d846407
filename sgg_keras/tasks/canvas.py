"""The canvas experiments as tasks."""

import hashlib
import logging
from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property
from typing import Any, Self

import keras
import numpy as np

from sgg_keras.data.batches.canvases import CanvasBatches, Purpose, Redrawing, canvas_vocabulary
from sgg_keras.data.splits import check_split
from sgg_keras.data.synthetic.canvases import CanvasRecipe, draw_layouts, split_layouts, with_pictures
from sgg_keras.data.synthetic.fashion_mnist import LABELS, FashionMnist, load_items
from sgg_keras.errors import InputError
from sgg_keras.evaluation.answers import choose_seen_threshold
from sgg_keras.graphs.scene_graph import SceneGraph
from sgg_keras.models.canvas.cnns import DescribingCnn, QuestionCnn
from sgg_keras.models.canvas.item_check import recognises
from sgg_keras.models.canvas.multitask import MultitaskCnn
from sgg_keras.models.decoding import predicted_graphs
from sgg_keras.models.relation_model import RelationModel
from sgg_keras.models.scoring import score
from sgg_keras.tasks.config import CanvasConfig
from sgg_keras.tasks.task import Task

logger = logging.getLogger(__name__)

_MODELS = {"describe": DescribingCnn, "question": QuestionCnn, "multitask": MultitaskCnn}
# Of 56×56 canvases. The paper's "whole set as one batch" would otherwise need about 20 GB for one layer.
_LARGEST_BATCH = 512
_SCORING_BATCH = 250
_HELD_OUT_CANVASES = 2000


class CanvasTask(Task):
    config: CanvasConfig

    def __init__(self, config: CanvasConfig) -> None:
        self.config, self.recipe, self.purpose = config, config.data.recipe, config.model.head
        if self.purpose == "describe" and self.recipe.max_items != 2:
            raise InputError(
                f"{config.name} describes two items, but its recipe has up to {self.recipe.max_items}. "
                "Train spatial_multitask on that recipe."
            )
        if self.purpose == "question" and self.recipe.distinct_items < 2:
            self.recipe = self.recipe.model_copy(update={"distinct_items": min(self.recipe.max_items, 3)})

    @cached_property
    def items(self) -> FashionMnist:
        return load_items(self.config.data.path)

    def with_overrides(self, overrides: Mapping[str, Any]) -> Self:
        return type(self)(self.config.with_overrides(overrides))

    @property
    def steps_per_update(self) -> int:
        training = self.config.training
        return -(-min(training.batch_size, training.epoch_size or self.recipe.counts.train) // _LARGEST_BATCH)

    def dataset(self, split: str, limit: int | None = None) -> CanvasBatches:
        check_split(split)
        if split != "train":
            return self._scoring_set(self.recipe, split, self.purpose, limit)
        data, training, items = self.config.data, self.config.training, self.items.split(split)
        layouts = split_layouts(self.recipe, items, split, training.epoch_size)
        batch_size = -(-min(training.batch_size, len(layouts)) // self.steps_per_update)
        redrawing = Redrawing(training.seed, data.augmentation, data.fresh_canvases, data.every_question)
        return CanvasBatches(self.recipe, items, layouts, self.purpose, batch_size, redrawing)

    def evaluate(
        self, model: RelationModel, split: str = "test", mode: str | None = None, balance: float | None = None
    ) -> dict[str, Any]:
        check_split(split)
        if mode or balance:
            raise InputError("Canvas models have no modes and no balance. Leave out --mode and --balance.")
        if self.purpose == "question":
            result = self._answering(model, self.recipe, split)
        elif self.purpose == "describe":
            result = self._scores(model, self.recipe, split, "describe")
        else:
            assert isinstance(model, MultitaskCnn)
            # With the shipped recipes these are exactly the two single-task sets.
            two = self.recipe.model_copy(update={"min_items": 2, "max_items": 2, "distinct_items": 0})
            count = min(3, self.recipe.max_items)
            three = two.model_copy(update={"min_items": count, "max_items": count, "distinct_items": count})
            result = self._scores(model, two, split, "describe")
            answering = self._answering(model.asking(), three, split)
            result |= {f"question_{name}": value for name, value in answering.items()}
            whole = self._scoring_set(self.recipe, split, "multitask")
            result["whole_graph_accuracy"] = score(model, whole)[0]["accuracy"]
        return result | {"split": split, "from_sample": self.items.is_sample}

    def calibrate(self, model: RelationModel) -> None:
        scores, present = [], []
        batches = self.dataset("validation", self.config.training.validation_size)
        for inputs, targets in (batches[index] for index in range(len(batches))):
            if model.takes("question"):
                every_class = np.arange(len(LABELS), dtype=np.int32).reshape(-1, 2)
                inputs["question"] = np.tile(every_class, (len(inputs["image"]), 1, 1))
            scores.append(keras.ops.convert_to_numpy(model.run(inputs)["object_probs"]).max(axis=1))
            present.append((targets["true_labels"][..., None] == np.arange(len(LABELS))).any(axis=1))
        best, there = np.concatenate(scores), np.concatenate(present)
        threshold = choose_seen_threshold(best[there], best[~there])
        model.calibration = replace(model.calibration, seen_threshold=threshold)

    def fingerprints(self) -> dict[str, str]:
        return {
            f"the {split} items": hashlib.sha256(items.images.tobytes() + items.labels.tobytes()).hexdigest()
            for split, items in self.items.parts.items()
        }

    def samples(self, model: RelationModel, count: int) -> list[SceneGraph]:
        batches = self.dataset("test", count)
        inputs = batches[0][0]
        graphs = predicted_graphs(model, batches.graphs(0)[0], model.run(inputs))
        return with_pictures(graphs, inputs["image"][..., 0])

    def _new_model(self, context: keras.layers.Layer | None) -> RelationModel:
        if context is not None:
            raise InputError("Only SQUAT has context layers to swap. Leave `context` out for a canvas task.")
        noise: float | None = self.recipe.noise
        own_items = self.config.data.path not in (None, "sample")
        if own_items and not recognises(self.items.split("train").images[:100]):
            logger.warning(
                "These items are not Fashion-MNIST's, so the model will not check that one is there."
            )
            noise = None
        kind, vocabulary = _MODELS[self.purpose], canvas_vocabulary(self.purpose)
        return kind(self.config.model, vocabulary, self.recipe.size, self.recipe.max_items, noise)

    def _scoring_set(
        self, recipe: CanvasRecipe, split: str, purpose: Purpose, limit: int | None = None
    ) -> CanvasBatches:
        items = self.items.split(split)
        layouts = split_layouts(recipe, items, split)[:limit]
        return CanvasBatches(recipe, items, layouts, purpose, _SCORING_BATCH)

    def _scores(
        self, model: RelationModel, recipe: CanvasRecipe, split: str, purpose: Purpose
    ) -> dict[str, Any]:
        result = score(model, self._scoring_set(recipe, split, purpose))[0]
        if recipe.held_out:
            items, count = self.items.split(split), min(_HELD_OUT_CANVASES, recipe.counts.test)
            layouts = draw_layouts(recipe, items, count, np.random.RandomState(3), show=recipe.held_out)
            held_out = CanvasBatches(recipe, items, layouts, purpose, _SCORING_BATCH)
            result["held_out_accuracy"] = score(model, held_out)[0]["accuracy"]
        return result

    def _answering(self, model: RelationModel, recipe: CanvasRecipe, split: str) -> dict[str, Any]:
        result = self._scores(model, recipe, split, "question")
        repeats = self._scoring_set(recipe.model_copy(update={"distinct_items": 2}), split, "question")
        kept = {name: result[name] for name in ("accuracy", "held_out_accuracy") if name in result}
        return kept | {"accuracy_with_repeats": score(model, repeats)[0]["accuracy"]}
