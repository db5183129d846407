import random
from pathlib import Path

import pytest

from sgg_keras.language.parsing.grammar import parse_question
from sgg_keras.language.parsing.known import Known, base_form
from sgg_keras.language.program import Form

NOTHING = Known()
LABELS = (
    "T-shirt/top", "A", "orange", "bottle of water", "chest of drawers", "left shoe", "watch", "time", "room",
    "person", "horse", "cup", "can", "$x_1$", "猫", "Tasse",
)  # fmt: skip
PREDICATES = (
    "park next", "below", "left of", "above right of", "on the top of", "on", "wears", "lying on", "watch",
    "has", "says", "made of", "walk", "walk to", "interacts_with", "auf",
)  # fmt: skip
KNOWN = Known(LABELS, PREDICATES)
LINES = Path(__file__).with_name("questions.txt").read_text(encoding="utf-8").splitlines()
TABLE = [tuple(line.split(" => ")) for line in LINES if line and not line.startswith("#")]


def written(phrase):
    """The notation that questions.txt explains."""
    marks = [phrase.colour, phrase.size, phrase.side and f"@{phrase.side}", phrase.extreme]
    marks += [*(f"~{word}" for word in phrase.unchecked), phrase.part and f"part:{phrase.part}"]
    text = ("&" if phrase.every else "|").join(phrase.nouns) or ("it" if phrase.pointed else "_")
    text += f"({', '.join(filter(None, marks))})" if any(marks) else ""
    for relation in phrase.relations:
        text += f"[{'^' * relation.inverse}{relation.predicate}: {', '.join(map(written, relation.anchors))}]"
    return text


def read(text, known=NOTHING):
    question = parse_question(text, known)
    parts = [written(phrase) for phrase in (question.phrase, question.other, question.claim) if phrase]
    parts += [str(value) for value in (question.topic, question.empty) if value is not None]
    parts += [f"in {question.place}"] if question.place else []
    return f"{question.form.name} {' / '.join(parts)}".strip()


@pytest.mark.parametrize(("text", "program"), TABLE)
def test_questions_are_read(text, program):
    assert read(text) == program


@pytest.mark.parametrize("form", Form)
def test_each_example_is_of_its_own_form(form):
    assert parse_question(form.value, NOTHING).form == form


@pytest.mark.parametrize(
    ("text", "program"),
    [
        ("Where is the left shoe?", "WHERE left shoe"),
        ("How many bottles of water?", "COUNT bottles of water"),
        ("Where is the orange cup?", "WHERE cup(orange)"),
        ("Is a left of a cup?", "CHECK A / _[left of: cup]"),
        ("What is parked next to the horse?", "WHAT _[park next: horse]"),
        ("What are the people wearing?", "WHAT _[^wears: person]"),
        ("Is the person watching the watch?", "CHECK person / _[watch: watch]"),
        ("What is below the horse?", "WHAT _[below: horse]"),
        ("What is beneath the horse?", "WHAT _[under: horse]"),
        ("What is below me?", "WHAT _(@bottom)"),
        ("What is on the left?", "WHAT _(@left)"),
        ("Is the cup on the left of the radio?", "CHECK cup / _[left of: radio]"),
        ("What does the watch say?", "WHAT _[^says: watch]"),
        ("Is the cup in the room?", "CHECK cup / _[in: room]"),
        ("What does the tv stand on?", "WHAT _[^stand on: tv]"),
    ],
)
def test_the_models_own_names_win(text, program):
    assert read(text, KNOWN) == program


def test_any_label_and_predicate_is_read_back():
    rng = random.Random(0)
    for _ in range(300):
        subject, predicate, target = rng.choice(LABELS), rng.choice(PREDICATES), rng.choice(LABELS)
        for text, program in {
            f"Where is my {subject}?": f"WHERE {subject}",
            f"Where is {subject} relative to {target}?": f"RELATION {subject} / {target}",
            f"What is {predicate} the {target}?": f"WHAT _[{predicate}: {target}]",
            f"What is the {subject} {predicate}?": f"WHAT _[^{predicate}: {subject}]",
            f"Is the {subject} {predicate} the {target}?": f"CHECK {subject} / _[{predicate}: {target}]",
        }.items():
            assert read(text, KNOWN) == program, text


def test_the_askers_words_and_number_are_kept():
    phrase = parse_question("Where are the glasses just to the left of the two lamps?", NOTHING).phrase
    (relation,) = phrase.relations
    assert (phrase.plural, relation.words, relation.anchors[0].plural) == (True, "to the left of", True)
    assert not parse_question("Where is the glass?", NOTHING).phrase.plural


@pytest.mark.parametrize(
    ("word", "verb"),
    [
        ("lying", "lie"),
        ("has", "have"),
        ("carries", "carry"),
        ("hugging", "hug"),
        ("chasing", "chase"),
        ("baking", "bake"),
        ("washes", "wash"),
        ("filling", "fill"),
        ("stirring", "stir"),
    ],
)
def test_verbs_take_their_base_form(word, verb):
    assert base_form(word) == verb


def test_fillers_case_and_punctuation_change_nothing():
    rng = random.Random(0)
    for text, program in TABLE * 2:
        if "." not in text[:-1] and "!" not in text and program != "NOT_UNDERSTOOD":
            before = rng.choice(["", "Hi, ", "Please, ", "Hello. ", "OK so ", "Excuse me! "])
            after = rng.choice(["", "?", " ??", ".", ", please", "? Thank you.", " right now", " thanks"])
            case = rng.choice([str.upper, str.lower, str.title])
            changed = case(before + text.rstrip("?.").replace(" ", rng.choice([" ", "  "])) + after)
            assert read(changed) == program, changed


def test_any_text_gives_a_question():
    rng = random.Random(0)
    words = [word for text, _ in TABLE for word in text.split()] + [
        "\\1",
        "(",
        "'s",
        "_",
        "猫",
        "\0",
        "\n",
    ] * 20
    for _ in range(1500):
        start = rng.choice(TABLE)[0].split()[: rng.randrange(5)]
        text = " ".join(start + rng.choices(words, k=rng.randrange(6)))
        question = parse_question(text, rng.choice([NOTHING, KNOWN]))
        assert (question.form == Form.CHECK) == (question.claim is not None), text
        assert (question.form == Form.BEYOND) == (question.topic is not None), text
        assert (question.phrase is None) == (question.form.name in ("OVERVIEW", "BEYOND", "NOT_UNDERSTOOD"))


@pytest.mark.parametrize(
    "text",
    ["", "?", "is a " * 99, "x" * 5000, "is " + "cup and " * 19 + "not", "is " + "rack of " * 19 + "not"],
)
def test_empty_and_endless_text_is_not_understood(text):
    assert read(text) == "NOT_UNDERSTOOD"
