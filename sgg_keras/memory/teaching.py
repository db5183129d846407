"""Learning one particular thing from a few pictures of it."""

import numpy as np

from sgg_keras.language.lexicon import without_determiners
from sgg_keras.language.parsing.known import split_words


def noun_of(name: str) -> str:
    """`pills`, from `My pills`."""
    return " ".join(without_determiners(split_words(name)))


class Lesson:
    def __init__(self, features: np.ndarray, own: np.ndarray) -> None:
        pass


Taught = teach = None
