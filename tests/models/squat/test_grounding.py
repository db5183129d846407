import numpy as np
import pytest

from sgg_keras.graphs.vocabulary import Vocabulary
from sgg_keras.models.squat.grounding import OneSupport, Plausibility

PREDICATES = ("on", "left of", "right of", "under", "look at")


def test_boxes_rule_relations_out():
    boxes = np.float32([[[10, 30, 20, 52], [0, 50, 99, 90], [80, 0, 90, 10]]])
    logits = Plausibility(Vocabulary((), PREDICATES))(
        boxes, np.int32([[-1] * 3]), np.float32([[100, 100]]), np.int32([[[0, 1], [2, 1], [1, 0]]])
    )
    possible = [
        {name for name, logit in zip(PREDICATES, row[1:], strict=True) if logit == 0}
        for row in np.asarray(logits)[0]
    ]
    assert possible == [
        {"on", "left of", "look at"},
        {"right of", "look at"},
        {"right of", "under", "look at"},
    ]


@pytest.mark.parametrize(
    ("subject", "target", "possible"),
    [
        ("person", "chair", {"on", "eat"}),
        ("person", "hat", {"eat", "wear"}),
        ("cup", "chair", {"on"}),
        ("table", "chair", set()),
        ("table", "floor", {"on"}),
        ("yeti", "yak", {"on", "eat", "wear"}),
    ],
)
def test_common_sense_rules_relations_out(subject, target, possible):
    vocabulary = Vocabulary(("person", "chair", "hat", "cup", "table", "floor"), ("on", "eat", "wear"))
    boxes, labels = (
        np.float32([[[10, 30, 20, 52], [0, 50, 99, 90]]]),
        vocabulary.label_ids([subject, target])[None],
    )
    logits = np.asarray(
        Plausibility(vocabulary)(boxes, labels, np.float32([[100, 100]]), np.int32([[[0, 1]]]))
    )
    assert set(np.array(vocabulary.predicates)[logits[0, 0, 1:] == 0]) == possible


def test_no_cup_is_on_two_tables():
    probs = np.float32([[[0.2, 0.7, 0.1, 0, 0, 0], [0.1, 0.8, 0.1, 0, 0, 0], [0.1, 0.9, 0, 0, 0, 0]]])
    pairs, scores = np.int32([[[0, 1], [0, 2], [3, 2]]]), np.float32([[1, 1, 0.5, 1]])
    kept = np.asarray(OneSupport(PREDICATES)(probs, pairs, np.ones((1, 3), bool), scores))[0]
    np.testing.assert_allclose(kept[:, 1:3], [[0.7, 0.1], [0.8 * 0.3 * 0.4 / 0.7, 0.1], [0.9, 0]], atol=1e-5)
    np.testing.assert_allclose(kept.sum(axis=1), 1, atol=1e-6)
