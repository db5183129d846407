"""The question grammar: plain English to a (subject, predicate, object) with blanks."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from enum import StrEnum
from itertools import combinations

from sgg_keras.errors import InputError
from sgg_keras.language.lexicon import DETERMINERS, Lexicon, Words, split_words, without_determiners

MAX_WORDS = 40


class Form(StrEnum):
    """The forms of question, each with an example."""

    WHERE = "Where is the coat?"
    RELATION = "Where is the shoe in relation to the bag?"
    SUBJECT = "What is to the left of the bag?"
    OBJECT = "What is the person riding?"
    CHECK = "Is the cup on the table?"
    EXISTS = "Is there a dog?"
    SEE = "What do you see?"


@dataclass(frozen=True)
class Term:
    """A phrase of the question, and the labels or predicates that it may mean: none if it is unknown."""

    words: str
    names: frozenset[str]
    wider: frozenset[str] = frozenset()
    """Those of `names` that do not prove it, as `person` does not prove a woman."""
    definite: bool = False
    """Whether the asker takes it to be there: "the woman", not "a woman"."""


@dataclass(frozen=True)
class Question:
    form: Form
    subject: Term | None = None
    predicate: Term | None = None
    object: Term | None = None

    @property
    def terms(self) -> list[Term]:
        return [term for term in (self.subject, self.predicate, self.object) if term]


_BE = "(?:is|are|was|were)"
_PICTURE = "(?:the|this|my) (?:picture|photo|image|scene|canvas)"
_IS_THERE = f"(?:{_BE} there|(?:do|can) you see)"
# Each pattern's first group holds the named terms, one after the other. Earlier patterns win ties.
_PATTERNS: tuple[tuple[str, Form, tuple[str, ...]], ...] = (
    ("what (?:objects |things )?(?:do|can) you see", Form.SEE, ()),
    (f"what {_BE} (?:there|this|in {_PICTURE})|describe {_PICTURE}", Form.SEE, ()),
    (f"where {_BE} (.+) (?:in relation|relative|compared|with respect) (?:to|with) (.+)", Form.RELATION, ()),
    (f"where (?:{_BE}|(?:did|have|can) (?:i|we) (?:leave|left|put|find)) (.+)", Form.WHERE, ("subject",)),
    (f"(?:can you )?tell me where (.+) {_BE}", Form.WHERE, ("subject",)),
    ("(?:find|locate) (.+)", Form.WHERE, ("subject",)),
    (f"{_IS_THERE} (?:anything|something) (.+)", Form.SUBJECT, ("predicate", "object")),
    (f"{_IS_THERE} (.+)", Form.EXISTS, ("subject",)),
    (f"{_BE} (.+) (?:anything|something)", Form.OBJECT, ("subject", "predicate")),
    (f"(?:{_IS_THERE}|{_BE}|does|do) (.+)", Form.CHECK, ("subject", "predicate", "object")),
    (f"(?:what|who) (?:{_BE} )?(.+)", Form.SUBJECT, ("predicate", "object")),
    (f"(?:what|who) (?:{_BE}|does|do) (.+)", Form.OBJECT, ("subject", "predicate")),
)


def parse_question(text: str, lexicon: Lexicon) -> Question:
    """The reading of `text` with the fewest unknown terms. Without one, `InputError` gives examples."""
    words = [word for word in split_words(text) if word not in ("please", "located")]
    sentence = re.sub(r"^(what|where|who)'?s ", r"\1 is ", " ".join(words))
    sentence = re.sub(f"(?<! is)(?<! are) in {_PICTURE}$", "", sentence)
    readings = _readings(sentence, lexicon) if len(words) <= MAX_WORDS else ()
    question = min(filter(_is_plausible, readings), key=_doubt, default=None)
    if question is None:
        examples = "".join(f"\n  {form}" for form in Form)
        raise InputError(
            f"I do not understand the question {text[:200]!r}. Ask in one of these forms:{examples}"
        )
    if words[0].startswith("who") and question.form in (Form.SUBJECT, Form.OBJECT):
        anybody = Term("anybody", lexicon.labels(["person"]))
        return replace(question, subject=question.subject or anybody, object=question.object or anybody)
    return question


def _readings(sentence: str, lexicon: Lexicon) -> Iterator[Question]:
    def term(role: str, words: Words) -> Term:
        if role == "predicate":
            return Term(" ".join(words), lexicon.predicates(words))
        name = re.sub("^(?:some|any)(?:one|body)$", "anybody", " ".join(without_determiners(words)))
        wider, definite = lexicon.wider_labels(words), words[0] in DETERMINERS - {"a", "an", "any", "some"}
        return Term(name, lexicon.labels(words) | wider, wider, definite)

    for pattern, form, roles in _PATTERNS:
        if not (match := re.fullmatch(pattern, sentence)):
            continue
        if form == Form.SEE:
            yield Question(form)
            return
        if form == Form.RELATION:
            yield Question(form, term("subject", match[1].split()), None, term("object", match[2].split()))
            return
        words = match[1].split()
        for cuts in combinations(range(1, len(words)), len(roles) - 1):
            phrases = [words[start:end] for start, end in zip((0, *cuts), (*cuts, None), strict=True)]
            terms = {role: term(role, phrase) for role, phrase in zip(roles, phrases, strict=True)}
            # An article belongs to the noun after it, unless it is a label itself.
            if all(
                phrase[-1] not in DETERMINERS or (role != "predicate" and terms[role].names)
                for role, phrase in zip(roles, phrases, strict=True)
            ):
                yield Question(form, **terms)


def _is_plausible(question: Question) -> bool:
    """Where terms meet can only be told from one that is known, and a term holds no second question."""
    unknown = [term for term in question.terms if not term.names]
    if question.predicate and len(unknown) == len(question.terms):
        return False
    return not any(re.search(rf"\b(?:{_BE}|doing|you)\b", term.words) for term in unknown)


def _doubt(question: Question) -> tuple[int, int]:
    unknown = [term for term in question.terms if not term.names]
    return len(unknown), sum(len(term.words.split()) for term in unknown)
