"""What every model of this package is: a functional Keras model that ends in the relation output."""

import inspect
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass
from types import SimpleNamespace
from typing import Any, Self

import keras
import numpy as np
from keras import ops

from sgg_keras import __version__
from sgg_keras.data.batches.scored import ScoredBatches
from sgg_keras.data.exposure import Exposure
from sgg_keras.errors import InputError
from sgg_keras.graphs.scene_graph import SceneGraph
from sgg_keras.graphs.vocabulary import Vocabulary
from sgg_keras.layers.triplet_ranking import balanced
from sgg_keras.models import scoring
from sgg_keras.models.backend import compiled, traced_once
from sgg_keras.models.decoding import predicted_graphs
from sgg_keras.models.epoch_length import with_steps
from sgg_keras.models.schedule import FitSchedule, schedule_of, stretch_schedule
from sgg_keras.pictures.sizing import PictureFormat

FORMAT_VERSION = 3


@dataclass(frozen=True)
class Calibration:
    """What is chosen on validation data after training, and stored with the model."""

    balance: float = 0.0
    seen_threshold: float = 0.5
    """The least probability at which a question treats an object as seen."""
    relation_threshold: float = 0.0
    """The least predicate probability that a predicted graph reports. Scoring ignores it."""


class RelationModel(keras.Model):
    """A plain Keras model that also turns scenes into its inputs, and its outputs into scene graphs.

    Its config holds our own settings instead of a list of Keras layers, so a file written under one Keras
    release opens under another.

    Attributes:
        vocabulary: The names of its labels and predicates.
        picture_format: How it wants pictures; None if it reads no pixels.
        modes: The evaluation modes that `in_mode` offers, the model's own first.
        predicate_counts: How often training saw each predicate; None if `balance` does not apply.
        calibration: The default balance and thresholds.
        task_config: The config of the task that built it, as JSON, by which `evaluate` finds its data.
        exposure: The images that it was trained, validated and tested on; None if that is not known.
            A model over a detector keeps it in its `head`.
    """

    picture_format: PictureFormat | None = None
    modes: tuple[str, ...] = ("sgdet",)
    predicate_counts: np.ndarray | None = None
    train_function: Any
    test_function: Any

    def __init__(
        self, inputs: dict[str, Any], outputs: dict[str, Any], vocabulary: Vocabulary, name: str
    ) -> None:
        super().__init__(inputs=inputs, outputs=outputs, name=name)
        self.vocabulary = vocabulary
        self.calibration = Calibration()
        self.task_config: str | None = None
        self.exposure: Exposure | None = None
        # In a namespace, so that Keras does not track the functions as part of the model.
        self._compiled = SimpleNamespace(functions={})

    def takes(self, input_name: str) -> bool:
        return input_name in self.input

    def in_mode(self, mode: str) -> "RelationModel":
        """The same weights, wired for `predcls`, `sgcls` or `sgdet`."""
        if mode not in self.modes:
            raise InputError(f"This model has no mode {mode!r}. It has: {', '.join(self.modes)}.")
        return self

    def inputs_for(self, scenes: Sequence[SceneGraph]) -> dict[str, np.ndarray]:
        """One padded batch. A model that takes a `question` needs that added."""
        assert self.picture_format is not None
        return {
            name: array for name, array in self.picture_format.prepare(scenes).items() if self.takes(name)
        }

    def run(self, inputs: Mapping[str, Any]) -> dict[str, Any]:
        """The outputs for one batch, as backend tensors, with less overhead than `predict`."""
        if keras.backend.backend() == "jax":
            return self.predict_on_batch(inputs)
        return self._function("run", lambda batch: self(batch, training=False), [dict(self.input)])(
            dict(inputs)
        )

    def with_balance(self, outputs: Mapping[str, Any], balance: Any = None) -> dict[str, Any]:
        """`outputs` with rare predicates lifted by `balance`, by default the calibrated one."""
        if self.predicate_counts is None:
            return dict(outputs)
        balance = self.calibration.balance if balance is None else balance
        probs = balanced(outputs["predicate_probs"], self.predicate_counts.tolist(), balance)
        return {**outputs, "predicate_probs": probs}

    def graphs(
        self,
        scenes: Sequence[SceneGraph],
        outputs: Mapping[str, Any] | None = None,
        *,
        top: int | None = None,
        balance: float | None = None,
        threshold: float | None = None,
    ) -> list[SceneGraph]:
        """A graph per scene: each pair's best predicate, the `top` best of them first.

        `outputs` are those of `run` for these scenes, if they are at hand. `balance` and `threshold`,
        the least predicate probability, default to the calibrated ones.
        """
        return predicted_graphs(
            self, scenes, outputs, rankings=((top, 1),), balance=balance, threshold=threshold
        )

    def predictions(
        self, batches: ScoredBatches, balances: Sequence[float | None] = (None,)
    ) -> Iterator[Any]:
        return scoring.predictions(self, batches, balances)

    def score(self, batches: ScoredBatches, balances: Sequence[float | None] = (None,)) -> list[Any]:
        return scoring.score(self, batches, balances)

    def loss_of(self, targets: dict[str, Any], outputs: dict[str, Any]) -> Any:
        """The training loss of one batch, a scalar."""
        raise NotImplementedError

    def compute_loss(
        self,
        x: Any = None,
        y: Any = None,
        y_pred: Any = None,
        sample_weight: Any = None,
        training: bool = True,
    ) -> Any:
        loss = self.loss_of(y, y_pred) + sum(ops.sum(penalty) for penalty in self.losses)
        # Under `tf.distribute`, the replicas' gradients are added up.
        strategy = getattr(self, "distribute_strategy", None)
        return loss / strategy.num_replicas_in_sync if strategy else loss

    def fit(self, *args: Any, **kwargs: Any) -> Any:
        """As in Keras. The learning-rate schedule of `build_model` is stretched over `epochs`."""
        call = inspect.signature(super().fit).bind(*args, **kwargs)
        call.apply_defaults()
        given = call.arguments
        # A task's batches carry the marks of their images, which may be others than the model was built for.
        if (marks := getattr(given["x"], "marks", None)) and (
            learner := getattr(self, "head", self)
        ).exposure:
            learner.exposure = learner.exposure.trained_on(marks)
        if self.compiled and isinstance(schedule_of(self.optimizer), FitSchedule):
            steps = with_steps(given)
            stretch_schedule(self.optimizer, given["initial_epoch"], given["epochs"], steps)
            self.train_function = None
        return super().fit(**given)

    def make_train_function(self, force: bool = False) -> None:
        if force or self.train_function is None:
            super().make_train_function(force)
            self.train_function = traced_once(self, self.train_step) or self.train_function

    def make_test_function(self, force: bool = False) -> None:
        if force or self.test_function is None:
            super().make_test_function(force)
            self.test_function = traced_once(self, self.test_step) or self.test_function

    def evaluate(self, x: Any = None, *args: Any, return_dict: bool = False, **kwargs: Any) -> Any:
        """As in Keras. With a task's dataset, the dict also has the scorer's figures, such as `R@50`."""
        logs = super().evaluate(x, *args, return_dict=return_dict, **kwargs)
        if return_dict and isinstance(x, ScoredBatches):
            logs = {
                **logs,
                **{name: value for name, value in self.score(x)[0].items() if isinstance(value, float)},
            }
        return logs

    def get_config(self) -> dict[str, Any]:
        return {
            "format_version": FORMAT_VERSION,
            "written_by": __version__,
            "calibration": asdict(self.calibration),
            "task": self.task_config,
            "exposure": self.exposure and self.exposure.to_config(),
            **self._settings(),
        }

    @classmethod
    def from_config(cls, config: dict[str, Any], custom_objects: Any = None) -> Self:
        if config["format_version"] > FORMAT_VERSION:
            raise InputError(
                f"This model was written by sgg-keras {config['written_by']} in format "
                f"{config['format_version']}, and this is {__version__}, which reads format "
                f"{FORMAT_VERSION}. Upgrade sgg-keras."
            )
        model = cls._from_settings(config)
        model.calibration, model.task_config = Calibration(**config["calibration"]), config["task"]
        if config.get("exposure"):
            model.exposure = Exposure.from_config(config["exposure"])
        return model

    def _settings(self) -> dict[str, Any]:
        """What `_from_settings` needs to build the same layers again."""
        raise NotImplementedError

    @classmethod
    def _from_settings(cls, config: dict[str, Any]) -> Self:
        raise NotImplementedError

    def _function(self, key: Any, function: Callable[..., Any], signature: list[Any]) -> Callable[..., Any]:
        if key not in self._compiled.functions:
            self._compiled.functions[key] = compiled(function, signature)
        return self._compiled.functions[key]
