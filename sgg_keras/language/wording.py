"""Labels and predicates as English."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cache, lru_cache
from typing import TYPE_CHECKING

from sgg_keras.graphs.directions import DIRECTIONS

if TYPE_CHECKING:
    import inflect

PREPOSITIONS = (
    "aboard|about|above|across|after|against|along|alongside|amid|among|around|at|atop|before|behind|below|"
    "beneath|beside|besides|between|beyond|by|down|for|from|in|inside|into|near|of|off|on|onto|opposite|out|"
    "outside|over|past|through|to|toward|towards|under|underneath|up|upon|with|within|without"
)
# A predicate begins with a verb, unless it begins like this: with what can follow "is" as it stands.
_NO_VERB = re.compile(
    rf"(?:{PREPOSITIONS}|next|nearby|close|far|away|ahead|apart|left|right|top|bottom|upper|lower|front|not|"
    r"north|south|east|west|made|built|held|worn|hung|stuck|hidden|driven|ridden|eaten|written|drawn|seen|"
    r"(?!\w*eed\b)\w*[aeiouy]\w*(?:ed|ing)|\w+(?:ar|al|el|ent|er|est) to|\w+ (?:of|than|as)|\w{3,}ly)\b"
    r"|(?![a-z]{2,}(?: |$))"
)
_CONJUGATED = re.compile(r"(?:is|\w+[^su\W]s)\b")
_COMPLETED = {
    "look": "look at",
    "talk": "talk to",
    "park next": "parked next to",
    **{f"park {place}": f"parked {place}" for place in ("on", "behind")},
    "attach to": "attached to",
}
_UNCOUNTED = re.compile(
    r"\b(?:bread|broccoli|clothing|equipment|food|footwear|furniture|grass|hair|luggage|milk|rice|sand|snow|"
    r"toilet paper|paper|toothpaste|soap|shampoo|lotion|cheese|water|anybody)$"
)


@cache
def _english() -> inflect.engine:
    # Importing it takes a second, which only those who ask a question should pay.
    import inflect

    return inflect.engine()


@lru_cache(maxsize=4096)
def plural(noun: str) -> str:
    """`shelf` → `shelves`, `TV` → `TVs`. What does not end in an English word just gains an s."""
    if not (last := re.search(r"[A-Z]?[a-z]{2,}$", noun)):
        return f"{noun}s"
    # inflect takes a capital for a proper name, as in "the Kennedys".
    word = _english().plural_noun(last[0].lower())
    return noun[: last.start()] + (word.capitalize() if last[0].istitle() else word)


@lru_cache(maxsize=4096)
def singular(noun: str) -> str:
    """`geese` → `goose`. A singular stays as it is."""
    # inflect would strip the s of `bus` and `lens` too, but it knows that their plurals are no `buss`.
    if not re.fullmatch("[a-z]{3,}", noun) or (noun.endswith("s") and plural(noun) != f"{noun}s"):
        return noun
    return str(_english().singular_noun(noun) or noun)


def _is_plural(noun: str) -> bool:
    head = re.split(rf" (?:that|to the|next|{PREPOSITIONS}) ", noun.lower())[0]
    last = re.split(r"[\W_]", head)[-1]
    paired = last.endswith("s") and plural(last) == last
    return bool(re.match(r"\d+ ", noun)) or paired or singular(last) != last


def copula(noun: str) -> str:
    return "are" if _is_plural(noun) else "is"


def definite(label: str, count: int) -> str:
    """`the person` or `2 people`."""
    if count == 1 or _is_plural(label) or _UNCOUNTED.search(label):
        return f"the {label}"
    head, of, rest = label.partition(" of ")
    return f"{count} {plural(head)}{of}{rest}"


def indefinite(label: str) -> str:
    """`a uniform`, `an hourglass`, `skis`, `luggage`."""
    if not label.strip() or _is_plural(label) or _UNCOUNTED.search(label):
        return label
    return f"{_english().a(label.split()[0]).split()[0]} {label}"


def phrase(predicate: str) -> str:
    """What follows "is": `ride` and `rides` → `riding`, `above left of` → `above and to the left of`."""
    if predicate in DIRECTIONS:
        return re.sub(r"(left|right)", r"to the \1", predicate).replace(" to", " and to")
    words = _spelt(predicate)
    if _NO_VERB.match(words):
        return words
    verb, space, rest = words.partition(" ")
    if verb == "is" and rest:
        return rest
    # inflect doubles the last letter even of an unstressed syllable, as in "openning".
    verb = re.sub(r"([aeiou][^aeiou]+[aeiou])([nprt])\2ing$", r"\1\2ing", _english().present_participle(verb))
    return verb + space + rest


def _spelt(predicate: str) -> str:
    words = " ".join(predicate.replace("_", " ").split())
    words = words.lower() if words.istitle() or words.isupper() else words
    return _COMPLETED.get(words, words)


def is_action(predicate: str) -> bool:
    return not _NO_VERB.match(_spelt(predicate))


def clause(subject: str, predicate: str, target: str, plural: bool = False) -> str:
    """`the person is riding the horse`, from `the person`, `ride` and `the horse`."""
    words, plural = _spelt(predicate), plural or _is_plural(subject)
    if _NO_VERB.match(words) or not _CONJUGATED.match(words):
        return f"{subject} {'are' if plural else 'is'} {phrase(predicate)} {target}"
    verb, space, rest = words.partition(" ")
    return f"{subject} {_english().plural_verb(verb) if plural else verb}{space}{rest} {target}"


def numeral(label: str, count: int) -> str:
    """`one cup`, `2 cups`, `2 sets of blinds`, `2 pieces of furniture`."""
    if _is_plural(label) or _UNCOUNTED.search(label):
        label = f"{'set' if _is_plural(label) else 'piece'} of {label}"
    head, of, rest = label.partition(" of ")
    return f"one {label}" if count == 1 else f"{count} {plural(head)}{of}{rest}"


def listed(parts: Iterable[str], conjunction: str = "and") -> str:
    *first, last = [*parts] or [""]
    return f"{', '.join(first)} {conjunction} {last}" if first else last


def counted(labels: Iterable[str], more: bool = False) -> str:
    """`2 people, a horse and an umbrella`."""
    parts = []
    for label, count in Counter(labels).items():
        if count == 1:
            parts.append(indefinite(label))
        else:
            parts.append(label if indefinite(label) == label else definite(label, count))
    return listed([*parts, "more"] if more else parts)


def sentences(clauses: Iterable[str]) -> str:
    return " ".join(f"{text[:1].upper()}{text[1:]}." for text in dict.fromkeys(clauses))


def numbered(labels: Sequence[str]) -> list[str]:
    """The labels, with a number after each that occurs more than once."""
    totals, met, names = Counter(labels), Counter[str](), []
    for label in labels:
        met[label] += 1
        names.append(f"{label} {met[label]}" if totals[label] > 1 else label)
    return names
