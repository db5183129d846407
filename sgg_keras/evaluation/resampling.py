"""How far a figure would move on other test images: the bootstrap, over whole images."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence

import numpy as np

RESAMPLES = 1000


def image_weights(images: int) -> Iterator[np.ndarray]:
    """How often each resample draws each image. They are the same on every call, so figures are paired."""
    random = np.random.default_rng(0)
    for _ in range(RESAMPLES):
        yield np.bincount(random.integers(images, size=images), minlength=images)


def interval(resampled: np.ndarray) -> list[float]:
    """The middle 95%."""
    return np.percentile(resampled, [2.5, 97.5]).tolist()


class ImageRecalls:
    """Each image's recall at one K, in all and for each of its predicates."""

    def __init__(self, k: int) -> None:
        self.k = k
        self._overall: list[float] = []
        self._by_predicate: defaultdict[str, list[tuple[int, float]]] = defaultdict(list)

    def add(self, predicates: Sequence[str], ranks: Mapping[int, int]) -> None:
        """For the true rows' `predicates`, and the rank at which each is hit."""
        hits = Counter(predicates[row] for row, rank in ranks.items() if rank < self.k)
        for name, count in Counter(predicates).items():
            self._by_predicate[name].append((len(self._overall), hits[name] / count))
        self._overall.append(hits.total() / len(predicates))

    def resampled(self, classes: int) -> tuple[np.ndarray, np.ndarray]:
        """R@K and mR@K of each resample, where mR is a mean over `classes` predicates.

        A predicate that a resample happens to lack keeps its recall, or rare ones would pull every mR down.
        """
        rows = [(at, *entry) for at, own in enumerate(self._by_predicate.values()) for entry in own]
        names, images, shares = map(np.array, zip(*rows, strict=True))
        whole, overall = np.bincount(names, shares) / np.bincount(names), np.array(self._overall)
        recalls, means = [], []
        for weights in image_weights(len(overall)):
            drawn, hit = np.bincount(names, weights[images]), np.bincount(names, weights[images] * shares)
            recalls.append(weights @ overall / len(overall))
            means.append(np.where(drawn > 0, hit / drawn.clip(1), whole).sum() / classes)
        return np.array(recalls), np.array(means)
