import numpy as np
import pytest

from sgg_keras.layers.phrase_matching import match_phrases

# Objects 0 and 1 are on 2, object 3 is on 4, and 2 is left of 5. The predicates are `on` and `left of`.
PAIRS = np.int32([[[0, 2], [1, 2], [3, 4], [2, 5]]])
PROBS = np.float32([[[0.9, 0], [0.5, 0], [0.8, 0], [0, 0.7]]])
ANYTHING, TABLE, DOOR = [1] * 6, [0, 0, 0.6, 0, 0.6, 0], [0, 0, 0, 0, 0, 1]
ON, LEFT_OF, BEARS = np.eye(4)[:3]


def matched(slots, order=0.0, probs=PROBS, **options):
    fits, parents, relations = zip(*slots, strict=True)
    program = {"fits": np.float32(fits), "parents": np.int32(parents), "relations": np.float32(relations)}
    program["order"] = np.zeros_like(program["fits"]) + np.float32(order)
    return match_phrases(PAIRS, probs, {name: rows[None, None] for name, rows in program.items()}, **options)[
        "matches"
    ][0, 0, 0]


def test_a_further_relation_narrows_the_anchor():
    on_a_table = [(ANYTHING, -1, 0 * ON), (TABLE, 0, ON)]
    np.testing.assert_allclose(matched(on_a_table), [0.9, 0.5, 0, 0.8, 0, 0], atol=1e-4)
    np.testing.assert_allclose(matched([*on_a_table, (DOOR, 1, LEFT_OF)]), [0.9, 0.5, 0, 0, 0, 0], atol=1e-4)


def test_a_relation_is_read_backwards_and_cut_at_its_threshold():
    assert np.flatnonzero(matched([(ANYTHING, -1, 0 * ON), ([0, 0, 0, 1, 0, 0], 0, BEARS)])).tolist() == [4]
    assert np.flatnonzero(matched([(ANYTHING, -1, 0 * ON), (TABLE, 0, ON)], needed=0.6)).tolist() == [0, 3]


def test_an_order_picks_among_the_things_that_match():
    assert np.flatnonzero(
        matched([(ANYTHING, -1, 0 * ON), (TABLE, 0, ON)], order=[0, 2, 9, 1, 9, 9])
    ).tolist() == [1]


def test_an_answers_loss_reaches_the_relation_behind_it():
    tf = pytest.importorskip("tensorflow")
    with tf.GradientTape() as tape:
        tape.watch(probs := tf.constant(PROBS))
        right = matched([(ANYTHING, -1, 0 * ON), (TABLE, 0, ON)], probs=probs, sharpness=1.0)[1]
    gradient = tape.gradient(right, probs).numpy()[0]
    assert gradient[1, 0] == pytest.approx(1, abs=1e-3)
    assert np.abs(gradient).sum() == pytest.approx(1, abs=1e-3)
