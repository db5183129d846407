"""Questions put to graphs whose content is known."""

import json

import pytest

import sgg_keras as sgg
from tests.support.datasets import graph
from tests.support.predicting import small_squat

KITCHEN = graph(
    [
        ("cup", [20, 105, 40, 125], 0.9),
        ("dining table", [0, 100, 199, 199]),
        ("person", [220, 0, 299, 199]),
        ("cup", [210, 20, 230, 40], 0.8),
        ("cell phone", [120, 0, 140, 20]),
    ],
    [(0, "on", 1, 0.5), (2, "hold", 3, 0.75)],
    width=300,
    height=200,
)
CANVAS = graph(
    [("sneaker", None), ("bag", None), ("coat", None)], [(0, "left of", 1), (2, "below left of", 1)]
)


@pytest.fixture(scope="module")
def ask():
    return sgg.load(small_squat()).ask


@pytest.mark.parametrize(
    ("scene", "question", "value", "text"),
    [
        (
            CANVAS,
            "Where is the shoe in relation to the bag?",
            "left of",
            "The shoe is to the left of the bag.",
        ),
        (
            CANVAS,
            "Where is the bag relative to my coat?",
            "above right of",
            "The bag is above and to the right of the coat.",
        ),
        (CANVAS, "What is to the right of the shoes?", "bag", "The bag is to the right of the shoe."),
        (CANVAS, "Where is the coat?", "below left of", "The coat is below and to the left of the bag."),
        (CANVAS, "Is the shoe right of the bag?", False, "No. The shoe is to the left of the bag."),
        (KITCHEN, "What is the person holding?", "cup", "The person is holding the cup."),
        (KITCHEN, "Who is holding a mug?", "person", "The person is holding the mug."),
        (KITCHEN, "What is on the table?", "cup", "The cup is on the table."),
        (KITCHEN, "Is the cup on the table?", True, "Yes. The cup is on the table."),
        (KITCHEN, "Is the phone above the table?", True, "Yes. The phone is above the table."),
        (KITCHEN, "Is there a person?", True, "Yes. I see a person."),
        (
            KITCHEN,
            "Where did I leave my phone?",
            "left of",
            "The phone is to the left of the cup.",
        ),
        (
            KITCHEN,
            "Where is the cup?",
            "on",
            "I see 2 cups. One is on the dining table, and the person is holding another.",
        ),
        (
            KITCHEN,
            "What do you see?",
            "dining table",
            "I see a dining table, a person, a cell phone and 2 cups. "
            "The person is holding the cup, and the cup is on the dining table.",
        ),
        (
            graph([("cup", [0, 0, 9, 9])], width=90, height=90),
            "Where is my cup?",
            "top left",
            "The cup is at the top left of the picture.",
        ),
    ],
)
def test_answers(ask, scene, question, value, text):
    answer = ask(scene, question)
    assert (answer.status, answer.value, answer.text) == ("answered", value, text)
    assert 0 < answer.score <= 1
    assert json.loads(json.dumps(answer.to_dict()))["matches"]


@pytest.mark.parametrize(
    ("scene", "question", "status", "text"),
    [
        (
            KITCHEN,
            "Where did I leave my radio?",
            "unknown_word",
            "I have no word for 'radio', so I cannot tell.",
        ),
        (
            KITCHEN,
            "What is the person juggling?",
            "unknown_word",
            "I have no word for 'juggling', so I cannot tell.",
        ),
        (CANVAS, "Where is the cup?", "not_seen", "I do not see a cup."),
        (CANVAS, "Is the cup on the bag?", "not_seen", "I do not see a cup."),
        (KITCHEN, "What is on the phone?", "not_seen", "I see nothing on the phone."),
        (
            KITCHEN,
            "What is the table holding?",
            "not_seen",
            "I do not see the table holding anything.",
        ),
        (
            CANVAS,
            "Where is the shoe in relation to the coat?",
            "not_seen",
            "I see a shoe and a coat, but not how they relate.",
        ),
        (graph([]), "What do you see?", "not_seen", "I see nothing that I have a word for."),
    ],
)
def test_it_never_invents(ask, scene, question, status, text):
    answer = ask(scene, question)
    assert (answer.status, answer.value, answer.text, answer.matches) == (status, None, text, [])


def test_two_matching_objects_are_both_told(ask):
    bench = graph([("person", None), ("person", None), ("bench", None)], [(0, "sit on", 2), (1, "sit on", 2)])
    answer = ask(bench, "Who is on the bench?")
    assert (answer.text, len(answer.matches)) == ("2 people are sitting on the bench.", 2)


def test_a_table_is_not_beside_what_stands_on_it(ask):
    table = graph([("cup", [10, 40, 20, 60]), ("dining table", [0, 0, 99, 99])])
    assert ask(table, "What is to the right of the cup?").status == "not_seen"


def test_matches_carry_triplets_scores_and_boxes(ask):
    (match,) = ask(KITCHEN, "What is on the table?").matches
    assert (match.subject, match.predicate, match.object) == ("cup", "on", "dining table")
    assert (match.subject_box, match.object_box) == ([20, 105, 40, 125], [0, 100, 199, 199])
    assert match.score == pytest.approx(0.9 * 0.5)


def test_geometry_answers_about_any_labels():
    ask = sgg.load("geometry").ask
    objects = {
        "boxes": [[10, 10, 20, 20], [0, 0, 50, 50], [90, 20, 99, 30]],
        "labels": ["radio", "crate", "<b>"],
    }
    assert ask("What is inside the crate?", **objects).value == "radio"
    assert ask(question="Where is the <b> in relation to the crate?", **objects).value == "right of"
    assert ask("Where is the cup?", **objects).status == "not_seen"
