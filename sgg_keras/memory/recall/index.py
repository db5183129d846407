"""Which remembered things a noun means, by the embeddings of all their sights."""

from collections import OrderedDict
from collections.abc import Callable
from functools import partial

import numpy as np

from sgg_keras.inference.relaters.open_vocabulary import OpenRelater
from sgg_keras.memory.store import Store
from sgg_keras.memory.teaching import Lesson

_LEAST, _NOUNS_KEPT = 0.2, 64


class Index:
    """A noun is scored once against each sight."""

    def __init__(self, store: Store, relater: OpenRelater) -> None:
        self._store, self._relater = store, relater
        self.taught: dict[str, str] = {}
        """The nouns that mean a taught thing in the present question, each with its full name."""
        self._scored: OrderedDict[object, tuple[int, dict[int, float]]] = OrderedDict()

    def scores(self, noun: str) -> dict[int, float]:
        """By thing, without those that are nothing like it."""
        key = (noun, self._store.setting("teachings")) if noun in self.taught else noun
        width, rate = self._relater.owl.feature_width, None
        last, best = self._scored.pop(key, (0, {}))
        for reached, things, features in self._store.sights_after(last, width):
            last = reached
            scores = (rate := rate or self._rater(noun))(features)
            for thing, score in zip(
                *(rows[scores >= _LEAST].tolist() for rows in (things, scores)), strict=True
            ):
                best[thing] = max(score, best.get(thing, 0.0))
        self._scored[key] = last, best
        if len(self._scored) > _NOUNS_KEPT:
            self._scored.popitem(last=False)
        return best

    def _rater(self, noun: str) -> Callable[[np.ndarray], np.ndarray]:
        if noun in self.taught:
            return Lesson(*self._store.lesson(self.taught[noun], self._relater.owl.feature_width)).scores
        return partial(self._relater.programs.scores, [noun])
