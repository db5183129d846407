"""Scores SQUAT in one mode, beside balance 0 and the frequency table."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from sgg_keras.data.batches.scenes import Example, SceneBatches
from sgg_keras.detectors.detector import Detector
from sgg_keras.detectors.owl.words import word_vectors
from sgg_keras.errors import InputError
from sgg_keras.evaluation.detection import DetectionScorer
from sgg_keras.evaluation.mistakes import Mistakes
from sgg_keras.evaluation.scorer import Scorer
from sgg_keras.evaluation.spelling import Spelling
from sgg_keras.evaluation.verdict import Hits, verdict
from sgg_keras.graphs.scene_graph import SceneGraph
from sgg_keras.models.relation_model import RelationModel
from sgg_keras.models.scoring import predictions, score
from sgg_keras.models.squat.object_model import FrequencyBaseline, ObjectModel
from sgg_keras.models.squat.over_detector import DetectorSquat
from sgg_keras.progress import progress
from sgg_keras.tasks.squat.held_out import ScoredPart
from sgg_keras.tasks.squat.source import SquatSource
from sgg_keras.tasks.starting import head_of

logger = logging.getLogger(__name__)

# Small, since an image may have thousands of pairs.
_SCORING_BATCH = 8


def evaluate_squat(
    model: RelationModel,
    source: SquatSource,
    part: ScoredPart,
    mode: str | None,
    balance: float | None,
    mistakes: Mistakes | None = None,
) -> dict[str, Any]:
    """The figures at `balance`, with those of `balance_0` and of the `frequency` table inside.

    `mistakes` is told of every image.
    """
    head = head_of(model)
    detector = model.detector if isinstance(model, DetectorSquat) and not source.data.detections else None
    mode = mode or ("sgdet" if detector or source.data.detections else "predcls")
    is_default, balance = balance is None, model.calibration.balance if balance is None else balance
    truths = source.located([graph for graph in part.graphs if graph.labelled])
    if detector and mode != "predcls" and not source.data.recipe:
        detector = detector.for_labels(source.dataset.labels)
    if not any(graph.predicates for graph in truths):
        if detector and mode == "sgdet" and any(graph.labels for graph in part.graphs):
            return _detection_alone(detector, source, part, mistakes)
        raise InputError("That split has no relations to score against. Choose another with --split.")
    objects = source.objects(truths, mode, detector if head.feature_width or mode != "predcls" else None)
    spell = Spelling(head.vocabulary.labels, head.vocabulary.predicates, apart=truths)
    examples = list(map(Example, map(spell, truths), map(spell, objects)))
    if not head.takes("words"):
        _mention_unknown_labels([example.truth for example in examples], head)
    predicates = tuple(dict.fromkeys(spell.predicates[name] for name in source.predicates))
    form = source.batch_form(
        head.frequency_table, head.feature_width, _SCORING_BATCH, head.takes("true_boxes"), predicates
    )
    own = SceneBatches(examples, replace(form, words=word_vectors) if head.takes("words") else form)
    results, hits = _scored(head, own, [balance, 0.0] if balance else [0.0], mistakes)
    (baseline,), table_hits = _scored(FrequencyBaseline(head), _without_features(own), [0.0])
    if is_default and results[0]["R@50"] < baseline["R@50"] <= results[-1]["R@50"]:
        logger.warning(
            "Here the model's balance puts recall below the frequency table's. --balance 0 does not."
        )
    result: dict[str, Any] = results[0] | {
        "mode": mode,
        "balance": float(balance),
        "balance_0": results[-1],
        "frequency": baseline,
    }
    result["verdict"] = verdict(result, [example.truth for example in examples], hits, table_hits)
    if mode == "sgdet":
        result["AP50"], result["verdict"]["intervals"]["AP50"] = _average_precision(examples)
    setting = {"split": part.split, "held_out": part.held_out, "left_out": part.left_out}
    return (
        result | setting | {"message_passing": head.settings.message_passing, "from_sample": source.is_sample}
    )


def _scored(
    model: RelationModel, batches: SceneBatches, balances: Sequence[float], mistakes: Mistakes | None = None
) -> tuple[list[dict[str, Any]], Hits]:
    """The figures at each balance, and the hits at the first."""
    form, hits = batches.form, Hits()
    scorers = [Scorer(form.scored_predicates, seen=form.seen_triplets) for _ in balances]
    for truth, *graphs in progress(predictions(model, batches, balances), "Scoring", batches.size):
        ranks = [scorer.add(truth, graph) for scorer, graph in zip(scorers, graphs, strict=True)]
        hits.add(truth, ranks[0])
        if mistakes and truth.predicates:
            mistakes.add(truth, graphs[0])
    return [scorer.result() for scorer in scorers], hits


def _average_precision(examples: Sequence[Example]) -> tuple[float, list[float]]:
    scorer = DetectionScorer()
    for example in examples:
        scorer.add(example.truth, example.objects)
    return scorer.result()["AP50"], scorer.interval()


def _detection_alone(
    detector: Detector, source: SquatSource, part: ScoredPart, mistakes: Mistakes | None
) -> dict[str, Any]:
    """For pictures that have boxes and no relations."""
    truths = source.located(part.graphs)
    spell = Spelling(detector.labels, (), apart=truths)
    examples = list(map(Example, map(spell, truths), source.objects(truths, "sgdet", detector)))
    if mistakes:
        for example in examples:
            mistakes.add(example.truth, example.objects)
    precision, interval = _average_precision(examples)
    figures = {"AP50": precision, "images": len(truths), "verdict": {"intervals": {"AP50": interval}}}
    return figures | {"split": part.split, "held_out": part.held_out, "from_sample": False}


def frequency_scores(head: ObjectModel, batches: SceneBatches) -> dict[str, Any]:
    """The figures of the head's frequency table on the same examples."""
    return score(FrequencyBaseline(head), _without_features(batches), [0.0])[0]


def _without_features(batches: SceneBatches) -> SceneBatches:
    plain = SceneBatches(
        batches.examples, replace(batches.form, feature_width=0, reveal_truth=False, words=None)
    )
    plain.rankings = batches.rankings
    return plain


def _mention_unknown_labels(truths: Sequence[SceneGraph], head: ObjectModel) -> None:
    for what, known in (("labels", head.vocabulary.labels), ("predicates", head.vocabulary.predicates)):
        if unknown := sorted({name for graph in truths for name in getattr(graph, what)} - set(known)):
            logger.info(
                "%d %s that training lacked are scored all the same, such as %r.",
                len(unknown),
                what,
                unknown[0],
            )
