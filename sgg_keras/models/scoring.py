"""A model's predictions for a task's batches, and the scorer's figures for them."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

from sgg_keras.data.batches.scenes import SceneBatches
from sgg_keras.data.batches.scored import ScoredBatches
from sgg_keras.evaluation.canvases import CanvasScorer
from sgg_keras.evaluation.scorer import Scorer
from sgg_keras.graphs.scene_graph import SceneGraph
from sgg_keras.models.decoding import predicted_graphs

if TYPE_CHECKING:
    from sgg_keras.models.relation_model import RelationModel


def predictions(
    model: RelationModel, batches: ScoredBatches, balances: Sequence[float | None] = (None,)
) -> Iterator[tuple[SceneGraph, ...]]:
    """For each image of `batches`, the truth and then the graph to score at each balance."""
    for index in range(len(batches)):
        scenes, truths = batches.graphs(index)
        outputs = model.run(batches[index][0])
        graphs = [
            predicted_graphs(model, scenes, outputs, rankings=batches.rankings, balance=each, threshold=0.0)
            for each in balances
        ]
        yield from zip(truths, *graphs, strict=True)


def score(
    model: RelationModel, batches: ScoredBatches, balances: Sequence[float | None] = (None,)
) -> list[dict[str, Any]]:
    """The scorer's result at each balance, from one pass over `batches`."""
    scorers = [_scorer(batches) for _ in balances]
    for truth, *graphs in predictions(model, batches, balances):
        for scorer, graph in zip(scorers, graphs, strict=True):
            scorer.add(truth, graph)
    further = batches.further_figures(model)
    return [scorer.result() | further for scorer in scorers]


def _scorer(batches: ScoredBatches) -> Scorer | CanvasScorer:
    if not isinstance(batches, SceneBatches):
        return CanvasScorer()
    form = batches.form
    return Scorer(form.scored_predicates or form.vocabulary.predicates, seen=form.seen_triplets)
