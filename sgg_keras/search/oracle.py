"""keras-tuner's Hyperband, kept to a time limit and safe against kills, failed trials and lost workers.

It overrides private methods of keras-tuner's oracle, for which setup.cfg bounds its version.
"""

import json
import logging
import threading
import time
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import keras_tuner
from keras_tuner.engine.trial import Trial, TrialStatus

from sgg_keras.errors import InputError
from sgg_keras.search.space import SearchSpace
from sgg_keras.training.run_folder import write_json

logger = logging.getLogger(__name__)

FAILED = -1.0
"""The score of a failed trial. To keras-tuner it is complete, or its bracket would never be promoted."""
SILENCE_SECONDS = 60.0
"""A worker that has not been heard from for this long has lost its trial."""
_ATTEMPTS = 3


def settings_of(trial: Trial) -> dict[str, Any]:
    """Values travel as JSON, since keras-tuner knows only numbers and strings, one type a key."""
    values = trial.hyperparameters.values
    return {key: json.loads(values[key]) for key in sorted(values) if not key.startswith("tuner/")}


def describe(settings: Mapping[str, Any]) -> str:
    return ", ".join(f"{key}={value}" for key, value in settings.items()) or "the task's own settings"


class SearchOracle(keras_tuner.oracles.HyperbandOracle):
    """Hands out trials for `seconds`, the task's own settings first. Its whole state is the file `path`."""

    def __init__(
        self, space: SearchSpace, choices: Mapping[str, list[Any]], seed: int, seconds: float, path: Path
    ) -> None:
        parameters = keras_tuner.HyperParameters()
        for key, values in choices.items():
            parameters.Choice(key, [json.dumps(value) for value in values])
        self._own_values = dict(parameters.values)
        super().__init__(
            keras_tuner.Objective("score", "max"),
            max_epochs=space.max_epochs // space.min_epochs,
            factor=space.factor,
            # keras-tuner takes 0 to mean any seed.
            seed=seed + 1,
            hyperparameters=parameters,
        )
        self.verbose = 0
        self._epochs_per_unit, self._seconds, self._path = space.min_epochs, seconds, path
        self._started, self._lock = time.monotonic(), threading.RLock()
        self._heard: dict[str, float] = {}
        self._attempts: Counter[str] = Counter()
        if path.exists():
            try:
                self._resume(json.loads(path.read_bytes()))
            except (ValueError, LookupError, TypeError, AttributeError) as error:
                raise InputError(f"{path} is damaged ({error!r:.200}). Delete it to search afresh.") from None

    @property
    def seconds_spent(self) -> float:
        return time.monotonic() - self._started

    def create_trial(self, tuner_id: str) -> Trial:
        with self._changing():
            for worker, trial in list(self.ongoing_trials.items()):
                if time.monotonic() - self._heard[trial.trial_id] > SILENCE_SECONDS:
                    self.release(worker)
            if self._time_is_up() and not self._retry_queue and tuner_id not in self.ongoing_trials:
                self.tuner_ids.discard(tuner_id)
                return Trial(self.get_space(), status=TrialStatus.STOPPED)
            trial = super().create_trial(tuner_id)
            if trial.status == TrialStatus.RUNNING:
                self._heard[trial.trial_id] = time.monotonic()
                self._attempts[trial.trial_id] += 1
            return trial

    def get_trial(self, trial_id: str) -> Trial:
        """A worker's sign of life. The answer's status is `STOPPED` when the trial should end at once."""
        with self._lock:
            self._heard[trial_id] = time.monotonic()
            status = TrialStatus.STOPPED if self._time_is_up() else TrialStatus.RUNNING
            return Trial(self.trials[trial_id].hyperparameters, trial_id, status)

    def end_trial(self, trial: Trial) -> None:
        """`trial.metrics` has its `score` and, unless it failed, `epochs` and `examples_per_second`."""
        with self._changing():
            # A worker that was taken for dead may still report.
            if trial.trial_id in self.end_order:
                return
            if trial.trial_id in self._retry_queue:
                self._retry_queue.remove(trial.trial_id)
            self.trials[trial.trial_id].metrics, trial.status = trial.metrics, TrialStatus.COMPLETED
            super().end_trial(trial)
            row, best = self._row(self.trials[trial.trial_id]), self.leaderboard()[:1]
        score, settings = row["score"], describe(row["settings"])
        outcome = "failed" if score == FAILED else f"{100 * score:.1f} after epoch {row['epochs']}"
        leader = f" (best: {100 * best[0]['score']:.1f}, trial {best[0]['trial']})" if best else ""
        clock = f"{self.seconds_spent:.0f}/{self._seconds:.0f} s"
        logger.info("Trial %d, %s: %s%s with %s", row["trial"], clock, outcome, leader, settings)

    def release(self, tuner_id: str) -> None:
        """Takes back the trial of a worker that is gone, for another to run."""
        with self._lock:
            self.tuner_ids.discard(tuner_id)
            if (trial := self.ongoing_trials.pop(tuner_id, None)) is None:
                return
            # The trial itself may be what kills them, by taking all memory.
            if self._attempts[trial.trial_id] >= _ATTEMPTS:
                trial.metrics.update("score", FAILED)
                self.end_trial(trial)
            else:
                logger.info("Trial %d was broken off, and will run again.", int(trial.trial_id))
                self._retry_queue.append(trial.trial_id)

    def is_settled(self) -> bool:
        with self._lock:
            return not self.ongoing_trials and not self._retry_queue

    def leaderboard(self) -> list[dict[str, Any]]:
        """The best trial of each combination of settings, best first. Of equals, the earlier leads."""
        with self._lock:
            rows = [self._row(self.trials[trial_id]) for trial_id in self.end_order]
        best: dict[str, dict[str, Any]] = {}
        for row in sorted(rows, key=lambda row: (-row["score"], row["trial"])):
            if row["score"] != FAILED:
                best.setdefault(json.dumps(row["settings"]), row)
        return list(best.values())

    def save(self) -> None:
        """keras-tuner saves in mid-change and file by file; `_changing` does it instead."""

    def _save_trial(self, trial: Trial) -> None:
        pass

    def _random_values(self) -> dict[str, Any] | None:
        # keras-tuner takes no values at all to mean that the space is used up.
        if not self.trials:
            return self._own_values | {"tuner/round": 0}
        return super()._random_values()

    def _get_epochs(self, bracket_num: int, round_num: int) -> int:
        return self._epochs_per_unit * super()._get_epochs(bracket_num, round_num)

    def _time_is_up(self) -> bool:
        return bool(self.trials) and self.seconds_spent > self._seconds

    def _row(self, trial: Trial) -> dict[str, Any]:
        figures = {name: float(trial.metrics.get_last_value(name)) for name in trial.metrics.metrics}
        epochs = int(figures.get("epochs", 0))
        return {"trial": int(trial.trial_id), **figures, "epochs": epochs, "settings": settings_of(trial)}

    @contextmanager
    def _changing(self) -> Iterator[None]:
        with self._lock:
            before = len(self.end_order), self._attempts.total()
            yield
            if before != (len(self.end_order), self._attempts.total()):
                trials = [trial.get_state() for trial in self.trials.values()]
                own = {"trials": trials, "seconds": self.seconds_spent, "attempts": self._attempts}
                write_json(self._path, self.get_state() | own)

    def _resume(self, state: dict[str, Any]) -> None:
        self.trials = {trial["trial_id"]: Trial.from_state(trial) for trial in state["trials"]}
        self.set_state(state)
        self._started -= state["seconds"]
        self._attempts.update(state["attempts"])
        logger.info("Resuming the search after %d trials and %.0f s.", len(self.end_order), state["seconds"])
        for worker in list(self.ongoing_trials):
            self.release(worker)
