import keras
import numpy as np
import pytest

from sgg_keras.layers.reporting import balanced
from sgg_keras.layers.triplet_ranking import TripletRanking
from sgg_keras.layers.truth_matching import TruthMatching
from sgg_keras.models.squat.pairs import PairProposal

OUTPUTS = {
    "object_scores": np.array([[1.0, 1.0, 0.5]], "float32"),
    "pairs": np.array([[[0, 1], [1, 2], [2, 0]]], "int32"),
    "pair_mask": np.array([[True, True, False]]),
    "predicate_probs": np.array([[[0.3, 0.4, 0.3], [0.0, 0.1, 0.9], [0.0, 0.0, 1.0]]], "float32"),
}


def arrays(tensors):
    return keras.tree.map_structure(np.asarray, tensors)


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, [(1, 2, 2), (0, 1, 1)]),
        ({"per_pair": None}, [(1, 2, 2), (0, 1, 1), (0, 2, 1), (1, 1, 2)]),
        ({"per_pair": None, "top": 3}, [(1, 2, 2), (0, 1, 1), (0, 2, 1)]),
        ({"threshold": 0.5}, [(1, 2, 2)]),
    ],
)
def test_triplets_rank_by_the_product_of_scores(options, expected):
    ranked = arrays(TripletRanking(**options)(OUTPUTS))
    found = list(zip(ranked["subjects"][0], ranked["predicates"][0], ranked["objects"][0], strict=True))
    assert found[: ranked["num_relations"][0]] == expected
    assert ranked["relation_scores"][0, 0] == pytest.approx(0.9)


def test_balance_lifts_rare_predicates_but_not_unseen_ones_or_the_background():
    probs = keras.ops.convert_to_tensor([0.4, 0.2, 0.2, 0.2])
    np.testing.assert_allclose(balanced(probs, [90, 10, 0], 0.0), probs, atol=1e-7)
    np.testing.assert_allclose(balanced(probs, [90, 10, 0], 0.5), [0.4, 0.12, 0.36, 0.12], atol=1e-6)


def test_above_the_limit_the_most_confident_then_the_nearest_pairs_stay():
    boxes = np.array([[[x, 0, x + 5, 5] for x in (0, 10, 500, 15)]], "float32")
    objects = {
        "boxes": boxes,
        "object_scores": np.array([[1, 1, 1, 0.2]], "float32"),
        "object_mask": np.ones((1, 4), bool),
    }
    assert sorted(arrays(PairProposal(4)(objects))["pairs"][0].tolist()) == [[0, 1], [1, 0], [1, 2], [2, 1]]


def test_detections_take_the_relations_of_the_true_boxes_that_they_overlap():
    truth = {
        "true_boxes": np.array([[[0, 0, 9, 9], [0, 0, 9, 9], [50, 50, 59, 59], [0, 0, 0, 0]]], "float32"),
        "true_labels": np.array([[0, 1, 2, -1]], "int32"),
        "true_mask": np.array([[True, True, True, False]]),
        "true_predicates": np.zeros((1, 4, 4), "int32"),
    }
    truth["true_predicates"][0, 1, 2] = 7
    found = {
        "boxes": np.array([[[50, 50, 59, 54], [0, 1, 9, 9], [50, 50, 59, 53], [0, 0, 0, 0]]], "float32"),
        "labels": np.array([[0, 1, 2, 0]], "int32"),
        "pairs": np.array([[[1, 0], [0, 1], [1, 2], [3, 0]]], "int32"),
    }
    match = arrays(TruthMatching()(found, truth))
    assert match["matched"].tolist() == [[True, True, False, False]]
    assert match["predicates"].tolist() == [[7, 0, 0, 0]]
