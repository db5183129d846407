"""Bi-level sampling (Li et al., CVPR 2021), which evens out a long tail of predicates."""

from collections.abc import Sequence
from typing import Annotated

import numpy as np
from pydantic import Field

from sgg_keras.settings import Settings


class SamplingSettings(Settings):
    threshold: Annotated[float, Field(ge=0, le=1)] = 0.0
    """t: images with a predicate whose share is below it are repeated. 0 turns sampling off."""
    drop_rate: Annotated[float, Field(ge=0)] = 0.9
    """γ: how strongly the common predicates of a repeated image are dropped."""
    unbiased: bool = False
    """Undo the repeats' effect on the odds, so that they aid learning and `balance` alone trades recall."""


class BiLevelSampler:
    """Repeats images that have rare predicates, and drops common relations from the repeats."""

    def __init__(self, predicates: Sequence[np.ndarray], settings: SamplingSettings, seed: int) -> None:
        """`predicates` holds the predicate ids of each training image."""
        counts = np.bincount(np.concatenate([[0], *predicates]).astype(np.int64)[1:], minlength=1)
        wanted = np.sqrt(settings.threshold * counts.sum() / np.maximum(counts, 1)).clip(1)
        chance = np.random.default_rng(seed).random(len(wanted))
        self.predicate_repeats = np.floor(wanted + chance).astype(int)
        self.image_repeats = np.array([self.predicate_repeats[ids].max(initial=1) for ids in predicates])
        self.drop_rate = settings.drop_rate
        self._predicates = predicates

    def epoch(self) -> np.ndarray:
        """The images of one epoch, with their repeats."""
        return np.repeat(np.arange(len(self.image_repeats)), self.image_repeats)

    def dropped(self, image: int, predicates: np.ndarray, random: np.random.Generator) -> np.ndarray:
        """Which of an image's relations the predicate loss ignores this time."""
        return random.random(len(predicates)) < self._drop_chance(predicates, self.image_repeats[image])

    def log_gains(self, size: int) -> np.ndarray:
        """For "no relation" and each predicate, the log of how many times more often the loss meets it."""
        ids = np.concatenate(self._predicates)
        repeats = np.repeat(self.image_repeats, [len(own) for own in self._predicates])
        met = repeats * (1 - self._drop_chance(ids, repeats).clip(0, 1))
        gains = (np.bincount(ids, met, size) + 1e-3) / (np.bincount(ids, minlength=size) + 1e-3)
        gains[0] = repeats.mean() if len(repeats) else 1
        return np.log(gains).astype(np.float32)

    def _drop_chance(self, predicates: np.ndarray, image_repeats: np.ndarray) -> np.ndarray:
        return self.drop_rate * (1 - self.predicate_repeats[predicates] / image_repeats)
