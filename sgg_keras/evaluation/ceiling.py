"""The most recall that any ranking could reach, given that a pair may offer only one predicate."""

from collections import Counter, defaultdict
from collections.abc import Sequence

from sgg_keras.graphs.scene_graph import SceneGraph


def ceiling(truths: Sequence[SceneGraph], figure: str, classes: int) -> float:
    """For a `figure` such as R@50 or mR@100, where mR is a mean over `classes` predicates."""
    kind, _, k = figure.partition("@")
    truths = [truth for truth in truths if truth.predicates]
    images = Counter(name for truth in truths for name in set(truth.predicates))
    total = 0.0
    for truth in truths:
        own, worth = Counter(truth.predicates), defaultdict[tuple[int, int], float](float)
        for (subject, name, target), repeats in Counter(truth.rows()).items():
            parts = len(truths) * own.total() if kind == "R" else classes * images[name] * own[name]
            if subject != target:
                worth[subject, target] = max(worth[subject, target], repeats / parts)
        total += sum(sorted(worth.values(), reverse=True)[: int(k)])
    return min(total, 1.0)
