"""Each form of question, put to a drawn room whose graph is given."""

import json
import re

import pytest
from PIL import Image, ImageDraw

import sgg_keras as sgg
from sgg_keras.inference.answers import answering, forms
from sgg_keras.language.parsing import grammar
from sgg_keras.language.program import Question
from sgg_keras.pictures.frame import Frame
from tests.support.datasets import graph

THINGS = [
    ("table", [20, 110, 220, 190], "#7a4a22"),
    ("cup", [30, 90, 55, 118], "#d02020"),
    ("cup", [150, 84, 185, 118], "#2050d0"),
    ("book", [85, 100, 120, 118], "#f8f8f8"),
    ("chair", [230, 100, 270, 190], "#101010"),
    ("chair", [290, 100, 330, 190], "#209030"),
    ("person", [285, 30, 335, 120], "#f070a8"),
    ("lamp", [360, 20, 390, 90], "#f0d030"),
]
RELATIONS = [(1, "on", 0), (2, "on", 0), (3, "on", 0, 0.8), (6, "sit on", 5), (6, "read", 3, 0.5)]


@pytest.fixture(scope="module")
def room():
    picture = Image.new("RGB", (400, 200), "#d8d8d8")
    for _, box, colour in THINGS:
        ImageDraw.Draw(picture).rectangle(box, colour)
    return graph([thing[:2] for thing in THINGS], RELATIONS, width=400, height=200, frame=Frame(picture))


@pytest.fixture(scope="module")
def ask():
    return sgg.load("geometry").ask


@pytest.mark.parametrize(
    ("question", "value", "text"),
    [
        ("How many cups are on the table?", 2, "I see 2 cups on the table."),
        ("how many red mugs", 1, "I see one red mug."),
        ("How many things are on the table?", 3, "I see 3 things on the table."),
        ("What colour is the lamp?", "yellow", "The lamp is yellow."),
        ("What colour is the table?", "brown", "The table is brown."),
        ("What colour is the larger cup?", "blue", "The cup is blue."),
        ("What color is the left chair?", "black", "The chair is black."),
        ("What colour is the chair that the person is sitting on?", "green", "The chair is green."),
        ("What is the white thing on the table left of the chair?", "book", "The book is on the table."),
        ("What's on the table?", "cup", "2 cups and the book are on the table."),
        ("What is between the two cups?", "book", "I see a book between the cups."),
        (
            "What is between the red cup and the blue cup?",
            "book",
            "I see a book between the red cup and the blue cup.",
        ),
        ("What is the largest object?", "table", "The largest thing is a table."),
        ("What is the rightmost thing?", "lamp", "The rightmost thing is a lamp."),
        ("What is closest to the lamp?", "person", "The person is closest to the lamp."),
        ("Where is the blue cup?", "on", "The cup is on the table."),
        ("Which side is the lamp on?", "right", "The lamp is on the right."),
        ("Is the book on the left or the right?", "left", "The book is on the left."),
        ("What's on my right?", "chair", "I see 2 chairs, a person and a lamp on the right."),
        ("Is anyone there?", True, "Yes. I see a person."),
        ("Who's there?", "person", "I see a person."),
        ("Is the lamp yellow?", True, "Yes. The lamp is yellow."),
        ("Is the lamp green?", False, "No. The lamp is yellow."),
        ("Is the lamp on the left?", False, "No. The lamp is on the right."),
        ("Is the black chair free?", True, "Yes. I see nothing on the chair."),
        ("Is the green chair empty?", False, "No. The person is sitting on the chair."),
        ("What is she doing?", "sit on", "The person is sitting on the chair and reading the book."),
        ("Who is reading the book?", "person", "The person is reading the book."),
    ],
)
def test_forms(ask, room, question, value, text):
    answer = ask(room, question)
    assert (answer.status, answer.value, answer.text) == ("answered", value, text)
    assert all(match["subject_box"] for match in json.loads(json.dumps(answer.to_dict()))["matches"])
    assert answer.matches


@pytest.mark.parametrize(
    ("question", "status", "value", "text"),
    [
        ("How many dogs?", "not_seen", 0, "I do not see a dog."),
        ("How many cups are on the chair?", "not_seen", 0, "I do not see cups on the chair."),
        ("Where is the purple cup?", "not_seen", None, "I see a cup, but not a purple one."),
        ("What is on the purple chair?", "not_seen", None, "I do not see a purple chair."),
        ("What does the book say?", "cannot_tell", None, "I cannot read text."),
        ("How far is the chair?", "cannot_tell", None, "I cannot measure distances or sizes."),
        (
            "Is the lamp on?",
            "cannot_tell",
            None,
            "I cannot tell what state a thing is in, only what is where.",
        ),
        ("Who is that?", "cannot_tell", None, "I cannot tell who somebody is, or whose a thing is."),
        ("What has moved?", "cannot_tell", None, "I cannot tell, since I have only this one picture."),
        ("Is there a wooden chair?", "unsure", True, "I see 2 chairs, but cannot check 'wooden'."),
    ],
)
def test_it_declines_for_the_true_reason(ask, room, question, status, value, text):
    answer = ask(room, question)
    assert (answer.status, answer.value, answer.text) == (status, value, text)


def test_colours_need_a_picture_in_colour(ask, room):
    objects = {"boxes": room.boxes, "labels": room.labels}
    assert ask(room.picture, "What colour is the lamp?", **objects).value == "yellow"
    for picture in (None, room.picture.convert("L")):
        assert ask(picture, "What colour is the lamp?", **objects).status == "cannot_tell"


def test_what_is_not_understood_gets_an_example_and_the_command_fails(cli, tmp_path):
    (tmp_path / "a.jsonl").write_text('{"objects": [{"label": "cup", "box": [0, 0, 9, 9]}]}')
    outcome = cli("ask", tmp_path / "a.jsonl", "Colourless ideas furiously", "--model", "geometry", "--json")
    assert (outcome.status, json.loads(outcome.out)["status"]) == (2, "not_understood")
    assert "What is on the sofa?" in outcome.out


@pytest.mark.parametrize("scene", [graph([]), graph([("cup", None)]), graph([("cup", [0, 0, 9, 9])])])
def test_no_question_of_the_grammar_fails_on_a_bare_scene(ask, scene, request):
    table = request.path.parents[2] / "language" / "parsing" / "questions.txt"
    for line in table.read_text(encoding="utf-8").splitlines():
        assert ask(scene, line.partition(" => ")[0]).text


def test_no_question_of_the_grammar_fails_or_rambles(ask, room, request):
    table = request.path.parents[2] / "language" / "parsing" / "questions.txt"
    for line in table.read_text(encoding="utf-8").splitlines():
        answer = ask(room, line.partition(" => ")[0])
        assert answer.text.removeprefix("Yes. ").removeprefix("No. ").count(". ") <= 1, line
        assert bool(answer.matches) or answer.status not in ("answered", "unsure") or answer.value is False, (
            line
        )


def test_a_new_form_takes_the_module_and_the_line_that_the_manual_shows(
    ask, room, request, tmp_path, monkeypatch
):
    page = (request.path.parents[3] / "docs" / "architecture.md").read_text().partition("a question form")[2]
    (tmp_path / "lonely.py").write_text(re.search(r"```python\n(.*?)```", page, re.DOTALL)[1])
    rule = eval(re.search(r"Add `(.*),` to", page)[1], {"Question": Question})
    monkeypatch.setattr(forms, "__path__", [*forms.__path__, str(tmp_path)])
    monkeypatch.setattr(grammar, "RULES", (rule, *grammar.RULES))
    monkeypatch.setattr(answering, "_forms", answering._forms.__wrapped__)
    assert [ask(room, f"Is the {thing} by itself?").value for thing in ("red cup", "lamp")] == [False, True]
