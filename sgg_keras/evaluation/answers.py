"""From which probability an object counts as seen."""

import numpy as np

MAX_INVENTED = 0.04
"""The largest share of absent classes that a chosen threshold may count as seen."""


def choose_seen_threshold(present_scores: np.ndarray, absent_scores: np.ndarray) -> float:
    """The threshold with the least sum of the shares missed and invented, within `MAX_INVENTED`.

    Both arrays hold a class's best object probability in a validation picture: where the class is in the
    picture, and where it is not. Of equally good thresholds, the middle one is taken.
    """
    thresholds = np.arange(5, 96) / 100
    missed = np.searchsorted(np.sort(present_scores), thresholds) / max(1, len(present_scores))
    invented = 1 - np.searchsorted(np.sort(absent_scores), thresholds) / max(1, len(absent_scores))
    cost = np.where(invented <= max(MAX_INVENTED, invented[-1]), missed + invented, np.inf)
    return float(np.median(thresholds[np.isclose(cost, cost.min())]))
