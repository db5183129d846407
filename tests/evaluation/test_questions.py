import pytest

from sgg_keras.evaluation.questions import QuestionScorer, comparable
from sgg_keras.language.answer import Answer
from sgg_keras.language.parsing.grammar import parse_question
from sgg_keras.language.parsing.known import Known

SAME = {"couch": "sofa", "two": "2", "photo": "picture"}


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("The Books", "book"),
        ("shelves", "shelf"),
        ("couches", "a sofa"),
        (2, "two"),
        (True, "Yes"),
        ("photos", "picture"),
    ],
)
def test_spellings_that_count_alike(first, second):
    assert comparable(first, SAME) == comparable(second, SAME)


def test_different_things_stay_apart():
    assert len({comparable(name, SAME) for name in ("table", "coffee table", "bus", 1, True, "a", "")}) == 7


def test_shares_by_kind_and_status_beside_a_baseline_that_never_sees_its_own_picture():
    scorer = QuestionScorer(SAME)
    for picture, text, right, status, value in [
        (1, "What is on the bed?", ["pillows", "toy"], "answered", "pillow"),
        (2, "What is on the bed?", ["pillow"], "answered", "lamp"),
        (3, "What is on the bed?", ["pillow"], "unsure", "pillow"),
        (3, "How many chairs?", ["two"], "answered", 2),
        (3, "Gibberish", ["none"], "not_understood", None),
    ]:
        scorer.add(picture, parse_question(text, Known()), right, Answer("", status, value))
    result = scorer.result()
    shares = [
        result[name]
        for name in (
            "right",
            "right_objects",
            "right_counts",
            "answered",
            "right_when_answered",
            "understood",
        )
    ]
    assert shares == pytest.approx([3 / 5, 2 / 3, 1, 3 / 5, 2 / 3, 4 / 5])
    assert (result["right_colours"], result["blind"]["right_objects"], result["blind"]["right_counts"]) == (
        None,
        1,
        0,
    )
