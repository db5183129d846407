import pytest
from hypothesis import given
from hypothesis import strategies as st

from sgg_keras.errors import InputError
from sgg_keras.graphs.directions import DIRECTIONS
from sgg_keras.language.grammar import Form, parse_question
from sgg_keras.language.lexicon import Lexicon
from sgg_keras.language.wording import clause, counted, phrase

LABELS = (
    "t-shirt",
    "shirt",
    "trouser",
    "dress",
    "sneaker",
    "sandal",
    "ankle boot",
    "bag",
    "person",
    "horse",
    "cup",
    "dining table",
    "cell phone",
    "couch",
    "knife",
    "bus",
    "watch",
    "$x_1$",
    "A",
)
PREDICATES = (
    *DIRECTIONS,
    "ride",
    "hold",
    "sit on",
    "talk on",
    "on",
    "next to",
    "has",
    "wears",
    "lying on",
    "watch",
    "carry",
)
LEXICON = Lexicon(LABELS, PREDICATES)
SHOES = {"sneaker", "sandal", "ankle boot"}
ON = {"on", "sit on", "lying on", "ride"}


def read(text):
    question = parse_question(text, LEXICON)
    terms = (question.subject, question.predicate, question.object)
    return question.form, *(term and (set(term.names) or term.words) for term in terms)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Where is the shoe in relation to the bag?", (Form.RELATION, SHOES, None, {"bag"})),
        ("where are my TROUSERS relative to a tshirt", (Form.RELATION, {"trouser"}, None, {"t-shirt"})),
        ("What is to the left of the bag?", (Form.SUBJECT, None, {"left of"}, {"bag"})),
        ("What’s at the top right of the shirt?", (Form.SUBJECT, None, {"above right of"}, {"shirt"})),
        ("Is there anything under the sofa?", (Form.SUBJECT, None, {"below"}, {"couch"})),
        ("Who is riding the horse?", (Form.SUBJECT, {"person"}, {"ride"}, {"horse"})),
        ("Where did I leave my phone?", (Form.WHERE, {"cell phone"}, None, None)),
        ("Where are the knives in this photo, please?", (Form.WHERE, {"knife"}, None, None)),
        ("Where are the dresses?", (Form.WHERE, {"dress"}, None, None)),
        ("What is the person riding?", (Form.OBJECT, {"person"}, {"ride"}, None)),
        ("What are the people wearing?", (Form.OBJECT, {"person"}, {"wears"}, None)),
        ("What does the man have?", (Form.OBJECT, {"person"}, {"has"}, None)),
        ("Is the cup on the table?", (Form.CHECK, {"cup"}, ON, {"dining table"})),
        ("Is there a mug beside the buses?", (Form.CHECK, {"cup"}, {"next to"}, {"bus"})),
        ("Is the person watching the watch?", (Form.CHECK, {"person"}, {"watch"}, {"watch"})),
        ("Do you see any horses?", (Form.EXISTS, {"horse"}, None, None)),
        ("What do you see?", (Form.SEE, None, None, None)),
        ("What is in the picture?", (Form.SEE, None, None, None)),
        ("Where is my radio?", (Form.WHERE, "radio", None, None)),
        ("Is the radio to the left of the bag?", (Form.CHECK, "radio", {"left of"}, {"bag"})),
        ("Is there a radio on the table?", (Form.CHECK, "radio", ON, {"dining table"})),
        ("Is the cup on the radio?", (Form.CHECK, {"cup"}, ON, "radio")),
        ("What is the person juggling?", (Form.OBJECT, {"person"}, "juggling", None)),
        ("What is the radio next to?", (Form.OBJECT, "radio", {"next to"}, None)),
        ("Where are my glasses?", (Form.WHERE, "glasses", None, None)),
        ("Can you tell me where the cup is?", (Form.WHERE, {"cup"}, None, None)),
        ("Is the person holding anything?", (Form.OBJECT, {"person"}, {"hold"}, None)),
        ("Where is the red cup?", (Form.WHERE, "red cup", None, None)),
    ],
)
def test_questions_are_read(text, expected):
    assert read(text) == expected


def test_a_negation_is_not_dropped():
    assert not all(term.names for term in parse_question("Is the cup not on the table?", LEXICON).terms)


@pytest.mark.parametrize(
    "text",
    [
        "",
        "?",
        "Why is the sky blue?",
        "What colour is the cup?",
        "Is it raining today?",
        "where is",
        "is a " * 99,
    ],
)
def test_other_questions_get_examples(text):
    with pytest.raises(InputError, match="Where is the coat"):
        parse_question(text, LEXICON)


@pytest.mark.parametrize("form", Form)
def test_each_example_is_of_its_own_form(form):
    assert parse_question(form.value, LEXICON).form == form


@given(
    st.sampled_from(LABELS),
    st.sampled_from(PREDICATES),
    st.sampled_from(LABELS),
    st.sampled_from(["the ", "my ", "a ", ""]),
    st.sampled_from([str.upper, str.lower, str.title]),
)
def test_what_is_worded_is_read_back(subject, predicate, target, article, case):
    s, p, o = article + subject, phrase(predicate), article + target
    for text, expected in {
        f"Where is {s}?": (Form.WHERE, subject, None, None),
        f"Where is {s} in relation to {o}?": (Form.RELATION, subject, None, target),
        f"What is {p} the {target}?": (Form.SUBJECT, None, predicate, target),
        f"What is the {subject} {p}?": (Form.OBJECT, subject, predicate, None),
        f"Is {s} {p} {o}?": (Form.CHECK, subject, predicate, target),
    }.items():
        form, *terms = read(case(text))
        assert form == expected[0]
        for names, name in zip(terms, expected[1:], strict=True):
            assert names is None if name is None else name in set(names)


@given(
    st.lists(st.sampled_from(["where", "what", "is", "the", "on", "cup", "there", "?"]) | st.text(max_size=4))
)
def test_any_text_is_read_or_refused(words):
    try:
        question = parse_question(" ".join(words), LEXICON)
    except InputError as error:
        assert "What do you see?" in str(error)
    else:
        assert all(term.names <= {*LABELS, *PREDICATES} for term in question.terms)


def test_wording():
    assert clause("the person", "sit on", "the bench") == "the person is sitting on the bench"
    assert clause("the skis", "above left of", "the bag") == "the skis are above and to the left of the bag"
    assert clause("the bus", "has", "the wheel") == "the bus has the wheel"
    assert clause("2 people", "has", "the hat") == "2 people have the hat"
    assert counted(["person", "umbrella", "person", "bus", "bus"]) == "2 people, an umbrella and 2 buses"
