"""A relation that a question names, as the model's predicates that say it, in either order."""

from collections.abc import Collection

import numpy as np

from sgg_keras.graphs.vocabulary import Vocabulary
from sgg_keras.language.inverses import inverses, is_one_way


class Readings:
    """`names` are the vocabulary's predicates, and then those that are only their inverses."""

    def __init__(self, vocabulary: Vocabulary) -> None:
        self.own, inverse = vocabulary.predicates, inverses(vocabulary)
        self.reversed = [inverse.get(name) for name in self.own]
        self.names = tuple(dict.fromkeys([*self.own, *filter(None, self.reversed)]))
        back = {other: name for name, other in inverse.items()} | inverse
        self.one_way = frozenset(name for name in self.names if is_one_way(name, back.get(name)))

    def vector(self, names: Collection[str], inverse: bool = False) -> np.ndarray:
        """2R: the predicates that say one of `names` of a pair, and then of the pair reversed."""
        halves = [[name in names for name in said] for said in (self.own, self.reversed)]
        return np.array(halves[:: -1 if inverse else 1], np.float32).reshape(-1)
