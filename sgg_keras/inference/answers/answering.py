"""Each form of question, composed from look-ups and put into words."""

import difflib
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import islice
from typing import NamedTuple

from sgg_keras.graphs import geometry
from sgg_keras.graphs.directions import DIRECTIONS
from sgg_keras.inference.answers.lookup import Findings, Link, Lookup, Thing
from sgg_keras.language.answer import Answer, Match
from sgg_keras.language.grammar import Form, Question, Term
from sgg_keras.language.wording import (
    clause,
    copula,
    counted,
    definite,
    indefinite,
    phrase,
    pronoun,
    sentences,
)

MAX_SPOKEN = 5
"""The text tells of this many matches; `Answer.matches` has them all."""
# Predicates that say where something is, rather than what it does.
_PLACING = ("on", "in", "next to", "above", "below", "behind", "in front of", "at")


def answer(question: Question, lookup: Lookup, any_label: bool = False) -> Answer:
    """`any_label` is for a model without labels of its own: a thing that it is not given is not seen."""
    unknown = [
        term.words
        for term in question.terms
        if not term.names
        and not (
            any_label
            and term is not question.predicate
            and lookup.lexicon.names_another_thing(term.words.split())
        )
    ]
    if unknown:
        return _unknown(unknown, lookup)
    question = replace(
        question, subject=_narrowed(question.subject, lookup), object=_narrowed(question.object, lookup)
    )
    found = lookup.find(
        *(term.names if term else None for term in (question.subject, question.predicate, question.object))
    )
    sides = ((question.subject, found.subjects), (question.object, found.objects))
    named = [(term, things) for term, things in sides if term]
    if missing := [term.words for term, things in named if not things]:
        return Answer(f"I do not see {' or '.join(map(indefinite, dict.fromkeys(missing)))}.", "not_seen")
    return _hedged(_plain_answer(question, lookup, found), question.form, named, lookup)


def _narrowed(term: Term | None, lookup: Lookup) -> Term | None:
    """Without its wider labels, if the thing itself is seen."""
    if term and term.wider and lookup.find(own := term.names - term.wider, None, None).subjects:
        return replace(term, names=own, wider=frozenset())
    return term


def _hedged(plain: Answer, form: Form, named: list[tuple[Term, list[Thing]]], lookup: Lookup) -> Answer:
    """Says so where the things that were found may not be those that were asked about."""
    if plain.status != "answered":
        return plain
    doubts, guess = [], True
    for term, things in named:
        likeliest = [lookup.observation.label(thing.row) for thing in things]
        if term.names.isdisjoint(likeliest):
            doubts.append(
                f"it may be {indefinite(things[0].label)}, but looks more like {indefinite(likeliest[0])}"
            )
        # "What is the man holding?" only points at someone, and a no holds for every kind of person.
        if term.wider and form not in (Form.SUBJECT, Form.OBJECT) and plain.value is not False:
            seen, asked = counted(thing.label for thing in things), indefinite(term.words)
            doubts.append(f"I see {seen}, but cannot tell whether there {copula(asked)} {asked}")
            guess &= form != Form.EXISTS and (term.definite or form != Form.CHECK)
    if not doubts:
        return plain
    told = "" if form == Form.EXISTS else plain.text.removeprefix("Yes. ").removeprefix("No. ")
    hedged = replace(plain, text=f"{sentences(doubts)} {told}".strip(), status="unsure")
    return hedged if guess else replace(hedged, status="cannot_tell", value=None, score=0.0)


def _plain_answer(question: Question, lookup: Lookup, found: Findings) -> Answer:
    speaker = _Speaker(lookup, question, found)
    if question.form in (Form.SEE, Form.EXISTS):
        return speaker.what_is_there()
    if question.predicate is None:
        return speaker.where()
    links = found.links or lookup.lying(found, question.predicate.names)
    return speaker.whether(links) if question.form == Form.CHECK else speaker.which(links)


def _unknown(words: list[str], lookup: Lookup) -> Answer:
    text = f"I have no word for {' or '.join(map(repr, words))}, so I cannot tell."
    vocabulary = lookup.observation.vocabulary
    if near := difflib.get_close_matches(words[0], [*vocabulary.labels, *vocabulary.predicates], 1, 0.75):
        text += f" Did you mean {near[0]!r}?"
    return Answer(text, "unknown_word")


class _Place(NamedTuple):
    """Where a thing is: its link with another, its direction from that one, and its part of the picture."""

    thing: Thing
    link: Link | None = None
    direction: Link | None = None
    region: str | None = None


class _Speaker:
    def __init__(self, lookup: Lookup, question: Question, found: Findings) -> None:
        self.lookup, self.question, self.found = lookup, question, found
        self.boxes = lookup.observation.boxes

    def what_is_there(self) -> Answer:
        things = self.found.subjects
        if not things:
            return Answer("I see nothing that I have a word for.", "not_seen")
        listing = f"I see {counted(thing.label for thing in things)}."
        alone = [self._alone(thing) for thing in things]
        if self.question.form == Form.EXISTS:
            return Answer(f"Yes. {listing}", "answered", True, things[0].score, alone)
        links = _one_way(self.found.links)[:20]
        text = f"{listing} {sentences(islice(_said(links), 3))}".strip()
        return Answer(text, "answered", things[0].label, things[0].score, alone + self._matches(links))

    def which(self, links: list[Link]) -> Answer:
        question = self.question
        assert question.predicate is not None
        if not links:
            words = phrase(question.predicate.words)
            if question.form == Form.SUBJECT:
                who = "nobody" if question.subject else "nothing"
                return Answer(f"I see {who} {words} the {self.found.objects[0].label}.", "not_seen")
            whom = "anybody" if question.object else "anything"
            return Answer(f"I do not see the {self.found.subjects[0].label} {words} {whom}.", "not_seen")
        best = links[0].subject if question.form == Form.SUBJECT else links[0].object
        return Answer(_spoken(_said(links)), "answered", best.label, links[0].score, self._matches(links))

    def whether(self, links: list[Link]) -> Answer:
        if links:
            return Answer(
                f"Yes. {_spoken(_said(links))}", "answered", True, links[0].score, self._matches(links)
            )
        assert self.question.predicate is not None
        instead = self.where()
        if not self.lookup.rules_out(self.found, self.question.predicate.names):
            return Answer(f"I cannot tell. {instead.text}", "cannot_tell", matches=instead.matches)
        text = f"No. {instead.text}" if instead.matches else "No, I do not see that."
        score = self.found.subjects[0].score * self.found.objects[0].score
        return Answer(text, "answered", False, score, instead.matches)

    def where(self) -> Answer:
        """Places each matching object by every matching anchor or, if none is named, by the best one."""
        subjects, anchor = self.found.subjects, self.question.object
        places = self._places()
        if anchor is None:
            best = {place.thing.row: place for place in reversed(places)}
            places = [
                best.get(thing.row, _Place(thing))._replace(region=self._region(thing)) for thing in subjects
            ]
        places = [place for place in places if place.link or place.region]
        if not places:
            things = {
                thing.row: thing.label for thing in [*subjects, *(self.found.objects if anchor else ())]
            }
            doubt = "nothing to relate it to" if len(things) == 1 else "not how they relate"
            return Answer(f"I see {counted(things.values())}, but {doubt}.", "not_seen")

        several = len(subjects) > 1
        articles = {thing.row: "another" if several else "the" for thing in subjects}
        articles[places[0].thing.row] = "one" if several else "the"
        text = _spoken(self._told(place, articles[place.thing.row]) for place in places)
        if several:
            text = f"I see {counted(thing.label for thing in subjects)}. {text}"
        matches = [self._match(place.link) if place.link else self._alone(place.thing) for place in places]
        matches += [
            self._match(place.direction)
            for place in places
            if place.direction and place.direction != place.link
        ]
        first = places[0]
        own = (
            first.link
            if first.link and first.link.subject.row == first.thing.row
            else first.direction or first.link
        )
        return Answer(text, "answered", own.predicate if own else first.region, matches[0].score, matches)

    def _places(self) -> list[_Place]:
        """A place for each subject and anchor: those the model relates first, then the nearest."""
        question, found = self.question, self.found
        subject, anchor = (term.names if term else None for term in (question.subject, question.object))
        forward = (self.lookup.find(subject, None, anchor) if question.predicate else found).links
        backward = self.lookup.find(anchor, None, subject).links
        measured = self.lookup.measure(found.subjects, found.objects, nested=True)
        directions = {link.rows: link for link in measured}

        placing = {name for words in _PLACING for name in self.lookup.lexicon.predicates(words.split())}
        placing.update(DIRECTIONS)
        related = [(link.subject, link.object, link) for link in forward]
        related.sort(key=lambda entry: entry[2].predicate not in placing)
        related += [(link.object, link.subject, link) for link in backward]
        related += [(link.subject, link.object, link) for link in measured]
        places: dict[tuple[int, int], _Place] = {}
        for thing, other, link in related:
            if (pair := (thing.row, other.row)) not in places:
                places[pair] = _Place(
                    thing,
                    link,
                    link if link.predicate in DIRECTIONS and link.subject == thing else directions.get(pair),
                )
        return list(places.values())

    def _told(self, place: _Place, article: str) -> str:
        thing, link, direction, region = place
        name = f"{article} {thing.label}"
        details = []
        if direction and direction != link:
            assert self.boxes is not None
            within = geometry.inside(self.boxes[thing.row], self.boxes[direction.object.row])
            if link and link.subject == thing:
                anchor = "its middle" if within else pronoun(direction.object.label)
            else:
                anchor = f"{'the middle of the' if within else 'the'} {direction.object.label}"
            details.append(f"{phrase(direction.predicate)} {anchor}")
        if region:
            details.append(f"{'in' if region == 'middle' else 'at'} the {region} of the picture")
        if link is None:
            return f"{name} {copula(name)} {details[0]}"
        if link.subject == thing:
            return ", ".join([clause(name, link.predicate, _anchor(link)), *details])
        told = clause(f"the {link.subject.label}", link.predicate, name)
        return f"{told}, which {copula(name)} {', '.join(details)}" if details else told

    def _region(self, thing: Thing) -> str | None:
        size = self.lookup.observation.size
        return None if self.boxes is None or size is None else geometry.region(self.boxes[thing.row], *size)

    def _box(self, thing: Thing) -> list[float] | None:
        return None if self.boxes is None else self.boxes[thing.row].tolist()

    def _alone(self, thing: Thing) -> Match:
        return Match(thing.label, None, None, thing.score, self._box(thing))

    def _match(self, link: Link) -> Match:
        subject, predicate, target, score = link
        return Match(subject.label, predicate, target.label, score, self._box(subject), self._box(target))

    def _matches(self, links: list[Link]) -> list[Match]:
        return [self._match(link) for link in links]


def _said(links: list[Link]) -> Iterator[str]:
    """A clause for the links that read alike: `2 people are sitting on the bench`."""
    alike: dict[tuple[str, str, str], list[Link]] = {}
    for link in links:
        alike.setdefault((link.subject.label, link.predicate, link.object.label), []).append(link)
    for (subject, predicate, _), group in alike.items():
        subjects, targets = {link.subject.row for link in group}, {link.object.row for link in group}
        yield clause(definite(subject, len(subjects)), predicate, _anchor(group[0], len(targets)))


def _anchor(link: Link, count: int = 1) -> str:
    label = link.object.label
    return f"another {label}" if count == 1 and label == link.subject.label else definite(label, count)


def _spoken(clauses: Iterable[str]) -> str:
    distinct = list(dict.fromkeys(clauses))
    more = len(distinct) - MAX_SPOKEN
    return sentences(distinct[:MAX_SPOKEN]) + f" I leave out {more} more." * (more > 0)


def _one_way(links: list[Link]) -> list[Link]:
    """The best link between each two objects, in whichever order."""
    best: dict[frozenset[int], Link] = {}
    for link in links:
        best.setdefault(frozenset(link.rows), link)
    return list(best.values())
