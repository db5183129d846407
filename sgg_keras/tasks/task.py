"""What training, tuning and evaluation need of a task."""

import logging
from collections.abc import Mapping
from functools import partial
from typing import Any

import keras

from sgg_keras.data.batches.scored import ScoredBatches
from sgg_keras.data.batches.tf_data import as_tf_dataset
from sgg_keras.errors import InputError
from sgg_keras.graphs.scene_graph import SceneGraph
from sgg_keras.models.backend import precision
from sgg_keras.models.optimizers import FitSchedule, Muon
from sgg_keras.models.relation_model import RelationModel
from sgg_keras.models.transfer import transfer_weights
from sgg_keras.settings import read_yaml, shipped
from sgg_keras.tasks.config import TaskConfig
from sgg_keras.tasks.starting import exposure_after, head_of, starting_model

logger = logging.getLogger(__name__)

# Keys that the shipped SQUAT tasks now set otherwise, each with its value when unset.
_CHANGED_SINCE_FORMAT_2 = {
    ("training", "batch_parts"): 1,
    ("training", "min_epoch_size"): 1,
    ("model", "attended_pairs"): None,
}
_OPTIMIZERS = {
    "adam": keras.optimizers.Adam,
    "sgd": partial(keras.optimizers.SGD, momentum=0.9),
    "muon": Muon,
}


class Task:
    """A config turned into data and a compiled model."""

    config: TaskConfig
    _replaceable = "context"
    """The argument of `build_model` that `_new_model` takes."""

    def __repr__(self) -> str:
        return f"Task({self.config.name!r})"

    def dataset(self, split: str, limit: int | None = None) -> ScoredBatches:
        """Batches for `fit`. `train` is sampled and augmented; the others can be cut to `limit` examples."""
        raise NotImplementedError

    def arrays(self, split: str) -> tuple[Any, Any]:
        """The whole split as plain `(x, y)`, without augmentation."""
        raise InputError(
            "Images differ in their number of objects, so they make no arrays. Use `task.tf_dataset(split)`."
        )

    def tf_dataset(self, split: str) -> Any:
        """The batches of `dataset` as `tf.data`. Each pass over `train` is another epoch's."""
        return as_tf_dataset(self.dataset(split), shuffle=split == "train")

    def hypermodel(self) -> Any:
        """The task's search space as a `keras_tuner.HyperModel`, for a tuner of one's own."""
        from sgg_keras.search.hypermodel import TaskHyperModel

        return TaskHyperModel(self)

    def build_model(
        self, context: keras.Layer | None = None, *, trunk: keras.Layer | None = None
    ) -> RelationModel:
        """A new compiled model.

        Args:
            context: A layer in the place of SQUAT's quad attention.
            trunk: A layer or model in the place of a canvas CNN's convolutions.
        """
        own = {"context": context, "trunk": trunk}
        layer = own.pop(self._replaceable)
        if any(other is not None for other in own.values()):
            raise InputError(f"{self.config.name} has no {next(iter(own))}. Pass `{self._replaceable}=`.")
        with precision(self.config.training.precision):
            model = self._new_model(layer)
        if self.config.start:
            share = transfer_weights(head_of(starting_model(self.config.start)), head_of(model))
            head_of(model).exposure = exposure_after(self.config.start, head_of(model).exposure)
            logger.info("%.0f%% of the weights start from %s.", 100 * share, self.config.start)
        model.task_config = (
            (self.config if context is not None else self.as_trained(self.config))
            .shareable()
            .model_dump_json()
        )
        model.compile(optimizer=self._optimizer())
        # Built now, so that restoring weights also restores its state.
        model.optimizer.build(model.trainable_variables)
        return model

    def evaluate(
        self, model: RelationModel, split: str = "test", mode: str | None = None, balance: float | None = None
    ) -> dict[str, Any]:
        """The model's figures as fractions, ready for JSON."""
        raise NotImplementedError

    def with_overrides(self, overrides: Mapping[str, Any]) -> "Task":
        """The task with some dotted keys changed. Data that is already loaded is shared."""
        raise NotImplementedError

    def as_trained(self, config: TaskConfig) -> TaskConfig:
        """`config` without what this task's data rules out, so that it says what is trained."""
        return config

    def with_earlier_defaults(self, settings: Mapping[str, Any]) -> "Task":
        """With what a run from before format 3 recorded, where today's defaults would choose anew."""
        path = shipped("configs").get(self.config.name)
        today = read_yaml(path) if path else {}
        earlier = {
            f"{part}.{key}": settings.get(part, {}).get(key, unset)
            for (part, key), unset in _CHANGED_SINCE_FORMAT_2.items()
            if key in today.get(part, {}) and getattr(getattr(self.config, part), key) == today[part][key]
        }
        return self.with_overrides(earlier) if earlier else self

    def as_before_format_3(self) -> "Task":
        """The task with its data split as in such a run."""
        return self

    def repeats_test_images(self) -> bool:
        """Whether another part has some too, as it may `as_before_format_3`."""
        return False

    def learning_stage(self) -> "Task":
        """The task that trains what is left to learn once any detector is trained and its output cached."""
        return self

    def alternatives(self) -> "dict[str, Task]":
        """The heads to train, by name, of which validation keeps one. Empty if nothing is left to learn."""
        return {"": self}

    def calibrate(self, model: RelationModel) -> None:
        """Chooses the model's default balance and thresholds on validation data, and stores them in it."""
        raise NotImplementedError

    def finish(self, learnt: RelationModel) -> RelationModel:
        """The whole model, calibrated, from the trained model of `learning_stage`."""
        self.calibrate(learnt)
        return learnt

    def test(self, model: RelationModel) -> dict[str, Any]:
        """What a finished run reports."""
        return {"held_out": True} | self.evaluate(model)

    def fingerprints(self) -> dict[str, str]:
        """A digest of each part of the data, by which a resumed run notices a change."""
        raise NotImplementedError

    def samples(self, model: RelationModel, count: int) -> list[SceneGraph]:
        """Predictions for the first test examples, with their pictures where there are any."""
        raise NotImplementedError

    @property
    def steps_per_update(self) -> int:
        """How many batches' gradients make one update."""
        return self.config.training.batch_parts

    @property
    def part_size(self) -> int:
        """The examples that go through the model at a time."""
        return -(-self.config.training.batch_size // self.steps_per_update)

    def _new_model(self, layer: keras.Layer | None, /) -> RelationModel:
        raise NotImplementedError

    def _optimizer(self) -> keras.optimizers.Optimizer:
        training = self.config.training
        warm_up = training.warmup_steps * training.batch_parts
        settings = {
            "learning_rate": FitSchedule(training.learning_rate, training.schedule, warm_up, training.decay),
            "weight_decay": training.weight_decay or None,
            "global_clipnorm": training.clip_norm,
            "gradient_accumulation_steps": self.steps_per_update if self.steps_per_update > 1 else None,
        }
        optimizer = _OPTIMIZERS[training.optimizer](**settings)
        optimizer.exclude_from_weight_decay(var_names=["bias", "gamma", "beta"])
        # Keras would wrap it too, but in a way that loses its state when the model is saved and loaded.
        return (
            keras.optimizers.LossScaleOptimizer(optimizer)
            if training.precision == "mixed_float16"
            else optimizer
        )
