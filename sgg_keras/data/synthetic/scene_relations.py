"""The relations of a generated scene, as rules over its boxes and the order in which they were painted."""

import numpy as np

from sgg_keras.data.synthetic.fashion_mnist import LABELS
from sgg_keras.graphs.geometry import centres
from sgg_keras.graphs.vocabulary import Vocabulary

PREDICATES = (
    *("on", "left of", "right of"),  # Geometry: the two boxes decide.
    *("in front of", "behind"),  # Pixels: the boxes are the same either way.
    *("nearest to", "floating above", "stacked above", "across from"),  # Context: other objects decide.
)
_SIDES = {"left of": "right of", "right of": "left of"}
_INVERSES = {"on": "under", **_SIDES, "in front of": "behind", "behind": "in front of"}
VOCABULARY = Vocabulary(LABELS, PREDICATES, _INVERSES | {"across from": "across from"}, mirrors=_SIDES)

# In pixels. Boxes touch, overlap or keep their distance, with nothing between that a detector could misjudge.
TOUCHING = 1
CLEARANCE = 6
IN_LINE = 6


def relations_of(boxes: np.ndarray, depths: np.ndarray, reach: int) -> tuple[np.ndarray, tuple[str, ...]]:
    """M×2 pairs and their predicates. A lower depth is nearer; nothing floats higher than `reach` pixels."""
    others = ~np.eye(len(boxes), dtype=bool)
    # N×N: the empty pixels from the subject's right or bottom edge to the object's left or top edge.
    to_right, to_below = np.moveaxis(boxes[None, :, :2] - boxes[:, None, 2:] - 1, -1, 0)
    same_columns = np.maximum(to_right, to_right.T) < 0
    same_rows = np.maximum(to_below, to_below.T) < 0
    offsets = centres(boxes)[:, None] - centres(boxes)
    distances = np.where(others, np.linalg.norm(offsets, axis=-1), np.inf)

    overlaps = same_columns & same_rows & others
    on = same_columns & (to_below >= 0) & (to_below <= TOUCHING)
    left = same_rows & (to_right >= 0) & (to_right <= TOUCHING)
    alone = ~(overlaps | on | on.T | left | left.T).any(axis=1, keepdims=True)
    over = (np.abs(offsets[..., 0]) <= IN_LINE) & (to_below >= CLEARANCE) & (to_below <= reach)
    higher = same_columns & (to_below >= 0)
    across = left @ left
    # Where two rules hold for a pair, the earlier one names it.
    rules = {
        "in front of": overlaps & (depths[:, None] < depths[None]),
        "behind": overlaps,
        "on": on,
        "left of": left,
        "right of": left.T,
        "stacked above": on @ on,
        "across from": across | across.T,
        "floating above": over & ~(higher @ higher) & ~on.any(axis=1, keepdims=True),
        "nearest to": alone & others & (distances == distances.min(axis=1, keepdims=True)),
    }
    names, holds = list(rules), np.stack(list(rules.values()))
    related = holds.any(axis=0)
    return np.argwhere(related), tuple(names[rule] for rule in holds.argmax(axis=0)[related])
