"""From the text of a question to its program."""

import re
from dataclasses import replace
from functools import cache
from typing import Any

from sgg_keras.language.parsing import words as w
from sgg_keras.language.parsing.cleaning import bare_question, without_room
from sgg_keras.language.parsing.known import Known
from sgg_keras.language.parsing.links import Words
from sgg_keras.language.parsing.phrases import ANYTHING, Reader, described
from sgg_keras.language.parsing.rules import RULES, SHORTHAND
from sgg_keras.language.program import Form, Phrase, Question, Relation

MAX_WORDS = 40
MAX_CHARACTERS = 1000
_PAST = re.compile(r"(was|were|did|have you|has)\b")


def parse_question(text: str, known: Known) -> Question:
    """What `text` asks, or a question of the form `NOT_UNDERSTOOD`."""
    sentence, context = bare_question(text, known) if len(text) <= MAX_CHARACTERS else ("", "")
    if max(sentence.count(" "), context.count(" ")) >= MAX_WORDS:
        return Question(Form.NOT_UNDERSTOOD)
    reader = Reader(known)
    sentence, place = without_room(_resolved(sentence, context, reader), known)
    for question, *patterns in RULES:
        for pattern in patterns:
            match = _compiled(pattern).fullmatch(sentence)
            if match and (filled := _filled(question, match, reader, known)):
                return replace(_settled(filled), place=place, past=bool(_PAST.match(sentence)))
    return Question(Form.NOT_UNDERSTOOD)


@cache
def _compiled(pattern: str) -> re.Pattern[str]:
    pattern = re.sub("[A-Z]{2,}", lambda name: f"(?:{SHORTHAND[name[0]]})", pattern)
    pattern = re.sub(r"\[\[(.+?)]]", lambda words: f"(?P<unless_{words.start()}>{words[1]})", pattern)
    pattern = re.sub(r"\{([a-z]+)}", lambda slot: f"(?P<{slot[1]}_{slot.start()}>.+?)", pattern)
    return re.compile(f"(?:{pattern})(?: here)?")


def _resolved(sentence: str, context: str, reader: Reader) -> str:
    """The sentence with "it" or "they" replaced by the thing that was spoken of before."""
    if named := re.search(r"\bmy .+", context) or re.search(r"\b(the|an?) .+", context):
        words = tuple(named[0].split())
        for _, rest in reader.nouns(words):
            thing = " ".join(words[: len(words) - len(rest)])
            return re.sub(r"\b(it|they|them)\b", thing.replace("\\", r"\\"), sentence, count=1)
    return sentence


def _filled(question: Question, match: re.Match[str], reader: Reader, known: Known) -> Question | None:
    for group, text in match.groupdict().items():
        if text is None:
            continue
        slot, words = group.partition("_")[0], tuple(text.split())
        fields: dict[str, Any] = {}
        if slot == "unless":
            if known.is_label(words) or any(length == len(words) for _, length in known.predicates(words)):
                return None
        elif slot == "claim":
            fields["phrase"], fields["claim"] = _claim(words, reader)
        elif slot in ("modifiers", "verb"):
            modifiers = reader.modifiers(words, bare=slot == "verb")
            fields["phrase"] = modifiers and described(question.phrase or ANYTHING, modifiers)
        else:
            fields[slot] = reader.phrase(words)
        if not all(fields.values()):
            return None
        question = replace(question, **fields)
    return question


def _claim(words: Words, reader: Reader) -> tuple[Phrase | None, Phrase | None]:
    """The subject and the claim, which is the longest ending that says one thing.

    "A" may be a label, but "a ski has a face" is not about it.
    """
    bare = words[0] in ("do", "does", "did")
    readings = [
        ((len(modifiers), cut), subject, described(ANYTHING, modifiers))
        for cut in range(1 + bare, len(words))
        if (modifiers := reader.modifiers(words[cut:], bare))
        and (words[cut] != "and" or modifiers[0].adds.relations)
        and not (words[cut - 1] in w.DETERMINERS and any(r.inverse for r in modifiers[0].adds.relations))
        and (subject := reader.phrase(words[bare:cut]))
    ]
    return min(readings, key=lambda reading: reading[0])[1:] if readings else (None, None)


def _settled(question: Question) -> Question:
    """Questions whose form depends on what their phrases hold."""
    phrase = question.phrase or ANYTHING
    if question.form == Form.BEYOND:
        return replace(question, phrase=None)
    if question.claim and not _narrows(question.claim):
        return Question(Form.BEYOND, topic="state")
    if question.form == Form.WHAT and not _narrows(phrase):
        if phrase.unchecked and phrase.nouns:
            return Question(Form.BEYOND, topic="state" if phrase.nouns == ("person",) else "other")
        if not phrase.nouns and not phrase.unchecked:
            return Question(Form.OVERVIEW)
        if not {noun.removesuffix("s") for noun in phrase.nouns} <= w.KINDS:  # "What soup is this?"
            return Question(Form.BEYOND, topic="other")
    if question.form == Form.COUNT and phrase.part:  # The legs of the table are not a count of tables.
        has = Relation("have", "of", (replace(phrase, part=None),), inverse=True)
        return Question(Form.COUNT, Phrase((phrase.part,), relations=(has,), plural=True))
    return question


def _narrows(phrase: Phrase) -> bool:
    return any((phrase.colour, phrase.size, phrase.side, phrase.extreme, phrase.relations))
