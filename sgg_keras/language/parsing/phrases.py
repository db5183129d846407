"""Noun phrases: a noun with its adjectives, and then the modifiers that follow it.

Each rule yields its readings, best first, and the first with which all the remaining words can be read wins.
"""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import takewhile
from typing import Any, NamedTuple

from sgg_keras.language.parsing import words as w
from sgg_keras.language.parsing.known import Known, base_form, is_plural
from sgg_keras.language.parsing.links import (
    Link,
    Words,
    is_participle,
    is_verb,
    links,
    places,
    prefixes,
    sides,
)
from sgg_keras.language.program import Phrase, Relation

ANYTHING = Phrase()
_NONE = Known()
MAX_NOUN_WORDS = 4
_BE = ("is", "are", "was", "were", "am")
_IDLE = (
    "(?:(?:that|which|who) )?(?:(?:can|do) (?:you|i) see|(?:you|i) (?:can )?see|can be|"
    "(?:has|have) been|being|"
    "there|here|called|still|again|around$|away$|anywhere|somewhere|together|"
    "in (?:sight|view)|do i have|"
    "(?:did |have )?(?:i|we) (?:have |had )?(?:left|leave|lost|put|dropped|placed|bought|got|need|use)|"
    f"{'|'.join((*_BE, *sorted(w.PLACED)))})(?= |$)|(?:that|which|who)(?= )"
)
_BEFORE_ASKER = (
    "((i am|am i) (holding( up)?|wearing|touching|pointing (at|to))|in my (hands?|way|path)|"
    "(straight )?ahead$|nearby$|close by$)(?= |$)"
)
_UNCHECKED_ENDING = (
    r"(used )?for \w+ing( \w+){0,2}|made (up |out )?of \w+( and \w+)?|from (the )?(left|right|top|bottom)"
)
_NEAR_ASKER: dict[str, dict[str, Any]] = {
    **{name: {"side": "near"} for name in ("in front of", "next to")},
    "left of": {"side": "left"},
    "right of": {"side": "right"},
    "above": {"side": "top"},
    "under": {"side": "bottom"},
    "opposite": {"side": "middle"},
    "closest to": {"extreme": "nearest"},
    "farthest from": {"extreme": "farthest"},
    "around": {},
}


class Modifier(NamedTuple):
    adds: Phrase
    of_head: bool = False  # It describes the first noun, and not the nearest.


Modifiers = tuple[Modifier, ...]


def merged(phrase: Phrase, *additions: Phrase) -> Phrase:
    """`phrase` with more said of it. A second colour or side cannot be checked."""
    for more in additions:
        changes: dict[str, Any] = {"unchecked": phrase.unchecked + more.unchecked}
        for field in w.ADJECTIVES:
            old, new = getattr(phrase, field), getattr(more, field)
            changes[field] = old or new
            if old and new and old != new:
                changes["unchecked"] += (new,)
        phrase = replace(phrase, relations=phrase.relations + more.relations, **changes)
    return phrase


def described(phrase: Phrase, modifiers: Iterable[Modifier]) -> Phrase:
    return merged(phrase, *(modifier.adds for modifier in modifiers))


def _text(words: Words) -> str:
    return " ".join(words).replace("_", " ")


def _related(link: Link, words: Words, *anchors: Phrase) -> Phrase:
    return Phrase(relations=(Relation(link.predicate, _text(words[: link.length]), anchors, link.inverse),))


def _to_head(modifiers: Modifiers) -> Modifiers:
    return (Modifier(modifiers[0].adds, True), *modifiers[1:]) if modifiers else ()


def _adjective(words: Words) -> tuple[Phrase, Words] | None:
    if words[:1] and words[0] in w.SHADES and words[1:2] and words[1] in w.COLOURS:
        words = words[1:]
    found: list[tuple[int, dict[str, Any]]] = [
        (length, {field: table[entry]})
        for field, table in w.ADJECTIVES.items()
        for entry, length in prefixes(words, table)
    ]
    found += [(length, {"unchecked": (entry,)}) for entry, length in prefixes(words, w.UNCHECKED)]
    if (
        not found
        and words[1:2] in (("colour",), ("coloured",), ("shaped",))
        and words[0] not in w.SMALL_WORDS
    ):
        found = [(2, {"unchecked": (_text(words[:2]),)})]
    if not found:
        return None
    length, fields = max(found, key=lambda reading: reading[0])
    suffixes = ("colour", "coloured", "in colour", "shape", "shaped", "in shape")
    return Phrase(**fields), words[length + next(prefixes(words[length:], suffixes), ("", 0))[1] :]


def _side(place: Words) -> Phrase:
    found: list[Any] = sides(place)
    extreme: Any = found and w.ADJECTIVES["extreme"].get(f"{found[0]}most")
    if extreme and re.search(r"most|\bfar\b", _text(place)):
        return Phrase(extreme=extreme)
    if not found or found[:2] == ["left", "right"]:
        return Phrase(unchecked=(_text(place),))
    return Phrase(side=found[0], unchecked=tuple(found[1:]))


def _views(words: Words) -> Iterator[tuple[Modifier, Words]]:
    """What looks like a relation, but has no second thing: "on the left", "in my hand", "for cutting"."""
    words = words[words[0] in w.PLACED :]
    text, place = " ".join(words), next(places(words), ())
    rest = words[len(place) :]
    has_anchor = rest and (rest[0] not in w.SMALL_WORDS or rest[0] in ("of", "to", "from", "the"))
    if len(place) > 1 and place[0] in ("to", "on", "at", "in", "near", "towards") and not has_anchor:
        yield Modifier(_side(place)), rest
    elif near := re.match(_BEFORE_ASKER, text):
        yield Modifier(Phrase(side="near")), words[near[0].count(" ") + 1 :]
    elif re.fullmatch(_UNCHECKED_ENDING, text):
        yield Modifier(Phrase(unchecked=(_text(words),))), ()


def _attributes(words: Words) -> Iterator[tuple[Modifier, Words]]:
    """A side, an adjective, or a verb that needs no second thing."""
    place = next(places(words), ())
    rest = words[len(place) :]
    if place and rest[:1] != ("of",) and place[0] not in ("the", "above", "below"):
        yield Modifier(_side(place)), rest
    adjective = _adjective(words[1:] if words[0] in ("in", "the") else words)
    if adjective and adjective[1][:1] != ("of",) and (words[0] != "the" or adjective[0].extreme):
        yield Modifier(adjective[0], words[0] != "in"), adjective[1]
    if words[0] not in w.SMALL_WORDS and is_participle(words[0]) and words[1:] in ((), ("down",), ("up",)):
        yield Modifier(Phrase(unchecked=(_text(words),))), ()


class Reader:
    """Reads the phrases of one question, and remembers them, so that going back costs little."""

    def __init__(self, known: Known) -> None:
        self._known = known
        self._read: dict[tuple[Words, bool], Modifiers | None] = {}

    def phrase(self, words: Words) -> Phrase | None:
        """All of `words` as one noun phrase."""
        for (first, *others), rest in self._lists(words):
            if (modifiers := self.modifiers(rest)) is None:
                continue
            if not others:
                return described(first, modifiers)
            if joined := self._joined(first, *others):
                return described(replace(joined, every=True), modifiers)
        return None

    def modifiers(self, words: Words, bare: bool = False) -> Modifiers | None:
        """All of `words` as what follows a noun. With `bare`, they begin with a verb, as after "does"."""
        if (words, bare) not in self._read:
            readings = self._relations(words, bare) if bare else self._modifiers(words)
            self._read[words, bare] = next(readings, None) if words else ()
        return self._read[words, bare]

    def nouns(self, words: Words) -> Iterator[tuple[Phrase, Words]]:
        """A noun with all that comes before it, and the words that are left."""
        start = len(list(takewhile(w.DETERMINERS.__contains__, words)))
        yield from self._adjectives(ANYTHING, words[start:], words[:start])
        for at in reversed(range(start)):
            if self._known.is_label(words[at : at + 1]):
                yield self._named(words[at : at + 1]), words[at + 1 :]
        if words and words[0] in w.POINTERS:
            yield Phrase(pointed=True, plural=is_plural(words[0])), words[1:]
        elif words[:1] == ("her",):
            yield Phrase(("person",)), words[1:]

    def _adjectives(self, said: Phrase, words: Words, determiners: Words) -> Iterator[tuple[Phrase, Words]]:
        if not words:
            return
        word, adjective = words[0], _adjective(words)
        if word in w.NUMBERS or word.isdecimal() or word in ("few", "several"):
            adjective = ANYTHING if determiners else Phrase(unchecked=(word,)), words[1:]
        elif (word in w.PLACED or word == "coloured") and determiners[-1:] not in ((), ("that",)):
            adjective = Phrase(unchecked=(word,)), words[1:]
        elif word.endswith("'s") and (owner := next(self.nouns((word[:-2],)), None)):
            # The man in the picture can be seen, but "my wife" and "Ann" cannot be told.
            has = _related(Link("have", 1, inverse=True), ("of",), merged(owner[0], said))
            visible = determiners[-1:] in (("the",), ("this",), ("that",))
            said, adjective = (
                ANYTHING,
                (has if visible else merged(said, Phrase(unchecked=(word,))), words[1:]),
            )
        if adjective and self._is_subject(words, 1):
            yield merged(self._named(words[:1]), said), words[1:]
        if adjective:
            adds, rest = adjective
            joined = rest[:1] == ("and",) and _adjective(rest[1:])
            yield from self._adjectives(merged(said, adds), rest[1:] if joined else rest, determiners)
        for length in self._noun_lengths(words, alone=bool(adjective)):
            for phrase, rest in self._wholes(words[:length], words[length:]):
                yield phrase if phrase.part else merged(phrase, said), rest

    def _noun_lengths(self, words: Words, alone: bool) -> list[int]:
        """How many of `words` may make up the noun, best first."""
        first = words[0]
        verb = is_participle(first) and first not in w.NOT_VERBS and any(self._known.predicates(words))
        if alone or verb or first in w.SMALL_WORDS or first in w.PLACES or first in w.IRREGULAR_VERBS:
            return [1] if first in w.ALSO_NOUNS or self._known.is_label((first,)) else []
        length = 1
        while length < min(len(words), MAX_NOUN_WORDS) and self._continues(words[length - 1], words[length:]):
            length += 1
        return sorted(range(length, 0, -1), key=lambda end: not self._is_subject(words, end))

    def _is_subject(self, words: Words, end: int) -> bool:
        """Whether one of the model's labels ends here, and one of its predicates begins."""
        return self._known.is_label(_text(words[:end]).split()) and any(self._known.predicates(words[end:]))

    def _continues(self, last: str, words: Words) -> bool:
        word = words[0]
        if last in w.SOMEBODY or last.removesuffix("s") in w.BLANKS:
            return False
        if is_verb(word):
            return word in w.NOT_VERBS and last not in w.PEOPLE and last.removesuffix("s") not in w.PEOPLE
        if word in ("can", "cream"):
            return words[1:2] not in (("you",), ("i",), ("be",))
        return not (word in w.SMALL_WORDS or word in w.PLACES or word.endswith("'s") or _adjective(words))

    def _named(self, words: Words) -> Phrase:
        noun = _text(words)
        if noun in self._known.labels:
            return Phrase((self._known.labels[noun],), plural=is_plural(noun))
        if noun in w.SOMEBODY:
            return Phrase(("person",), plural=is_plural(noun))
        if words[-1].removesuffix("s") in w.BLANKS:
            return Phrase(plural=is_plural(noun), unchecked=(_text(words[:-1]),) if words[1:] else ())
        return Phrase((noun,), plural=is_plural(noun))

    def _wholes(self, noun: Words, rest: Words) -> Iterator[tuple[Phrase, Words]]:
        """The noun, or what it is a part or an amount of."""
        last = noun[-1].removesuffix("s")
        if rest[:1] == ("of",):
            for whole, after in self.nouns(rest[1:]):
                if last in w.AMOUNTS:
                    yield whole, after
                elif last in w.PARTS:
                    yield replace(whole, part=_text(noun)), after
                elif rest[1] not in w.DETERMINERS and whole == self._named(rest[1 : len(rest) - len(after)]):
                    yield self._named(noun + rest[: len(rest) - len(after)]), after
        if rest[:1] == ("top",) and rest[1:2] != ("of",):
            yield replace(self._named(noun), part="top"), rest[1:]
        yield self._named(noun), rest

    @staticmethod
    def _joined(first: Phrase, *others: Phrase) -> Phrase | None:
        """One phrase for several nouns, unless the later ones are described differently."""
        plain = (ANYTHING, replace(first, nouns=(), plural=False))
        if first.nouns and all(o.nouns and replace(o, nouns=(), plural=False) in plain for o in others):
            return replace(first, nouns=tuple(noun for phrase in (first, *others) for noun in phrase.nouns))
        return None

    def _lists(self, words: Words) -> Iterator[tuple[tuple[Phrase, ...], Words]]:
        """Nouns joined by "and". Those joined by "or" are one phrase."""
        seen = set()  # One reading for each ending is enough, and keeps a long list from taking for ever.
        for first, rest in self.nouns(words):
            if len(rest) in seen:
                continue
            seen.add(len(rest))
            if rest[:1] in (("and",), ("or",)):
                for (second, *others), after in self._lists(rest[1:]):
                    if rest[0] == "and":
                        yield (first, second, *others), after
                    elif either := self._joined(first, second):
                        yield (either, *others), after
            yield (first,), rest

    def _modifiers(self, words: Words) -> Iterator[Modifiers]:
        if words[0] == "and" and (later := self.modifiers(words[1:])):
            yield _to_head(later)
        objects = (words[length:] for _, length in self._known.predicates(words))
        if not any(self._known.is_label(rest[rest[:1] == ("the",) :]) for rest in objects):
            yield from self._followed(_views(words))
        yield from self._relations(words)
        yield from self._followed(_attributes(words))
        idle = re.match(_IDLE, " ".join(words))
        if idle and (later := self.modifiers(words[idle[0].count(" ") + 1 :])) is not None:
            yield _to_head(later) if words[0] in _BE else later
        if words[0] in ("that", "which", "who") and words[1:] and (later := self.modifiers(words[1:], True)):
            yield later
        yield from self._clauses(words)

    def _followed(self, readings: Iterator[tuple[Modifier, Words]]) -> Iterator[Modifiers]:
        for modifier, rest in readings:
            if (later := self.modifiers(rest)) is not None:
                yield modifier, *later

    def _relations(self, words: Words, bare: bool = False) -> Iterator[Modifiers]:
        for link in links(words, self._known, bare):
            after = words[link.length :]
            if after[:1] and after[0] in w.ASKER:
                plain = next((each for each in links(words, _NONE) if each.length == link.length), link)
                if plain.predicate in _NEAR_ASKER and (later := self.modifiers(after[1:])) is not None:
                    yield (Modifier(Phrase(**_NEAR_ASKER[plain.predicate])), *later)
            for anchors, rest in self._lists(after):
                if words[0] in ("with", "has", "have"):  # "With a vase on it".
                    for back in links(rest, self._known):
                        if rest[back.length :][:1] in (("it",), ("them",)) and len(anchors) == 1:
                            adds = _related(back._replace(inverse=True), rest, *anchors)
                            if (later := self.modifiers(rest[back.length + 1 :])) is not None:
                                yield (Modifier(adds), *_to_head(later))
                if (later := self.modifiers(rest)) is not None:
                    yield self._attached(link, words, anchors, later)

    @staticmethod
    def _attached(link: Link, words: Words, anchors: tuple[Phrase, ...], later: Modifiers) -> Modifiers:
        """The relation, whose last anchor takes those of the later modifiers that are about it."""
        *others, last = anchors
        if {"middle", "centre"} & set(words[: link.length]) and (others or last.plural):
            link = link._replace(predicate="between")
        backdrop = any(noun.split()[-1].removesuffix("s") in w.BACKDROPS for noun in last.nouns)
        closed = backdrop or last.pointed or link.predicate in ("between", "wear", "hold", "contain")
        own = () if closed else tuple(takewhile(lambda modifier: not modifier.of_head, later))
        anchors = (*others, described(last, own))
        if link.predicate == "between":
            adds = _related(link, words, *anchors)
        else:
            adds = merged(*(_related(link, words, anchor) for anchor in anchors))
        if link.predicate == "on" and {"leftmost", "rightmost"} & set(words[: link.length]):
            adds = merged(adds, _side(words[: link.length]))
        return Modifier(adds), *_to_head(later[len(own) :])

    def _clauses(self, words: Words) -> Iterator[Modifiers]:
        """Clauses that lack their object: "the man is holding", "does it stand on", "on which the cup is"."""
        for link in links(words, self._known):
            if words[link.length :][:1] == ("which",) and (subject := self.phrase(words[link.length + 1 :])):
                idle = tuple(word for word in subject.unchecked if base_form(word) not in w.POSTURES)
                yield (
                    Modifier(_related(link._replace(inverse=True), words, replace(subject, unchecked=idle))),
                )
        bare = words[0] in ("do", "does", "did")
        words, unchecked = words[bare:], ANYTHING
        if body := re.search(r" (?:in|on|with) (?:his|her|their)( \w+){1,2}$", _text(words)):
            words, unchecked = words[: -body[0].count(" ")], Phrase(unchecked=(body[0].strip(),))
        for cut in range(1, len(words)):
            if words[cut:] in (("of",), ("to",)) and not any(self._known.predicates(words[cut:])):
                continue
            verb = bare and (cut == len(words) - 1 or base_form(words[cut]) in w.VERBS)
            for link in links(words[cut:], self._known, verb):
                if cut + link.length == len(words) and (subject := self.phrase(words[:cut])):
                    adds = _related(link._replace(inverse=not link.inverse), words[cut:], subject)
                    yield (Modifier(merged(adds, unchecked), bare),)
