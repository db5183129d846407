import numpy as np

from sgg_keras.detectors.owl.selection import levelling, presence, sifted

CUP, BOWL, TABLE = np.eye(3, dtype=np.float32) * 5


def sift(*things):
    boxes, logits = (np.array(column, np.float32)[None] for column in zip(*things, strict=True))
    return [np.asarray(rows)[0] for rows in sifted(boxes, logits, logits.argmax(axis=-1).astype(np.int32))]


def kept(*things):
    _, is_distinct, doubts = sift(*things)
    best = np.array([logits.max() for _, logits in things]) - doubts
    return (is_distinct & (np.asarray(presence(best, best)) >= 0.5)).tolist()


def test_one_place_has_one_name():
    assert kept(([0, 0, 0.5, 0.5], CUP), ([0, 0, 0.5, 0.45], BOWL)) == [True, False]


def test_a_piece_of_a_thing_is_no_second_one_but_a_thing_on_another_stays():
    assert kept(([0, 0, 1, 1], TABLE), ([0, 0, 0.3, 0.3], TABLE), ([0.5, 0, 0.8, 0.3], CUP)) == [
        True,
        False,
        True,
    ]


def test_a_part_that_looks_much_like_the_whole_is_not_seen_as_a_thing_of_its_own():
    assert kept(([0, 0, 1, 1], TABLE), ([0, 0, 0.3, 0.3], BOWL + 0.9 * TABLE)) == [True, False]


def test_the_patches_of_one_thing_agree_on_its_box():
    boxes, _, _ = sift(([0, 0, 0.5, 0.5], CUP), ([0, 0, 0.6, 0.5], CUP), ([0.7, 0, 1, 1], CUP))
    np.testing.assert_allclose(boxes[[0, 2]], [[0, 0, 0.55, 0.5], [0.7, 0, 1, 1]], atol=1e-6)


def test_a_box_that_is_gone_suppresses_no_other():
    row = [([left, 0, left + 0.5, 1], CUP) for left in (0, 0.15, 0.3)]
    assert kept(*row) == [True, False, True]


def test_a_word_that_trails_an_everyday_one_scores_less():
    alone, trailing = np.asarray(presence(np.float32([-1.5, -1.5]), np.float32([-1.5, 0.5])))
    assert alone > 0.5 > 2 * trailing


def test_a_picture_whose_logits_are_all_high_is_lowered_but_a_bare_one_gains_little():
    usual, high, bare = np.asarray(
        levelling(np.zeros((3, 576, 1), "f4") + np.float32([-2.25, -1, -9])[:, None, None])
    ).ravel()
    assert abs(usual) < 0.01 and high < -0.5 and 0 < bare < 0.3
