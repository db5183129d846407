"""Changes to a scene's boxes that keep its relations true, so that attention cannot memorise scenes."""

import re
from collections.abc import Sequence
from itertools import compress

import numpy as np

from sgg_keras.graphs.scene_graph import SceneGraph
from sgg_keras.graphs.vocabulary import UNKNOWN, Vocabulary
from sgg_keras.settings import Rate, Settings

_Arrays = dict[str, np.ndarray]
_SIDE = re.compile(r"(?<![a-z])(left|right)", re.IGNORECASE)


class SceneAugmentation(Settings):
    mirror: bool = True
    """Mirror half of the scenes, unless the data names a side that cannot be swapped."""
    drop_objects: Rate = 0.0
    blank_labels: Rate = 0.0
    """Teaches the model to fall back on geometry for a label that it does not know."""
    shift: Rate = 0.0
    """The most that the whole scene moves, as a share of the picture."""
    scale: Rate = 0.0
    """The most that the whole scene grows or shrinks."""
    jitter: Rate = 0.0
    """The spread of each box's sides, as a share of its size."""


def mirror_pairs(predicates: Sequence[str]) -> dict[str, str]:
    """The predicates that become each other when `left` and `right` are exchanged."""
    by_lower = {name.lower(): name for name in predicates}
    pairs = {}
    for name in filter(_SIDE.search, predicates):
        swapped = _SIDE.sub(lambda side: "left" if side[0] == "right" else "right", name.lower())
        if swapped in by_lower:
            pairs[name] = by_lower[swapped]
    return pairs


def unmirrorable(graphs: Sequence[SceneGraph], vocabulary: Vocabulary) -> str | None:
    """A name that would be wrong in a mirrored picture, if there is one.

    Besides names with `left` or `right`, that is any predicate whose subjects keep to one side, in
    whatever language it is written.
    """
    for name in (*vocabulary.labels, *vocabulary.predicates):
        if _SIDE.search(name) and name not in vocabulary.mirrors:
            return name
    related = [(graph, graph.boxes) for graph in graphs if graph.predicates and graph.boxes is not None]
    if not related:
        return None
    ids = np.concatenate([vocabulary.predicate_ids(graph.predicates) for graph, _ in related]).clip(0)
    centres = np.concatenate([boxes[:, ::2].sum(axis=1)[graph.pairs] for graph, boxes in related])
    counts = np.bincount(ids)
    lean = np.abs(np.bincount(ids, np.sign(centres[:, 0] - centres[:, 1])))
    # Over 85% on one side, and by more than chance.
    sided = (lean > 0.7 * counts) & (lean > 3.5 * np.sqrt(counts))
    names = compress(vocabulary.predicates, sided[1:])
    return next((name for name in names if name not in vocabulary.mirrors), None)


def augment(
    inputs: _Arrays, targets: _Arrays, settings: SceneAugmentation, random: np.random.Generator
) -> None:
    """Moves the given and the true boxes together, then jitters the given ones and blanks some labels."""
    picture = np.tile(inputs["image_size"], 2)[:, None]
    scale = np.exp(random.uniform(-1, 1, (len(picture), 1, 1)) * np.log1p(settings.scale))
    shift = np.tile(random.uniform(-1, 1, (len(picture), 1, 2)), 2) * settings.shift * picture
    for arrays, name in ((inputs, "boxes"), (targets, "true_boxes")):
        arrays[name][:] = (arrays[name] - picture / 2) * scale + picture / 2 + shift
    boxes = inputs["boxes"]
    sides = np.tile(boxes[..., 2:] - boxes[..., :2], 2)
    boxes += random.normal(0, settings.jitter, boxes.shape).clip(-0.1, 0.1) * sides
    inputs["labels"][random.random(inputs["labels"].shape) < settings.blank_labels] = UNKNOWN
