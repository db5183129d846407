from pytest import approx

from sgg_keras.evaluation.detection import DetectionScorer
from tests.support.datasets import graph

TRUTH = graph([("cup", (0, 0, 9, 9)), ("table", (20, 0, 29, 9))])


def average_precision(*predictions):
    scorer = DetectionScorer()
    for prediction in predictions:
        scorer.add(TRUTH, prediction)
    return scorer.result()["AP50"]


def test_the_mean_is_over_true_labels_and_boxes_count_both_ends(capsys):
    assert average_precision(TRUTH) == approx(1)
    assert average_precision(graph([("cup", (0, 0, 9, 4))])) == approx(0.5)
    assert capsys.readouterr().out == ""


def test_a_confident_miss_halves_precision():
    found = graph(
        [("cup", (50, 50, 59, 59), 0.9), ("cup", (0, 0, 9, 9), 0.8), ("table", (20, 0, 29, 9), 0.1)]
    )
    assert average_precision(found) == approx(0.75)


def test_missing_predictions():
    assert average_precision(TRUTH, None) == approx(51 / 101)
    assert average_precision(None) == 0
    assert average_precision() is None
