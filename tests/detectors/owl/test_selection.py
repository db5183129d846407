import numpy as np

from sgg_keras.detectors.owl.selection import presence, survivors

CUP, BOWL, TABLE = np.eye(3, dtype=np.float32) * 5


def kept(*things):
    boxes, logits = (np.array(column, np.float32)[None] for column in zip(*things, strict=True))
    return np.asarray(survivors(boxes, logits, logits.argmax(axis=-1).astype(np.int32)))[0].tolist()


def test_one_place_has_one_name():
    assert kept(([0, 0, 0.5, 0.5], CUP), ([0, 0, 0.5, 0.45], BOWL)) == [True, False]


def test_a_piece_of_a_thing_is_no_second_one_but_a_thing_on_another_stays():
    assert kept(([0, 0, 1, 1], TABLE), ([0, 0, 0.3, 0.3], TABLE), ([0, 0, 0.3, 0.3], CUP)) == [
        True,
        False,
        True,
    ]


def test_a_box_that_is_gone_suppresses_no_other():
    row = [([left, 0, left + 0.5, 1], CUP) for left in (0, 0.15, 0.3)]
    assert kept(*row) == [True, False, True]


def test_a_word_that_trails_an_everyday_one_scores_less():
    alone, trailing = np.asarray(presence(np.float32([-1.5, -1.5]), np.float32([-1.5, 0.5])))
    assert alone > 0.5 > 2 * trailing
