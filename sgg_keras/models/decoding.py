"""From the relation output of a batch to what is reported of it, and to scene graphs."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import lru_cache
from typing import TYPE_CHECKING, Any

import keras
import numpy as np

from sgg_keras.compiling import compiled
from sgg_keras.data.batches.scored import Rankings
from sgg_keras.graphs.modes import GIVEN
from sgg_keras.graphs.scene_graph import SceneGraph
from sgg_keras.layers.reporting import RELATION_OUTPUT, reported
from sgg_keras.layers.triplet_ranking import TripletRanking
from sgg_keras.models.backend import to_numpy
from sgg_keras.models.preparing import inputs_for

if TYPE_CHECKING:
    from sgg_keras.models.relation_model import RelationModel

Arrays = dict[str, np.ndarray]


def predicted_graphs(
    model: RelationModel,
    scenes: Sequence[SceneGraph],
    outputs: Mapping[str, Any] | None = None,
    *,
    rankings: Rankings = ((None, 1),),
    balance: float | None = None,
    threshold: float | None = None,
    seen_threshold: float = 0.0,
    mode: str | None = None,
) -> list[SceneGraph]:
    """A graph per scene, with the triplets of all `rankings`. What `mode` is given passes through unchanged.

    `outputs` are the model's for these scenes, if they are at hand. `balance` and `threshold`, the least
    predicate probability, default to the calibrated ones.
    """
    outputs = model.run(inputs_for(model, scenes)) if outputs is None else outputs
    objects, ranked = report(model, outputs, rankings, balance, threshold, seen_threshold)
    given, vocabulary = GIVEN[mode or model.modes[0]], model.vocabulary
    labels, predicates = np.array(vocabulary.labels, object), np.array(["", *vocabulary.predicates], object)
    graphs = []
    for row, scene in enumerate(scenes):
        triplets, scores = _triplets(ranked, row)
        graph = replace(
            scene,
            pairs=triplets[:, :2].astype(np.int64),
            predicates=tuple(predicates[triplets[:, 2]]),
            relation_scores=scores,
            labelled=True,
        )
        if "labels" not in given:
            present = objects["object_mask"][row]
            graph.labels = tuple(labels[objects["labels"][row, present]])
            graph.object_scores = objects["object_scores"][row, present]
            if "boxes" not in given:
                graph.boxes = objects["boxes"][row, present] if "boxes" in objects else None
                graph.data, graph.features = {}, None
        graphs.append(graph)
    return graphs


def report(
    model: RelationModel,
    outputs: Mapping[str, Any],
    rankings: Rankings = (),
    balance: float | None = None,
    threshold: float | None = None,
    seen_threshold: float = 0.0,
) -> tuple[Arrays, list[Arrays]]:
    """`layers.reporting.reported`, and the result of `TripletRanking` for each of `rankings`."""
    tensors = {name: outputs[name] for name in RELATION_OUTPUT if name in outputs}
    relations, ranked = _compiled_report(
        tuple((name, tuple(rows.shape[2:]), rows.dtype) for name, rows in tensors.items()),
        None if model.predicate_counts is None else tuple(model.predicate_counts.tolist()),
        rankings,
        model.calibration.relation_threshold if threshold is None else threshold,
    )(
        tensors,
        np.float32(model.calibration.balance if balance is None else balance),
        np.float32(seen_threshold),
    )
    return to_numpy(relations), list(map(to_numpy, ranked))


@lru_cache(maxsize=32)
def _compiled_report(
    layout: tuple[tuple[str, tuple[int, ...], Any], ...],
    counts: tuple[float, ...] | None,
    rankings: Rankings,
    threshold: float,
) -> Callable[..., Any]:
    def function(outputs: dict[str, Any], balance: Any, seen_threshold: Any) -> tuple[Any, list[Any]]:
        relations = reported(outputs, counts, balance, seen_threshold)
        return relations, [TripletRanking(*ranking, threshold).call(relations) for ranking in rankings]

    tensors = {name: keras.KerasTensor((None, None, *shape), dtype) for name, shape, dtype in layout}
    return compiled(function, [tensors, keras.KerasTensor(()), keras.KerasTensor(())])


def _triplets(rankings: Sequence[Arrays], row: int) -> tuple[np.ndarray, np.ndarray]:
    """One scene's distinct triplets, M×3, and their scores."""
    subjects, objects, predicates, scores = (
        np.concatenate([ranked[name][row, : ranked["num_relations"][row]] for ranked in rankings])
        for name in ("subjects", "objects", "predicates", "relation_scores")
    )
    triplets = np.column_stack([subjects, objects, predicates])
    if len(rankings) == 1:
        return triplets, scores
    first = np.sort(np.unique(triplets @ np.array([1 << 40, 1 << 20, 1]), return_index=True)[1])
    return triplets[first], scores[first]
