import numpy as np
import pytest

from sgg_keras.evaluation import resampling
from sgg_keras.evaluation.ceiling import ceiling
from sgg_keras.evaluation.detection import DetectionScorer
from sgg_keras.evaluation.scorer import Scorer
from sgg_keras.evaluation.verdict import Hits, verdict
from tests.support.datasets import graph

OBJECTS = [("cup", (0, 0, 9, 9)), ("table", (20, 0, 29, 9))]
TRUTH = graph(OBJECTS, [(0, "on", 1)])


def judged(model, table):
    """For two lists that say in which images each is right."""
    results, hits = [], (Hits(), Hits())
    for rights, own in zip((model, table), hits, strict=True):
        scorer = Scorer(["on"])
        for right in rights:
            own.add(TRUTH, scorer.add(TRUTH, TRUTH if right else None))
        results.append(scorer.result())
    return verdict(results[0] | {"frequency": results[1]}, [TRUTH] * len(model), *hits)


def test_the_interval_is_the_binomial_one_where_images_are_coins():
    coins = [1, 0] * 200
    for interval in judged(coins, coins)["intervals"].values():
        assert interval == pytest.approx([0.451, 0.549], abs=0.006)


@pytest.mark.parametrize(
    ("model", "table", "outcome", "words"),
    [
        ([1] * 60 + [0] * 40, [1] * 53 + [0] * 47, "ahead", "beats the frequency table: +7.0"),
        ([1] * 53 + [0] * 47, [1] * 60 + [0] * 40, "behind", "is behind"),
        ([1] * 60 + [0] * 40, [0] * 47 + [1] * 53, "unclear", "100 images are too few"),
        ([1] * 5, [0] * 5, "unclear", "5 images are too few"),
        ([1, 0] * 50, [1, 0] * 50, "level", "is level"),
    ],
)
def test_the_two_are_compared_image_by_image(model, table, outcome, words):
    result = judged(model, table)
    assert (result["outcome"], words in result["sentence"]) == (outcome, True)


def test_the_ceiling_gives_each_pair_its_most_valuable_predicate():
    truths = [graph(OBJECTS, [(0, "on", 1), (0, "near", 1), (1, "under", 0), (0, "on", 0)]), TRUTH]
    assert ceiling(truths, "R@50", 3) == (2 / 4 + 1) / 2
    assert ceiling(truths, "R@1", 3) == (1 / 4 + 1) / 2
    assert ceiling(truths, "mR@50", 3) == pytest.approx((1 + 1 + 1 / 2) / 3)


def test_a_resample_of_ap_is_what_pycocotools_gives_for_those_images(monkeypatch):
    random, weights = np.random.default_rng(0), np.array([2, 0, 3, 1, 0, 0])
    whole, drawn = DetectionScorer(), DetectionScorer()
    for weight in weights:
        found = graph([(name, np.add(box, random.integers(4)), random.random()) for name, box in OBJECTS * 2])
        whole.add(TRUTH, found)
        for _ in range(weight):
            drawn.add(TRUTH, found)
    same = [weights] * resampling.RESAMPLES
    monkeypatch.setattr("sgg_keras.evaluation.detection.image_weights", lambda _: same)
    assert whole.result() != drawn.result()
    assert whole.interval() == pytest.approx([drawn.result()["AP50"]] * 2)
