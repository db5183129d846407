"""A recipe for the user's own pictures: its sizes follow from the boxes, and the rest suits a CPU."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from sgg_keras.detectors.detector import object_limit
from sgg_keras.graphs.scene_graph import SceneGraph
from sgg_keras.pictures.sizing import original_size

_TRAINING = {
    "freeze_backbone": "early",
    "batch_size": 6,
    "learning_rate": 0.004,
    "foreground_share": 0.5,
    "class_loss_weight": 2.0,
    "scale_jitter": 0.3,
    "light_jitter": 0.3,
    "anchor_overlap": 0.55,
    "score_threshold": 0.02,
    "max_overlap": 0.6,
}
# In pixels: what a small object needs, and what the ResNet's level 4 takes in.
_SMALL_OBJECT, _SEEN_AT_LEVEL_4 = 16, 200
_SMALLEST, _LARGEST, _SMALLEST_CROP = 320, 1024, 256
_CROPS = 12_000


def fitted_values(given: Mapping[str, Any], train: Sequence[SceneGraph]) -> dict[str, Any]:
    """`given`, and values that go with it for the other keys."""
    boxed = [graph for graph in train if graph.boxes is not None and graph.labels]
    if not boxed:
        return dict(given)
    longest = [max(original_size(graph)) for graph in boxed]
    boxes = np.vstack([graph.boxes for graph in boxed if graph.boxes is not None])
    shares = (boxes[:, 2:] - boxes[:, :2] + 1) / np.repeat(longest, [len(g.labels) for g in boxed])[:, None]
    small, large = np.percentile(np.sqrt(shares.prod(axis=1)), [10, 95])

    wanted = np.clip(min(_SMALL_OBJECT / small, np.median(longest)), _SMALLEST, _LARGEST)
    size = given.get("picture_size", _multiple(wanted, 64))
    highest = given.get("max_level", min(7, *map(_twos, (size, given.get("training_crop") or size))))
    low = given.get("min_level", int(np.clip(math.log2(small * size / 3), 2, min(4, highest))))
    anchor = given.get("anchor_size", round(float(np.clip(small * size / 2**low, 2.5, 8)), 1))
    high = given.get("max_level", int(np.clip(round(math.log2(large * size / anchor)), low, highest)))
    size = _multiple(size, 2**high)
    crop = max(_SMALLEST_CROP, 1.25 * size * np.percentile(shares.max(axis=1), 95))
    ratios = np.percentile(shares[:, 0] / shares[:, 1], [10, 50, 90]).clip(0.1, 10).round(1)
    values = {
        "picture_size": size,
        "min_level": low,
        "max_level": high,
        "anchor_size": anchor,
        "aspect_ratios": sorted(set(ratios.tolist())),
        "last_stage": 4 if low <= 4 < high and large * size < _SEEN_AT_LEVEL_4 else None,
        "training_crop": min(size, _multiple(crop, 2**high)),
        "max_objects": object_limit(train),
        "epochs": int(np.clip(round(_CROPS / len(boxed)), 8, 60)),
    }
    return _TRAINING | values | dict(given)


def _multiple(value: float, step: int) -> int:
    return math.ceil(value / step) * step


def _twos(number: int) -> int:
    """How often it can be halved."""
    return (number & -number).bit_length() - 1
