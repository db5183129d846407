"""From a model's relation output to what it reports, alike in Python and in every export.

Each function takes a relation output and gives one, for `TripletRanking` and `QuestionHead` to read.
"""

from collections.abc import Mapping
from typing import Any, TypeAlias

import numpy as np
from keras import ops
from numpy.typing import ArrayLike

from sgg_keras.layers.indexing import gather

Tensors: TypeAlias = dict[str, Any]

OBJECT_ROWS = ("object_probs", "labels", "object_scores", "boxes")
RELATION_OUTPUT = (*OBJECT_ROWS, "object_mask", "pairs", "pair_mask", "predicate_probs")
LEAST_SCORE = 1e-6
"""An object that is given is there, even with a score of 0."""


def reported(
    outputs: Mapping[str, Any], predicate_counts: ArrayLike | None, balance: Any, seen_threshold: Any
) -> Tensors:
    """Balanced, and with only the objects that reach `seen_threshold`, which come before all padding."""
    seen = ops.logical_and(outputs["object_mask"], outputs["object_scores"] >= seen_threshold)
    present = ops.cast(seen, "int32")
    # Ties keep their order.
    _, order = ops.top_k(present, ops.shape(present)[1])
    places = ops.maximum(ops.cumsum(present, axis=1) - 1, 0)
    subjects, objects = outputs["pairs"][..., 0], outputs["pairs"][..., 1]
    ends = ops.logical_and(gather(seen, subjects), gather(seen, objects))
    probs = outputs["predicate_probs"]
    return {
        **{name: gather(masked(outputs[name], seen), order) for name in OBJECT_ROWS if name in outputs},
        "object_mask": gather(seen, order),
        "pairs": ops.stack([gather(places, subjects), gather(places, objects)], axis=-1),
        "pair_mask": ops.logical_and(outputs["pair_mask"], ends),
        "predicate_probs": probs if predicate_counts is None else balanced(probs, predicate_counts, balance),
    }


def balanced(predicate_probs: Any, predicate_counts: ArrayLike, balance: Any) -> Any:
    """Divides each predicate's probability by its training frequency to the power `balance`.

    The predicates are then scaled back to their former sum, so "no relation" keeps its probability.
    """
    background, foreground = predicate_probs[..., :1], predicate_probs[..., 1:]
    counts = np.array(predicate_counts, np.float32)
    # A predicate that training never saw must not be lifted above those that it did.
    shares = np.where(counts > 0, counts / max(counts.max(), 1), 1).astype(np.float32)
    weighted = foreground * ops.exp(-balance * ops.convert_to_tensor(np.log(shares)))
    total = ops.maximum(ops.sum(weighted, axis=-1, keepdims=True), 1e-30)
    return ops.concatenate(
        [background, weighted * (ops.sum(foreground, axis=-1, keepdims=True) / total)], axis=-1
    )


def by_class(outputs: Mapping[str, Any]) -> Tensors:
    """With one object per class, where a model's objects are the classes that each question names."""
    scores = ops.max(outputs["object_probs"], axis=1)
    classes, pairs = scores.shape[1], outputs["pairs"]
    return {
        **outputs,
        "object_probs": scores[..., None] * np.eye(classes, dtype=np.float32),
        "object_scores": scores,
        "object_mask": scores > 0,
        "labels": ops.zeros_like(scores, "int32") + np.arange(classes, dtype=np.int32),
        "pairs": ops.stack([gather(outputs["labels"], pairs[..., end]) for end in (0, 1)], axis=-1),
    }


def with_labels(outputs: Mapping[str, Any], labels: Any, classes: Any) -> Tensors:
    """With given objects as `labels` B×N of `classes`, which may go beyond those that the model knows."""
    own = ops.equal(ops.expand_dims(labels, -1), ops.arange(classes, dtype="int32"))
    scores = masked(ops.maximum(outputs["object_scores"], LEAST_SCORE), outputs["object_mask"])
    return {**outputs, "labels": labels, "object_probs": ops.where(own, scores[..., None], 0.0)}


def masked(rows: Any, mask: Any) -> Any:
    """`rows` B×N or B×N×D, with zeros where `mask` B×N is false."""
    return ops.where(mask if len(rows.shape) == 2 else mask[..., None], rows, ops.zeros_like(rows))
