"""Answers to where and when, and to what has moved."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import islice

from sgg_keras.graphs import geometry
from sgg_keras.inference.answers.forms.places import side_of
from sgg_keras.inference.answers.links import Link
from sgg_keras.inference.answers.speaking import anchor, listing
from sgg_keras.language.answer import Answer
from sgg_keras.language.describing import SIDES, description
from sgg_keras.language.lexicon import meaning
from sgg_keras.language.program import Form, Phrase, Question
from sgg_keras.language.things import kind_of
from sgg_keras.language.wording import copula, indefinite, phrase, sentences
from sgg_keras.memory.recall.history import History, Sighting
from sgg_keras.memory.recall.times import spoken
from sgg_keras.memory.records import Ending

_MOST_TOLD = 3


def in_place(place: str) -> str:
    """`in the kitchen`, but `in Ann's room` and `in my study`."""
    has_determiner = place.lower().startswith(("the ", "my ", "our ")) or "'s " in place
    return f"in {'' if has_determiner else 'the '}{place}" if place else ""


class Told:
    """One sighting in words."""

    def __init__(self, sighting: Sighting, history: History) -> None:
        self.sighting, self.history, self.viewing = sighting, history, sighting.moment.viewing
        thing, taught = sighting.thing, history.scenes.index.taught
        self.name = own_name(taught[sighting.noun]) if sighting.noun in taught else f"the {thing.word}"
        self.are = copula(self.name)
        self.it, self.was, has = ("it", "was", "has") if self.are == "is" else ("they", "were", "have")
        self.its_was, self.its_has = f"{self.it} {self.was}", f"{self.it} {has}"
        if thing.word == "person":
            self.name, self.it, self.its_was, self.its_has = "somebody", "they", "they were", "they have"
        self.room, self.when = in_place(self.viewing.place), spoken(self.viewing, sighting.time)
        self.is_held = any(link.object.row == thing.row for link in sighting.links[:1])
        bearing = sighting.scene.bearing(thing)
        them, verb = "it" if self.are == "is" else "them", "be" if history.in_view(sighting) else "have been"
        self.maybe_held = f"somebody may {verb} {phrase(bearing.predicate)} {them}" if bearing else ""
        # Somebody who stood by has most likely moved on.
        self.links = [link for link in sighting.links if kind_of(link.object.label) != "person"]
        self.links = [link for link in self.links if link.subject.row == thing.row]
        self.links = list({link.object.word: link for link in reversed(self.links)}.values())[::-1]
        self.is_carried = self.is_held or bool(sighting.stay.moving)
        is_alive = kind_of(thing.label) in ("person", "animal", "vehicle")
        borne = (
            "worn"
            if bearing and bearing.predicate == "wear"
            else "carried"
            if sighting.stay.moving
            else "held"
        )
        self.motion = "on the move" if is_alive else f"being {borne}"

    @property
    def region(self) -> str:
        return geometry.region(self.sighting.stay.box, self.viewing.width, self.viewing.height)

    def spot(self, room: bool = True, most: int = 2) -> str:
        """`in the kitchen, on the table, next to the lamp`."""
        parts = [_related(link) for link in self.links[:most]]
        if not parts:
            parts.append(f"{'in' if self.region == 'middle' else 'at'} the {self.region} of the picture")
        elif len(parts) < most and self._is_on_something_wide():
            parts.append(SIDES[side_of(self.sighting.thing, self.sighting.scene.lookup())])
        return ", ".join(filter(None, [self.room * room, *parts]))

    def answer(self, clauses: Sequence[str], *others: "Told") -> Answer:
        """`matches` begin with the first place at which it rested."""
        told = sorted([self, *others], key=lambda each: bool(each.sighting.stay.moving))
        matches = [
            match
            for each in told
            for match in each.sighting.scene.lookup().matches(each.sighting.links or [each.sighting.thing])
        ]
        value = told[0].links[0].predicate if told[0].links else told[0].region
        sighting, text = self.sighting, sentences(filter(None, clauses))
        stamp, in_view = self.viewing.stamp(sighting.time), self.history.in_view(sighting)
        place = self.viewing.place or None
        return Answer(text, "answered", value, sighting.thing.score, matches, stamp, place, in_view)

    def _is_on_something_wide(self) -> bool:
        """On a floor or a long counter, the side helps."""
        box = self.sighting.scene.stays[self.links[0].object.row].box
        return (
            meaning(self.links[0].predicate) == meaning("on") and box[2] - box[0] > 0.8 * self.viewing.width
        )


def own_name(taught: str) -> str:
    """`your pills`, from `my pills`."""
    first, _, rest = taught.partition(" ")
    if first.lower() in ("my", "our") and rest:
        return f"your {rest}"
    return (
        taught if first.lower() == "the" or first.endswith("'s") or taught[0].isupper() else f"the {taught}"
    )


def never_seen(wanted: Phrase) -> Answer:
    what = "anybody" if wanted.nouns == ("person",) else indefinite(description(wanted))
    return Answer(f"I have not seen {what}.", "not_seen")


def last_place(question: Question, history: History) -> Answer:
    """For where a thing is, and when it was last seen."""
    assert question.phrase
    sightings = history.last(question.phrase)
    if not (first := next(sightings, None)):
        return never_seen(question.phrase)
    told, with_start = Told(first, history), question.form == Form.WHEN
    fellows = [first, *filter(history.in_view, islice(sightings, 11))] if history.in_view(first) else []
    fellows = [
        each for each in fellows if each is first or each.thing.score >= first.scene.lookup().nouns.threshold
    ]
    answer = _several(fellows, history) if fellows[1:] else _one(told, with_start)
    return hedged(replace(answer, value=told.when) if with_start else answer, first, question.phrase)


def hedged(answer: Answer, sighting: Sighting, wanted: Phrase) -> Answer:
    """Whatever would make a photo's answer unsure of the thing."""
    lookup, word = sighting.scene.lookup(), sighting.thing.word
    meant = [lookup.nouns.meant(noun) for noun in wanted.nouns]
    if wanted.unchecked:
        doubt = f"I cannot check {wanted.unchecked[0]!r}"
    elif wider := next((each.noun for each in meant if each.wider), None):
        doubt = f"I cannot tell whether that {'is' if sighting.lasts else 'was'} {indefinite(wider)}"
    elif meant and (sighting.thing.score < lookup.nouns.threshold or all(each.rather for each in meant)):
        doubt = f"I may be mistaking something else for {indefinite(word)}"
    else:
        return answer
    return replace(answer, text=f"{answer.text} {doubt}.", status="unsure")


def place_before(question: Question, history: History) -> Answer:
    assert question.phrase
    if not (lasts := list(islice(history.last(question.phrase), 12))):
        return never_seen(question.phrase)
    for last in lasts:
        if origin := history.origin(last, question.phrase):
            told = Told(origin, history)
            answer = told.answer(
                [f"before that, {told.name} {told.was} {told.spot()}, until {_bare(told.when)}"]
            )
            return hedged(replace(answer, in_view=history.in_view(last)), last, question.phrase)
    told = Told(lasts[0], history)
    answer = told.answer([f"I have only seen {told.name} {told.spot()}"])
    return replace(answer, status="not_seen", value=None)


def moves(question: Question, history: History) -> Answer:
    wanted = question.phrase
    assert wanted
    if not wanted.nouns:
        if not (moved := history.moved()):
            return Answer("I have seen nothing move.", "not_seen")
        spoken_of, labels = (
            [Told(each, history) for each in moved[:_MOST_TOLD]],
            [each.stay.label for each in moved],
        )
        for index, each in enumerate(spoken_of):
            if labels.count(label := labels[index]) > 1 and each.are == "is":
                each.name = f"another {label}" if label in labels[:index] else indefinite(label)
        told = [_move(each) for each in spoken_of]
        rest = len(moved) - len(told)
        more = f" {rest} more {'thing has' if rest == 1 else 'things have'} moved." * bool(rest)
        text = " ".join(dict.fromkeys(each.text for each in told)) + more
        matches = [match for each in told for match in each.matches]
        return replace(told[0], text=text, value=moved[0].stay.label, matches=matches)
    if not (lasts := list(islice(history.last(wanted), 12))):
        return never_seen(wanted)
    if moved := [each for each in lasts if history.has_moved(each)]:
        last = max(moved, key=history.changed)
        answer = _move(Told(last, history))
        return hedged(replace(answer, text=f"Yes. {answer.text}", value=True), last, wanted)
    answer = _one(Told(lasts[0], history), False)
    if lasts[0].lasts:
        return hedged(replace(answer, text=f"No. {answer.text}", value=False), lasts[0], wanted)
    return replace(answer, text=f"I cannot tell. {answer.text}", status="cannot_tell", value=None)


def _one(told: Told, with_start: bool) -> Answer:
    sighting, history = told.sighting, told.history
    name, it = told.name, told.it
    is_now = history.in_view(sighting) and sighting.moment.covered
    if told.is_carried:
        origin = history.origin(sighting)
        before = [Told(origin, history)] if origin else []
        if is_now:
            clauses = [" ".join(filter(None, [name, told.are, told.motion, told.room]))]
        else:
            seen = " ".join(filter(None, ["I last saw", name, told.room, told.when]))
            clauses = [f"{seen}, and {told.its_was} {told.motion}"]
        clauses += [f"before that {told.its_was} {each.spot(each.room != told.room)}" for each in before]
        return told.answer(clauses, *before)
    first = history.since(sighting)
    since = _bare(spoken(first.moment.viewing, first.stay.start))
    if is_now:
        has_been = f"{told.its_has} been there since {since}" * with_start
        return told.answer([f"{name} {told.are} still {told.spot()}", has_been, told.maybe_held])
    clauses = [f"I last saw {name} {told.spot()}, {told.when}"]
    clauses += [f"{it} had been there since {since}"] * (with_start and since != _bare(told.when))
    if sighting.lasts or sighting.stay.ending == Ending.UNWATCHED:
        clauses.append(f"{told.its_was} still there when I could last see that spot")
    elif sighting.stay.ending == Ending.HIDDEN:
        clauses.append(f"something then covered that spot, so {it} may still be there")
    else:
        clauses.append(told.maybe_held)
    return told.answer(clauses)


def _several(fellows: list[Sighting], history: History) -> Answer:
    """The one that came last is the one that somebody has left."""
    told = [Told(each, history) for each in fellows]
    first, is_now = told[0], fellows[0].moment.covered
    are_together = len({each.room for each in told}) == 1
    things, be = listing(each.thing for each in fellows), "is" if is_now else "was"
    seen = ["I see" if is_now else "I last saw", things, first.room * are_together, first.when * (not is_now)]
    spots = [each.motion if each.is_carried else each.spot(not are_together) for each in told[:2]]
    if first.are == "are":
        which = f"some {'are' if is_now else 'were'} {spots[0]}"
    elif fellows[0].stay.arrived and not first.is_carried:
        which = f"the one that was put down last {be} {spots[0]}"
    else:
        which = f"one {be} {spots[0]}" + f", and another {be} {spots[1]}" * (spots[0] != spots[1])
    return first.answer([" ".join(filter(None, seen)), which], *told[1:])


def _move(told: Told) -> Answer:
    sighting, name, was = told.sighting, told.name, told.was
    origin = told.history.origin(sighting)
    before = [Told(origin, told.history)] if origin else []
    if sighting.stay.moving and sighting.lasts:
        return _one(told, False)
    if not sighting.lasts and sighting.stay.ending == Ending.GONE:
        rested = before[0] if sighting.stay.moving and before else told
        return told.answer([f"{name} {was} {rested.spot()}, and {was} taken away {told.when}"], *before)
    first = told.history.since(sighting)
    when = spoken(first.moment.viewing, first.stay.start)
    if told.maybe_held:
        return told.answer([f"{name} {was} moved {when}, and {told.maybe_held}"], *before)
    if not before:
        back = " back" * bool(told.history.trail(first))
        return told.answer([f"{name} {was} put{back} {told.spot()}, {when}"])
    old, new = before[0].spot(), told.spot(before[0].room != told.room)
    if old == told.spot():
        return told.answer([f"{name} {was} moved {when}, and {was} left {old} again"], *before)
    return told.answer([f"{name} {was} {old}, and {when} {told.its_was} put {new}"], *before)


def _related(link: Link) -> str:
    return f"{phrase(link.predicate)} {anchor(link)}"


def _bare(when: str) -> str:
    """For after `since` and `until`."""
    return when.removeprefix("at ").removeprefix("on ")


ANSWERS = {Form.WHERE: last_place, Form.WHEN: last_place, Form.BEFORE: place_before, Form.MOVED: moves}
