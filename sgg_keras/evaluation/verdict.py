"""A few figures with their intervals and ceilings, and whether the model beats the frequency table."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from sgg_keras.evaluation import FIGURES
from sgg_keras.evaluation.ceiling import ceiling
from sgg_keras.evaluation.resampling import ImageRecalls, interval
from sgg_keras.graphs.scene_graph import SceneGraph

_COMPARED = ("R@50", "mR@50")
# With fewer, the bootstrap's intervals are too narrow.
_FEWEST_IMAGES = 20
# An interval within this much of zero shows that there is no difference to speak of.
_LEVEL = 0.02


class Hits:
    """What one model hit in each image."""

    def __init__(self) -> None:
        self._recalls = [ImageRecalls(k) for k in (20, 50, 100)]

    def add(self, truth: SceneGraph, ranks: Mapping[int, int]) -> None:
        for recalls in self._recalls if truth.predicates else ():
            recalls.add(truth.predicates, ranks)

    def resampled(self, classes: int) -> dict[str, np.ndarray]:
        return {
            f"{name}@{recalls.k}": figures
            for recalls in self._recalls
            for name, figures in zip(("R", "mR"), recalls.resampled(classes), strict=True)
        }


def verdict(
    result: Mapping[str, Any], truths: Sequence[SceneGraph], model: Hits, table: Hits
) -> dict[str, Any]:
    """For a scorer's `result`, which has the table's under `frequency`."""
    classes = len(result["per_predicate"])
    own, other = model.resampled(classes), table.resampled(classes)
    lead = float(np.mean([result[name] - result["frequency"][name] for name in _COMPARED]))
    low, high = interval(np.mean([own[name] - other[name] for name in _COMPARED], axis=0))
    span = (
        f"{100 * lead:+.1f} points in the mean of R@50 and mR@50 (from {100 * low:+.1f} to {100 * high:+.1f})"
    )
    if result["images"] < _FEWEST_IMAGES or (low <= 0 <= high and max(-low, high) > _LEVEL):
        outcome = "unclear"
        sentence = (
            f"{result['images']:,} images are too few to tell whether the model beats the frequency table"
        )
    elif low <= 0 <= high:
        outcome, sentence = "level", "The model is level with the frequency table"
    elif low > 0:
        outcome, sentence = "ahead", "The model beats the frequency table"
        lost = [name for name in _COMPARED if interval(own[name] - other[name])[1] < 0]
        sentence += f", though not in {lost[0]}" if lost else ""
    else:
        outcome, sentence = "behind", "The model is behind the frequency table"
    return {
        "intervals": {name: interval(own[name]) for name in FIGURES},
        "ceilings": {name: ceiling(truths, name, classes) for name in FIGURES},
        "lead": lead,
        "lead_interval": [low, high],
        "outcome": outcome,
        "sentence": f"{sentence}: {span}.",
    }
