"""The words that link two things: prepositions, directions and verbs."""

import re
from collections.abc import Container, Iterator
from typing import NamedTuple, TypeAlias

from sgg_keras.language.parsing import words as w
from sgg_keras.language.parsing.known import Known, base_form

Words: TypeAlias = tuple[str, ...]

_SPOT = "corner|edge|end|part|portion|half"
_PLACE_WORD = (
    f"(?:{'|'.join(sorted(w.PLACES))}|{_SPOT}|sides?|(?<=t )hand|opposite|either|both|other|far|very)"
)
_PLACE = (
    r"(?:(?:to|on|at|in|onto|towards?|near) )?(?:(?:the|my|your|our|its) )?"
    rf"{_PLACE_WORD} (?:(?:and )?(?:(?:to|on) )?(?:the )?{_PLACE_WORD} )*"
)


class Link(NamedTuple):
    predicate: str
    length: int
    inverse: bool = False


def prefixes(words: Words, table: Container[str]) -> Iterator[tuple[str, int]]:
    """The entries of `table` that `words` begin with, and their lengths, longest first."""
    for length in range(min(3, len(words)), 0, -1):
        if (entry := " ".join(words[:length])) in table:
            yield entry, length


def places(words: Words) -> Iterator[Words]:
    """The beginnings of `words` such as "on the top left side", longest first."""
    if match := re.match(_PLACE, " ".join(words) + " "):
        for length in range(match[0].count(" "), 0, -1):
            if re.fullmatch(_PLACE_WORD, words[length - 1]):
                yield words[:length]


def sides(place: Words) -> list[str]:
    """The sides that a place names, left and right first."""
    found = {w.PLACES[word] for word in place if word in w.PLACES}
    return sorted(found, key=lambda side: (side not in ("left", "right"), side))


def is_participle(word: str) -> bool:
    if word in w.NEVER_VERBS or "_" in word:
        return False
    return word in w.IRREGULAR_VERBS or bool(re.fullmatch(r".*[aeiouy].*(ing|(?<=...)(?<!e)ed)", word))


def is_verb(word: str) -> bool:
    return is_participle(word) or word.removesuffix("s") in w.ONLY_VERBS


def _direction(place: Words) -> str:
    """What "`place` of" means. The corner or the middle of a thing is on it."""
    found = sides(place)
    if "opposite" in place or "other" in place:
        return "opposite"
    if "middle" in found or re.search(f"{_SPOT}|most", " ".join(place)):
        return "on"
    if not found or found[:2] == ["left", "right"]:
        return "next to"
    if found[0] in ("left", "right"):
        return f"{'above ' if 'top' in found else 'below ' if 'bottom' in found else ''}{found[0]} of"
    if "above" in place or (place[0] == "on" and place[-1] in ("back", "front")):
        return "above" if "above" in place else "on"
    return {"top": "on", "bottom": "under", "near": "in front of", "far": "behind"}[found[0]]


def _prepositions(words: Words) -> Iterator[Link]:
    if words[:1] == ("right",) and words[1:2] != ("to",) and any(prefixes(words[1:], w.PREPOSITIONS)):
        yield from (Link(link.predicate, link.length + 1) for link in _prepositions(words[1:]))
    for place in places(words):
        after = words[len(place) : len(place) + 1]
        if after in (("of",), ("to",), ("from",)):
            yield Link(_direction(place), len(place) + 1)
        elif after == ("the",):
            yield Link(_direction(place), len(place))
    for entry, length in prefixes(words, w.PREPOSITIONS):
        if words[length : length + 1] in (("of",), ("to",)):
            yield Link(w.PREPOSITIONS[entry], length + 1)
        yield Link(w.PREPOSITIONS[entry], length)


def _verbs(words: Words, bare: bool) -> Iterator[Link]:
    word, rest = words[0], words[1:]
    if word in w.PLACED:
        yield from (Link(link.predicate, link.length + 1) for link in _prepositions(rest))
        if rest[:1] in (("to",), ("from",)):
            yield Link("on", 2)
        return
    unlisted = word not in w.SMALL_WORDS and "_" not in word
    inflected = (unlisted and is_verb(word)) or word in ("has", "have")
    takes_object = rest[:1] and rest[0] in ("the", "a", "an", "my", "his", "her", "than")
    if not inflected and not (unlisted and (bare or takes_object) and word.removesuffix("s") not in w.BLANKS):
        return
    verb = base_form(word)
    if rest[:1] in (("by",), ("with",)) and not word.endswith("ing") and is_participle(word):
        yield Link("around" if verb == "surround" else verb, 2, inverse=True)
    for link in _prepositions(rest):
        particle = " ".join(rest[: link.length])
        if verb in w.POSTURES and particle not in ("on", "in", "at", "against"):
            yield Link(link.predicate, link.length + 1)
        else:
            yield Link(f"{verb} {particle if link.length == 1 else link.predicate}", link.length + 1)
    yield from (Link(f"{verb} {entry}", length + 1) for entry, length in prefixes(rest, w.PARTICLES))
    yield Link("around" if verb == "surround" else verb, 1)


def links(words: Words, known: Known, bare: bool = False) -> list[Link]:
    """The links that `words` may begin with, best first. `bare` allows a verb without an ending."""
    if not words:
        return []
    found = [Link(name, length) for name, length in known.predicates(words)]
    # Data sets have unfinished names, such as "park next".
    found += [Link(name, end + 1) for name, end, _ in found if words[end : end + 1] in (("to",), ("of",))]
    found += _prepositions(words)
    if is_participle(words[0]) or not known.is_label(words[:1]):
        found += _verbs(words, bare)
    found += [Link(entry, length) for entry, length in prefixes(words, w.PARTICLES) if entry != "than"]
    return sorted(found, key=lambda link: -link.length)
