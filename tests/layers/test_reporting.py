import numpy as np

from sgg_keras.layers.reporting import by_class, reported, with_labels
from sgg_keras.models.backend import to_numpy


def outputs(labels, scores, pairs, classes=3):
    labels, scores = np.int32([labels]), np.float32([scores])
    return {
        "labels": labels,
        "object_scores": scores,
        "object_probs": np.eye(classes, dtype=np.float32)[labels] * scores[..., None],
        "object_mask": np.ones(labels.shape, bool),
        "pairs": np.int32([pairs]),
        "pair_mask": np.ones((1, len(pairs)), bool),
        "predicate_probs": np.full((1, len(pairs), 2), 0.5, np.float32),
    }


def test_seen_objects_come_first_and_keep_their_pairs():
    found = to_numpy(reported(outputs([0, 2, 1], [0.25, 0.5, 1], [[0, 1], [2, 1]]), None, 0.0, 0.5))
    assert found["labels"].tolist() == [[2, 1, 0]]
    assert found["object_scores"].tolist() == [[0.5, 1, 0]]
    assert found["pairs"][found["pair_mask"]].tolist() == [[1, 0]]


def test_an_absent_class_is_not_taken_for_the_first():
    asked = by_class(outputs([0, 1, 0, 2, 2, 0], [1, 0, 1, 0.5, 0.5, 1], [[0, 1], [2, 3], [4, 5]]))
    found = to_numpy(reported(asked, None, 0.0, 0.0))
    assert found["labels"][found["object_mask"]].tolist() == [0, 2]
    assert found["pairs"][found["pair_mask"]].tolist() == [[0, 1], [1, 0]]


def test_given_labels_may_go_beyond_the_models_and_count_without_a_score():
    probs = to_numpy(with_labels(outputs([0, 0], [1, 0], [[0, 1]]), np.int32([[0, 3]]), 4))["object_probs"]
    assert np.argwhere(probs[0]).tolist() == [[0, 0], [1, 3]]
