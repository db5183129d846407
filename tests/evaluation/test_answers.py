import numpy as np
import pytest

import sgg_keras as sgg
from benchmarks.answer_accuracy import answer_accuracy
from sgg_keras.evaluation.answers import MAX_INVENTED, choose_seen_threshold
from sgg_keras.graphs.geometry import measured_graph
from tests.support.datasets import graph

BOXES = ([0, 0, 27, 27], [28, 0, 55, 27], [0, 28, 27, 55])


def canvas(*labels):
    return measured_graph(graph(list(zip(labels, BOXES, strict=True))))


def test_the_threshold_lies_midway_between_separable_scores():
    assert choose_seen_threshold(np.array([0.8, 0.9]), np.array([0.0, 0.2])) == pytest.approx(0.5, abs=0.01)


def test_a_weak_model_gets_a_threshold_that_still_declines():
    random = np.random.default_rng(0)
    present, absent = random.beta(3, 2, 2000), random.beta(2, 3, 2000)
    assert MAX_INVENTED / 2 < np.mean(absent >= choose_seen_threshold(present, absent)) <= MAX_INVENTED


def test_the_truth_answers_everything_and_a_wrong_graph_does_not():
    ask, truth, labels = (
        sgg.load("geometry").ask,
        canvas("coat", "bag", "dress"),
        ["coat", "bag", "dress", "shirt"],
    )
    right = answer_accuracy(lambda _, question: ask(truth, question), [truth] * 6, labels)
    assert right == dict.fromkeys(right, 1.0)
    assert len(right) == 9
    wrong = answer_accuracy(
        lambda _, question: ask(canvas("bag", "coat", "shirt"), question), [truth] * 6, labels
    )
    assert wrong["absent"] == wrong["relation"] == wrong["see_all"] == 0
