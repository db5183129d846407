"""Answers to where and when, and to what has moved."""

from dataclasses import replace

from sgg_keras.inference.answers.speaking import listing
from sgg_keras.language.answer import Answer
from sgg_keras.language.describing import description
from sgg_keras.language.program import Form, Phrase, Question
from sgg_keras.language.wording import indefinite
from sgg_keras.memory.recall.history import History, Sighting
from sgg_keras.memory.recall.times import spoken
from sgg_keras.memory.recall.told import Told
from sgg_keras.memory.records import Ending

_MOST_TOLD = 3


def never_seen(wanted: Phrase) -> Answer:
    what = "anybody" if wanted.nouns == ("person",) else indefinite(description(wanted))
    return Answer(f"I have not seen {what}.", "not_seen")


def last_place(question: Question, history: History) -> Answer:
    """For where a thing is, and when it was last seen."""
    assert question.phrase
    if not (lasts := history.last(question.phrase)):
        return never_seen(question.phrase)
    first, told, with_start = lasts[0], Told(lasts[0], history), question.form == Form.WHEN
    threshold = first.scene.calibration.seen_threshold
    fellows = [first, *(each for each in lasts[1:] if each.thing.score >= threshold)]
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
    if not (lasts := history.last(question.phrase)):
        return never_seen(question.phrase)
    for last in lasts:
        if origin := history.origin(last, question.phrase):
            told = Told(origin, history)
            answer = told.answer(
                [f"before that, {told.name} {told.was} {told.spot()}, until {_bare(told.when)}"]
            )
            return hedged(replace(answer, in_view=history.in_view(last)), last, question.phrase)
    told = Told(lasts[0], history)
    seen = f"I have only seen {told.name} {told.motion if told.is_carried else told.spot()}"
    answer = told.answer([seen])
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
    if not (lasts := history.last(wanted, and_gone=True)):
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


def _bare(when: str) -> str:
    """For after `since` and `until`."""
    return when.removeprefix("at ").removeprefix("on ")


ANSWERS = {Form.WHERE: last_place, Form.WHEN: last_place, Form.BEFORE: place_before, Form.MOVED: moves}
