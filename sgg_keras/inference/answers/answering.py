"""From the text of a question to its answer: the form's own, and then what is doubtful about it."""

import re
from collections.abc import Callable
from dataclasses import replace
from functools import cache
from importlib import import_module
from pkgutil import iter_modules

from sgg_keras.inference.answers import forms
from sgg_keras.inference.answers.lookup import Lookup
from sgg_keras.inference.answers.nouns import Declined
from sgg_keras.inference.answers.observation import Observation
from sgg_keras.language.answer import Answer
from sgg_keras.language.parsing.grammar import parse_question
from sgg_keras.language.program import Form, Question
from sgg_keras.language.slots import slots_of
from sgg_keras.language.wording import copula, counted, indefinite, sentences
from sgg_keras.models.relation_model import Calibration

_YES_OR_NO = (Form.EXISTS, Form.CHECK, Form.EMPTY)


def answer(
    text: str | Question,
    observation: Observation,
    calibration: Calibration,
    any_label: bool = False,
    check: Callable[[Question], None] | None = None,
) -> Answer:
    """`check` may refuse the question once it is understood."""
    lookup = Lookup(observation, calibration, any_label)
    question = parse_question(text, lookup.lexicon.known) if isinstance(text, str) else text
    if question.form in forms.DECLINED:
        return _forms()[question.form](question, lookup)
    if check:
        check(question)
    phrases = filter(None, (question.phrase, question.other, question.claim))
    nouns = [noun for phrase in phrases for slot in slots_of(phrase) for noun in slot.phrase.nouns]
    if (closer := observation.looking_for(nouns)) is not observation:
        lookup = Lookup(closer, calibration, any_label)
    try:
        result = _hedged(_forms()[question.form](question, lookup), question, lookup)
    except Declined as declined:
        result = declined.answer
        if question.form == Form.COUNT and result.status == "not_seen":
            result = replace(result, value=0)
    is_denial = (
        result.status in ("not_seen", "unsure") or result.value is False or question.form == Form.EMPTY
    )
    if (flaw := observation.flaw) and (flaw.severe or is_denial):
        return Answer(f"I cannot tell, since the picture is too {flaw.name}.", "cannot_tell")
    return result


@cache
def _forms() -> dict[str, Callable[[Question, Lookup], Answer]]:
    modules = (import_module(f"{forms.__name__}.{module.name}") for module in iter_modules(forms.__path__))
    return {form: function for module in modules for form, function in module.ANSWERS.items()}


def _hedged(plain: Answer, question: Question, lookup: Lookup) -> Answer:
    """Says so where the things that were found may not be those that were asked about."""
    if plain.status != "answered":
        return plain
    form, doubts, guess = question.form, [], True
    confirms = form in _YES_OR_NO and plain.value is not False
    for is_asked, meant in lookup.meant:
        asked = indefinite(meant.noun)
        if meant.rather and is_asked and not meant.wider:
            doubts.append(f"it may be {asked}, but looks more like {indefinite(meant.rather)}")
        # "What is the man holding?" only points at someone, and a no holds for every kind of person.
        if meant.wider and is_asked and form in (Form.WHERE, Form.WHAT, Form.COUNT, Form.EXISTS):
            seen = counted(thing.label for thing in meant.things)
            doubts.append(f"I see {seen}, but cannot tell whether there {copula(asked)} {asked}")
            guess &= form != Form.EXISTS
    if (phrase := question.phrase) and phrase.unchecked and (confirms or form == Form.COUNT):
        seen = counted(thing.word for is_asked, meant in lookup.meant for thing in meant.things if is_asked)
        doubts.append(f"I see {seen or 'something'}, but cannot check {phrase.unchecked[0]!r}")
    if not doubts or (plain.value is False and form in _YES_OR_NO):
        return _maybe(plain) if any(meant.faint for _, meant in lookup.meant) else plain
    rest = re.sub(r"^Yes\. (I see .*)?|^I see [^.]*\. ", "", plain.text)
    hedged = replace(plain, text=f"{sentences(doubts[:1])} {rest}".strip(), status="unsure")
    return hedged if guess else replace(hedged, status="cannot_tell", value=None, score=0.0)


def _maybe(plain: Answer) -> Answer:
    text, changes = re.subn(r"^(?:Yes|No)\.", "Maybe." if plain.value else "Maybe not.", plain.text)
    text, more = re.subn(
        r" (?:is|are) |^I see |(?<=\. )I see ",
        lambda m: "I may see " if "see" in m[0] else " may be ",
        text,
        count=1,
    )
    return replace(plain, text=text if changes or more else f"I am not sure. {text}", status="unsure")
