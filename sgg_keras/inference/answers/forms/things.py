"""Questions whose answer is a thing: what is there, what is related to another, and what somebody does."""

from dataclasses import replace

import numpy as np

from sgg_keras.inference.answers.forms.places import side_of
from sgg_keras.inference.answers.links import Link, Thing
from sgg_keras.inference.answers.lookup import Lookup
from sgg_keras.inference.answers.nouns import GUESSED, PRESUMED
from sgg_keras.inference.answers.speaking import listing, may_be, told
from sgg_keras.language.answer import Answer
from sgg_keras.language.describing import SIDES, description, whereabouts
from sgg_keras.language.lexicon import has_posture, meaning
from sgg_keras.language.program import Form, Phrase, Question
from sgg_keras.language.slots import slots_of
from sgg_keras.language.things import kind_of
from sgg_keras.language.wording import copula, indefinite, is_action, phrase, sentences

# A guess is not worth giving where "nothing" is this likely.
_NOTHING = 0.8
# Beside the best answer, a sentence names those with this share of its probability.
_RUNNERS_UP = 0.4


def overview(question: Question, lookup: Lookup) -> Answer:
    seen, things = lookup.nouns.seen(), lookup.nouns.prominent()
    if not (things := things or seen):
        return Answer("I see nothing that I have a word for.", "not_seen")
    links = list(
        {frozenset(link.rows): link for link in reversed(lookup.links.between(things, things))}.values()
    )[::-1]
    if lookup.observation.is_open:
        if any(thing.label == "person" for thing in things):
            things = [thing for thing in things if kind_of(thing.label) != "clothing"]
        things = _plainest(things, lookup)
        links = [link for link in links if {link.subject, link.object} <= set(things) and _says_much(link)]
        # Two alike would sound like one thing in two places.
        links = list({link.subject.label: link for link in reversed(links)}.values())
        links.sort(key=lambda link: -link.score)
    text = sentences(filter(None, [f"I see {listing(things)}", told(links[:2])]))
    return Answer(text, "answered", things[0].label, things[0].score, lookup.matches([*seen, *links[:20]]))


def what(question: Question, lookup: Lookup) -> Answer:
    wanted = question.phrase
    assert wanted
    is_usual = not wanted.nouns and not any(relation.inverse for relation in wanted.relations)
    if is_usual and (wanted.relations or not wanted.side) and (guesses := lookup.observation.guesses(wanted)):
        guess = _guessed(wanted, guesses, lookup)
        if guess.status == "answered" or not question.whether:
            return guess
    things, anchors, links = lookup.find(wanted)
    if not things:
        possible = None if question.whether else _possible_action(wanted, anchors, lookup)
        return possible or Answer(_nothing(wanted, anchors), "not_seen")
    if not links or wanted.extreme or any(relation.predicate == "between" for relation in wanted.relations):
        things = _in_view(
            things if wanted.nouns or wanted.extreme else _plainest(things, lookup), wanted, lookup
        )
        matches = lookup.matches([*things, *(own[0] for own in anchors)])
        return Answer(_located(things, wanted), "answered", things[0].label, things[0].score, matches)
    if wanted.relations[0].inverse:
        links = _as_done(links, wanted, lookup)
        best = links[0].object
    else:
        plain = [link.subject for link in links]
        plain = plain if wanted.nouns else _plainest(plain, lookup)
        links = [link for link in links if link.subject in plain]
        links = [link._replace(subject=_told_apart(link.subject, wanted, lookup)) for link in links]
        best = links[0].subject
    return Answer(sentences([told(links)]), "answered", best.label, links[0].score, lookup.matches(links))


def doing(question: Question, lookup: Lookup) -> Answer:
    assert question.phrase
    actors = lookup.one(question.phrase).things
    actions = [name for name in lookup.links.readings.names if is_action(name)]
    links = lookup.links.between(actors, lookup.nouns.seen(), actions)
    # Wearing is no answer, and looking only if there is no other.
    links = [link for link in links if meaning(link.predicate) != meaning("wear")]
    links.sort(key=lambda link: meaning(link.predicate) == meaning("look at"))
    if not links:
        name = f"the {actors[0].word}"
        text = f"I see {listing(actors)}, but cannot tell what {name} {copula(name)} doing."
        return Answer(text, "cannot_tell", matches=lookup.matches(actors))
    own = [link for link in links if link.subject == links[0].subject]
    return Answer(
        sentences([told(own[:2])]), "answered", own[0].predicate, own[0].score, lookup.matches(links)
    )


def _plainest(things: list[Thing], lookup: Lookup) -> list[Thing]:
    return lookup.nouns.worth_telling(things) or things


def _as_done(links: list[Link], wanted: Phrase, lookup: Lookup) -> list[Link]:
    """What somebody holds or sits on, under the names that can be vouched for."""
    if wanted.nouns:
        return links
    plain = _plainest([link.object for link in links], lookup)
    return [link._replace(object=lookup.nouns.hedged(link.object)) for link in links if link.object in plain]


def _told_apart(thing: Thing, wanted: Phrase, lookup: Lookup) -> Thing:
    """In a photo of several people, "the person" is no answer to "who"."""
    if not lookup.observation.is_open or wanted.nouns != ("person",):
        return thing
    if sum(each.label == "person" for each in lookup.nouns.seen()) < 2:
        return thing
    return thing._replace(word=f"{thing.word} {SIDES[side_of(thing, lookup, 0.1)]}")


def _possible_action(wanted: Phrase, anchors: list[list[Thing]], lookup: Lookup) -> Answer | None:
    """Whoever asks what a man is reading has said that he is, so the likeliest thing is worth a guess."""
    if not lookup.observation.is_open or len(wanted.relations) != 1:
        return None
    (relation,), (known, *_) = wanted.relations, anchors
    if not is_action(relation.predicate) or not (relation.inverse or wanted.nouns):
        return None
    sought = lookup.find(replace(wanted, relations=())).things if wanted.nouns else lookup.nouns.seen()
    ends = (known, sought) if relation.inverse else (sought, known)
    if not (links := lookup.links.between(*ends, lookup.predicates(relation), faint=True)):
        return None
    best = links[0].object if relation.inverse else links[0].subject
    return Answer(
        sentences([may_be(links[0])]), "unsure", best.label, links[0].score, lookup.matches(links[:1])
    )


def _says_much(link: Link) -> bool:
    return is_action(link.predicate) or has_posture(link.predicate) or link.predicate in ("on", "in")


def _in_view(things: list[Thing], wanted: Phrase, lookup: Lookup) -> list[Thing]:
    """What is in front of the asker is low in the picture, near its middle and large."""
    if wanted.side != "near" or wanted.nouns:
        return things
    shares = lookup.shares()
    ranks = shares[:, 3] - np.abs(shares[:, 0] + shares[:, 2] - 1) / 2
    ranks += np.sqrt((shares[:, 2:] - shares[:, :2]).prod(axis=1))
    return sorted(things, key=lambda thing: -ranks[thing.row] - thing.score)


def _located(things: list[Thing], wanted: Phrase, unsure: bool = False) -> str:
    place = whereabouts(wanted)
    if wanted.extreme or not place:
        named = listing(things[:1] if wanted.extreme else things)
        if wanted.nouns and not wanted.extreme:
            return f"I see {named}."
        return sentences([f"the {description(wanted)} {'may be' if unsure else 'is'} {named}"])
    named = listing(things, most=4)
    if unsure:
        return f"It may be {indefinite(things[0].word)} {place}."
    return f"I see {named} {place}."


def _nothing(wanted: Phrase, anchors: list[list[Thing]]) -> str:
    is_who = wanted.nouns == ("person",)
    if len(wanted.relations) == 1 and (relation := wanted.relations[0]).inverse:
        target = (
            "anybody"
            if is_who
            else indefinite(description(replace(wanted, relations=())))
            if wanted.nouns
            else "anything"
        )
        return f"I do not see the {anchors[0][0].word} {phrase(relation.predicate)} {target}."
    if wanted.nouns and not is_who:
        return f"I do not see {indefinite(description(wanted))}."
    return (
        " ".join(
            filter(
                None,
                ["I see", "nobody" if is_who else "nothing", wanted.size, wanted.colour, whereabouts(wanted)],
            )
        )
        + "."
    )


def _guessed(wanted: Phrase, guesses: dict[str, np.ndarray], lookup: Lookup) -> Answer:
    """From a head that has learnt from questions. It weighs every object, under each name that fits it."""
    slots, observation = slots_of(wanted), lookup.observation
    named = [lookup.named(slot.phrase, PRESUMED, is_anchor=True) for slot in slots[1:]]
    objects, label = guesses["objects"], int(guesses["names"].argmax())
    if objects.sum() < 1 - _NOTHING:
        return Answer(_nothing(wanted, named), "not_seen")
    row, name = (
        int((objects * guesses["object_names"][:, label]).argmax()),
        observation.vocabulary.labels[label],
    )
    best = Thing(row, name, float(guesses["names"][label]), name)
    is_sure = best.score >= lookup.calibration.answer_threshold
    is_sure &= bool(observation.scores[row] >= GUESSED * lookup.nouns.threshold)
    # The anchors as the head took them, which need not be the best fits for their words.
    anchors = [
        own[0]._replace(row=int(guesses["matches"][index].argmax()))
        for index, (slot, own) in enumerate(zip(slots[1 : len(guesses["matches"])], named, strict=False), 1)
        if own
    ]
    taken = {row, *(thing.row for thing in anchors)}
    things = [best]
    if is_sure and anchors and not wanted.extreme:
        spoken = {thing.label for thing in anchors}
        others = [t for t in _worth_naming(lookup) if t.row not in taken and t.label not in spoken]
        likely = [thing for thing in others if objects[thing.row] >= _RUNNERS_UP * objects[row]]
        things += sorted(likely, key=lambda thing: -objects[thing.row])
    found: list[Thing | Link] = list(things)
    if anchors and (relation := slots[1].relation):
        found = [Link(thing, relation.predicate, anchors[0], thing.score) for thing in things]
    text = _located(things, wanted, unsure=not is_sure)
    if not is_sure and len(slots) == 2 and anchors and (more := _also_there(found[0], wanted, lookup)):
        listed = listing([best, *(link.subject for link in more)], 4)
        text, found = f"There may be {listed} {whereabouts(wanted)}.", found + more
    if faint := next((meant.noun for _, meant in lookup.meant if meant.faint), None):
        text, is_sure = f"I am not sure that I see {indefinite(faint)}. {text}", False
    return Answer(
        text, "answered" if is_sure else "unsure", name, best.score, lookup.matches([*found, *anchors[1:]])
    )


def _worth_naming(lookup: Lookup) -> list[Thing]:
    return lookup.nouns.worth_telling(lookup.nouns.prominent())


def _also_there(guess: Thing | Link, wanted: Phrase, lookup: Lookup) -> list[Link]:
    """Which thing is meant may be a guess, while several are plainly on or in that place."""
    if not isinstance(guess, Link) or guess.predicate not in ("on", "in") or wanted.colour or wanted.size:
        return []
    others = [t for t in _worth_naming(lookup) if t.row not in guess.rows and t.label != guess.object.label]
    links = lookup.links.between(others, [guess.object], lookup.predicates(wanted.relations[0]))
    return list({link.subject.row: link for link in links}.values())


ANSWERS = {Form.OVERVIEW: overview, Form.WHAT: what, Form.DOING: doing}
