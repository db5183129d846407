"""Scores a file of any system's predictions against a dataset."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from sgg_keras.data.formats import read_dataset, read_graphs
from sgg_keras.data.formats.pairing import TruthIndex
from sgg_keras.data.formats.sizes import measured
from sgg_keras.errors import InputError, faults_in
from sgg_keras.evaluation.matching import Triplet
from sgg_keras.evaluation.scale import mention_other_scale
from sgg_keras.evaluation.scorer import DEFAULT_KS, Scorer, seen_triplets
from sgg_keras.evaluation.spelling import Names, Spelling, listing
from sgg_keras.graphs.boxes import check_fit
from sgg_keras.graphs.scene_graph import SceneGraph

logger = logging.getLogger(__name__)

_SAMPLE_SIZE = 200


def score_predictions(
    truth: str | Path,
    predictions: str | Path,
    *,
    split: str | None = None,
    seen: str | Path | None = None,
    predicates: Sequence[str] | None = None,
    ks: Sequence[int] = DEFAULT_KS,
    drop_duplicates: bool = False,
) -> dict[str, Any]:
    """The `score` command. Predictions stream, so their file may be larger than memory."""
    dataset = read_dataset(truth)
    truths = dataset.for_testing(split)
    if not any(graph.predicates for graph in truths):
        raise InputError(
            f"{truth} has no relations to score against. The truth comes first, then predictions."
        )
    # The names that a dataset declares need not be all that it uses.
    labels = {*dataset.labels, *(name for graph in truths for name in graph.labels)}
    known = {*dataset.predicates, *(name for graph in truths for name in graph.predicates)}
    listed = map(Names(known).__getitem__, predicates) if predicates else dataset.predicates
    # Other toolkits' lists begin with this name, which would lower mean recall.
    names = tuple(name for name in listed if name != "__background__")
    triplets = None if seen is None else _seen(seen, Spelling(labels, known), truths)
    scorer = Scorer(names, ks, triplets, drop_duplicates=drop_duplicates)
    spelling = Spelling(labels, [*known, *names])
    index = TruthIndex(truths, dataset.path)
    waiting = set(range(len(truths)))
    strangers = []
    sample: list[tuple[SceneGraph, SceneGraph]] = []
    unranked = 0
    for prediction in read_graphs(predictions):
        with faults_in(predictions):
            position = index.find(prediction)
            if position is not None and position not in waiting:
                raise InputError(
                    f"the image {prediction.image} is predicted twice. Keep one line for each image."
                )
        if position is None:
            strangers.append(prediction.image)
            continue
        waiting.remove(position)
        true_graph, prediction = measured(truths[position]), spelling(prediction)
        scorer.add(true_graph, prediction)
        scores = prediction.relation_scores
        unranked += len(scores) > min(ks) and scores.min() == scores.max()
        if len(sample) < _SAMPLE_SIZE:
            sample.append((true_graph, _objects_only(prediction, true_graph)))

    if strangers and not sample:
        raise InputError(
            f"No image in {predictions} is in {truth}: one has {strangers[0]}, the other {truths[0].image}. "
            "Check the split, and name the images alike."
        )
    # Boxes of another convention would otherwise just score low.
    with faults_in(predictions):
        check_fit([prediction for _, prediction in sample])
    mention_other_scale(sample, predictions)
    spelling.mention_unknown(predictions)
    missing = [truths[position] for position in sorted(waiting) if truths[position].predicates]
    for true_graph in missing:
        scorer.add(true_graph, None)
    if missing:
        logger.warning(
            "%d images have no prediction and score zero, such as %s.", len(missing), missing[0].image
        )
    if strangers:
        logger.warning(
            "%d predictions are for no image in the truth, such as %s.", len(strangers), strangers[0]
        )
    if unranked:
        logger.warning(
            "In %d images all relations score the same, and order is no ranking. Give each a `score`.",
            unranked,
        )
    result = scorer.result()
    if by_label := result["images_matched_by_label"]:
        logger.warning(
            "%d images lack boxes and are matched by label, which is easier than by box.", by_label
        )
    return result


def _seen(path: str | Path, spelling: Spelling, truths: Sequence[SceneGraph]) -> set[Triplet]:
    seen, true = seen_triplets(map(spelling, read_dataset(path).training_split())), seen_triplets(truths)
    names = set().union(*seen)
    if lacking := set().union(*true) - names:
        message = "No relation in %s has these names, so their triplets count as unseen: %s"
        logger.warning(message, path, listing(lacking, names))
    return seen


def _objects_only(prediction: SceneGraph, truth: SceneGraph) -> SceneGraph:
    sized = prediction if prediction.width else truth
    return replace(prediction.with_relations([]), width=sized.width, height=sized.height)
