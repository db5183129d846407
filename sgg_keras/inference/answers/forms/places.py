"""Where a thing is: by what is around it, by another thing, or in the asker's view."""

from typing import NamedTuple

import numpy as np

from sgg_keras.graphs import geometry
from sgg_keras.graphs.boxes import area
from sgg_keras.graphs.directions import DIRECTIONS
from sgg_keras.inference.answers.links import Link, Thing
from sgg_keras.inference.answers.lookup import Lookup
from sgg_keras.inference.answers.speaking import anchor, listing
from sgg_keras.language.answer import Answer
from sgg_keras.language.describing import SIDES
from sgg_keras.language.lexicon import meaning
from sgg_keras.language.program import Form, Question
from sgg_keras.language.things import kind_of
from sgg_keras.language.wording import clause, copula, indefinite, phrase, sentences

_RESTING = frozenset(map(meaning, ("on", "in")))
_BESIDE = frozenset(map(meaning, ("next to", "behind", "in front of", *DIRECTIONS)))
# By whether the word is a plural, such as blinds.
_ONE_BY_ONE = {False: ["one", "another"], True: ["one set", "another"]}
_BEARING = frozenset(map(meaning, ("hold", "carry", "wear")))
_COVERS = {"bed sheet": "bed", "comforter": "bed", "tablecloth": "table"}


class Place(NamedTuple):
    """What a thing is on, in or borne by, and then what it is beside. It has neither if it is alone."""

    thing: Thing
    links: list[Link]


def where(question: Question, lookup: Lookup) -> Answer:
    assert question.phrase
    things = lookup.one(question.phrase).things
    things = things[:1] + lookup.nouns.worth_telling(things[1:])
    return _told(places_of(things[:20], lookup), things, lookup)


def places_of(things: list[Thing], lookup: Lookup) -> list[Place]:
    others = [thing for thing in lookup.nouns.seen() if not lookup.observation.is_open or _is_landmark(thing)]
    return [_place(thing, others, lookup) for thing in things]


def relation(question: Question, lookup: Lookup) -> Answer:
    assert question.phrase and question.other
    return related(lookup.one(question.phrase).things, lookup.one(question.other).things, lookup)


def related(things: list[Thing], others: list[Thing], lookup: Lookup) -> Answer:
    """How the best two of them lie. A direction says more than `next to`."""
    forward, measured = lookup.links.between(things, others), lookup.links.directions(things, others)
    telling = [link for link in forward if meaning(link.predicate) != meaning("next to")]
    backward = [
        link for link in lookup.links.between(others, things) if meaning(link.predicate) not in _BESIDE
    ]
    if not (
        links := telling or backward or measured or forward or lookup.links.directions(things, others, True)
    ):
        both = {thing.row: thing for thing in (*others, *things)}
        doubt = "nothing to relate it to" if len(both) == 1 else "not how they relate"
        return Answer(f"I see {listing(reversed(both.values()))}, but {doubt}.", "not_seen")
    best = links[0]
    text = sentences([clause(f"the {best.subject.word}", best.predicate, anchor(best))])
    return Answer(text, "answered", best.predicate, best.score, lookup.matches(links))


def side(question: Question, lookup: Lookup) -> Answer:
    assert question.phrase
    things = lookup.one(question.phrase).things
    own = side_of(things[0], lookup, margin=0.05)
    name = f"the {things[0].word}"
    text = f"{name} {copula(name)} {SIDES[own]}"
    if other := next((s for thing in things[1:] if (s := side_of(thing, lookup, 0.05)) != own), None):
        text = f"one {things[0].word} is {SIDES[own]}, and another is {SIDES[other]}"
    return Answer(sentences([text]), "answered", own, things[0].score, lookup.matches(things))


def side_of(thing: Thing, lookup: Lookup, margin: float = 1 / 6) -> str:
    offset = geometry.centres(lookup.shares()[thing.row])[0] - 0.5
    return "middle" if abs(offset) < margin else "left" if offset < 0 else "right"


def _is_landmark(thing: Thing) -> bool:
    return kind_of(thing.label) not in ("part", "clothing") and thing.label not in ("sky", "ceiling")


def _place(thing: Thing, others: list[Thing], lookup: Lookup) -> Place:
    links = lookup.links
    own = sorted(links.between([thing], others), key=lambda link: -link.score * _weight(link, lookup))
    borne = [link for link in links.between(others, [thing]) if meaning(link.predicate) in _BEARING]
    resting = [_uncovered(link, others, lookup) for link in own if meaning(link.predicate) in _RESTING]
    first = sorted([*borne[:1], *resting[:1]], key=lambda link: -link.score)[:1]
    used = {row for link in first for row in link.rows}
    rest = [other for other in others if other.row not in used and kind_of(other.label) != "surface"]
    rest = lookup.nouns.worth_telling(rest)
    # A landmark under a wrong name is worse than none.
    rest = [other for other in rest if not lookup.observation.other_name(other.row)]
    beside = [link for link in own if meaning(link.predicate) in _BESIDE and link.object in rest]
    if lookup.observation.is_open:
        rest = _helpful(thing, rest, lookup)
        beside = [link for link in beside if link.object in rest]
        beside = beside or ([] if first else links.directions([thing], rest))
    elif not first:
        unlike = [other for other in rest if other.label != thing.label] or rest
        beside = beside or [*own, *links.between(others, [thing])] or links.directions([thing], unlike)
    return Place(thing, first + beside[:1])


def _helpful(thing: Thing, others: list[Thing], lookup: Lookup) -> list[Thing]:
    """Those that could help to find it: near, of another kind, and not much smaller."""
    boxes = lookup.shares() * 1000
    own = boxes[thing.row]
    larger = [o for o in others if o.label != thing.label and area(boxes[o.row]) > area(own) / 2]
    return [other for other in larger if geometry.gap(own, boxes[other.row]) < 0.3]


def _uncovered(link: Link, others: list[Thing], lookup: Lookup) -> Link:
    """In a photo, what lies on the sheet is on the bed."""
    covered = _COVERS.get(link.object.label) if lookup.observation.is_open else None
    for other in others:
        if other.label == covered and geometry.nested(
            *lookup.shares()[[[link.object.row], [other.row]]] * 1000
        ):
            return link._replace(object=other)
    return link


def _weight(link: Link, lookup: Lookup) -> float:
    """In a photo, a large thing is the easier one to find."""
    if not lookup.observation.is_open:
        return 1.0
    box = lookup.shares()[link.object.row]
    return float(np.prod(box[2:] - box[:2])) ** 0.2


def _told(places: list[Place], things: list[Thing], lookup: Lookup) -> Answer:
    observation, (thing, links) = lookup.observation, places[0]
    is_located = observation.boxes is not None and observation.is_sized
    if not links and not is_located:
        return Answer(f"I see {listing(things)}, but nothing to relate it to.", "not_seen")
    if len(things) == 1:
        text = sentences([_clause(places[0], f"the {thing.word}", lookup, brief=False)])
    else:
        alike = len({each.word for each in things}) == 1
        names = (
            _ONE_BY_ONE[indefinite(thing.word) == thing.word]
            if alike
            else [f"the {place.thing.word}" for place in places]
        )
        told = [place for place in places if place.links or is_located][:2]
        clauses = [_clause(place, name, lookup, brief=True) for place, name in zip(told, names, strict=False)]
        same = clauses[1:] and clauses[0].removeprefix(names[0]) == clauses[1].removeprefix(names[1])
        text = sentences([f"I see {listing(things)}", clauses[0] if same else ", and ".join(clauses)])
    matches = lookup.matches([each for place in places for each in place.links or (place.thing,)])
    return Answer(
        text, "answered", links[0].predicate if links else _region(thing, lookup), matches[0].score, matches
    )


def _clause(place: Place, name: str, lookup: Lookup, brief: bool) -> str:
    thing, links = place
    if not links:
        region = _region(thing, lookup)
        return f"{name} {copula(name)} {'in' if region == 'middle' else 'at'} the {region} of the picture"
    first = links[0]
    if first.subject.row == thing.row:
        parts = [
            clause(name, first.predicate, anchor(first._replace(object=lookup.nouns.hedged(first.object))))
        ]
    else:
        parts = [clause(f"the {first.subject.word}", first.predicate, name)]
    if links[1:] and not brief:
        parts.append(f"{phrase(links[1].predicate)} {anchor(links[1])}")
    # A second "left" or "right" would only confuse.
    if lookup.observation.is_open and not any(side in " ".join(parts) for side in ("left", "right")):
        parts += [f"on your {own}" for own in [side_of(thing, lookup)] if own != "middle"]
    return ", ".join(parts)


def _region(thing: Thing, lookup: Lookup) -> str:
    boxes, scene = lookup.observation.boxes, lookup.observation.scene
    assert boxes is not None and scene.width and scene.height
    return geometry.region(boxes[thing.row], scene.width, scene.height)


ANSWERS = {Form.WHERE: where, Form.RELATION: relation, Form.SIDE: side}
