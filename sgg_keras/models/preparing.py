"""From scene graphs to the padded arrays that a model takes."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from typing import TYPE_CHECKING

import numpy as np

from sgg_keras.data.batches.object_arrays import object_arrays, padded_count
from sgg_keras.detectors.owl.words import word_vectors
from sgg_keras.errors import InputError
from sgg_keras.graphs.scene_graph import SceneGraph
from sgg_keras.models.backend import compiles_each_shape

if TYPE_CHECKING:
    from sgg_keras.models.relation_model import RelationModel


def inputs_for(
    model: RelationModel, scenes: Sequence[SceneGraph], names: Collection[str] | None = None
) -> dict[str, np.ndarray]:
    """One batch with these `names`, by default the model's inputs. A `question` is the caller's to add."""
    check_needs_no_truth(model)
    names = model.input if names is None else names
    arrays = model.picture_format.prepare(scenes) if model.picture_format else {}
    if "boxes" in names:
        # XLA never compiles a model that reads pictures and boxes, so few sizes would save it nothing.
        bucketed = not arrays and compiles_each_shape()
        count = padded_count(max(len(scene.labels) for scene in scenes), bucketed)
        width = model.input["features"].shape[-1] if "features" in names else 0
        words = word_vectors if "words" in names else None
        arrays = object_arrays(scenes, model.vocabulary, count, width, words) | arrays
    return {name: array for name, array in arrays.items() if name in names}


def check_needs_no_truth(model: RelationModel) -> None:
    if model.takes("true_predicates"):
        raise InputError("This model passes messages over the true relations, so it can only be evaluated.")
