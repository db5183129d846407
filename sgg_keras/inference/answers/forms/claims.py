"""Questions whose answer is yes or no. A no needs evidence against."""

from dataclasses import replace

from sgg_keras.inference.answers.forms.colours import colour_of
from sgg_keras.inference.answers.forms.places import related, side_of
from sgg_keras.inference.answers.links import Thing
from sgg_keras.inference.answers.lookup import Lookup
from sgg_keras.inference.answers.speaking import listing, may_be, told
from sgg_keras.language.answer import Answer
from sgg_keras.language.describing import SIDES, whereabouts
from sgg_keras.language.program import Form, Phrase, Question, Relation
from sgg_keras.language.things import kind_of
from sgg_keras.language.wording import copula, indefinite, is_action, sentences

_ON = dict.fromkeys(("phone", "telephone"), "talk on") | dict.fromkeys(("laptop", "computer"), "work on")


def exists(question: Question, lookup: Lookup) -> Answer:
    wanted = question.phrase
    assert wanted
    if wanted.relations:
        claim = Phrase(relations=wanted.relations)
        return _checked(lookup.one(replace(wanted, relations=())).things, claim, lookup)
    things = lookup.one(wanted).things
    named = listing(thing._replace(word=f"{wanted.colour or ''} {thing.word}".strip()) for thing in things)
    text = f"Yes. I see {named} {whereabouts(wanted)}".strip()
    return Answer(f"{text}.", "answered", True, things[0].score, lookup.matches(things))


def check(question: Question, lookup: Lookup) -> Answer:
    assert question.phrase and question.claim
    return _checked(lookup.one(question.phrase).things, question.claim, lookup)


def empty(question: Question, lookup: Lookup) -> Answer:
    assert question.phrase
    places = lookup.one(question.phrase).things
    if lookup.observation.is_open and not question.phrase.plural:
        places = [lookup.nouns.foremost(places)]
    resting = lookup.predicates(Relation("on", "on", ())) | lookup.lexicon.predicates(["in"])
    others = [thing for thing in lookup.nouns.prominent() if kind_of(thing.label) != "furniture"]
    links = lookup.links.between(others, places, resting)
    free = [place for place in places if place.row not in {link.object.row for link in links}]
    if not free:
        text, found = told(links), lookup.matches(links)
    else:
        word = free[0].word
        text = f"I see nothing on the {word}" if not links else f"I see {listing(free)} with nothing on"
        text, found = text + (" them" if free[1:] else " it") * bool(links), lookup.matches(free)
    value = bool(free) == question.empty
    if free and lookup.observation.is_open:
        return Answer(f"{text}, but I may miss something.", "unsure", value, found[0].score, found)
    return Answer(sentences(["yes" if value else "no", text]), "answered", value, found[0].score, found)


def _checked(subjects: list[Thing], claim: Phrase, lookup: Lookup) -> Answer:
    name = f"the {subjects[0].word}"
    if claim.size or claim.extreme:
        if not claim.extreme:
            return Answer("I cannot measure distances or sizes.", "cannot_tell")
        best = lookup.one(claim).things[0]
        value = best.row in {thing.row for thing in subjects}
        text = sentences(["yes" if value else "no", f"the {claim.extreme} thing is {indefinite(best.word)}"])
        return Answer(text, "answered", value, best.score, lookup.matches([best]))
    claim = _idiomatic(claim, subjects, lookup)
    things, anchors, links = lookup.find(claim, among=subjects)
    if things:
        said = " and ".join(filter(None, [claim.colour, whereabouts(claim)]))
        is_plain = links and len(anchors) == 1 and not (claim.colour or claim.side)
        text = told(links) if is_plain else f"{name} {copula(name)} {said}"
        matches = lookup.matches([*(links or things), *(own[0] for own in anchors[1:])])
        return Answer(sentences(["yes", text]), "answered", True, matches[0].score, matches)
    if (instead := _contrary(subjects, claim, lookup)) is not None:
        return Answer(f"No. {instead.text}", "answered", False, instead.score, instead.matches)
    others = anchors[0] if anchors else []
    if possible := _possible(subjects, others, claim, lookup):
        return possible
    instead = related(subjects, others, lookup)
    for relation, own in zip(claim.relations, anchors, strict=False):
        ends = (own, subjects) if relation.inverse else (subjects, own)
        if relation.predicate != "between" and lookup.links.rules_out(*ends, lookup.predicates(relation)):
            text = f"No. {instead.text}" if instead.matches else "No, I do not see that."
            return Answer(text, "answered", False, subjects[0].score * own[0].score, instead.matches)
    return Answer(f"I cannot tell. {instead.text}", "cannot_tell", matches=instead.matches)


def _idiomatic(claim: Phrase, subjects: list[Thing], lookup: Lookup) -> Phrase:
    """Whoever is "on the phone" is talking on it."""
    if subjects[0].label != "person" or len(claim.relations) != 1:
        return claim
    (relation,) = claim.relations
    nouns = relation.anchors[0].nouns
    meant = (
        _ON.get(nouns[0].split()[-1])
        if nouns and relation.predicate == "on" and not relation.inverse
        else None
    )
    if meant and lookup.lexicon.predicates(meant.split()):
        return replace(claim, relations=(replace(relation, predicate=meant),))
    return claim


def _possible(subjects: list[Thing], others: list[Thing], claim: Phrase, lookup: Lookup) -> Answer | None:
    """What somebody does is hard to see, so a photo gets a maybe where the model thinks it possible."""
    if not lookup.observation.is_open or len(claim.relations) != 1:
        return None
    (relation,) = claim.relations
    names = [name for name in lookup.predicates(relation) if is_action(name)]
    ends = (others, subjects) if relation.inverse else (subjects, others)
    if not is_action(relation.predicate) or not (links := lookup.links.between(*ends, names, faint=True)):
        return None
    text = sentences(["maybe", may_be(links[0])])
    return Answer(text, "unsure", True, links[0].score, lookup.matches(links[:1]))


def _contrary(subjects: list[Thing], claim: Phrase, lookup: Lookup) -> Answer | None:
    """The colour or the side that the thing has in place of the claimed one."""
    name, best = f"the {subjects[0].word}", subjects[0]
    if claim.colour and not lookup.find(Phrase(colour=claim.colour), among=subjects).things:
        return colour_of(best, lookup.colours()[best.row], lookup)
    if claim.side and not lookup.find(Phrase(side=claim.side), among=subjects).things:
        own = (
            SIDES[side_of(best, lookup, 0)]
            if claim.side in ("left", "right", "middle")
            else f"not {SIDES[claim.side]}"
        )
        return Answer(
            sentences([f"{name} {copula(name)} {own}"]), "answered", own, best.score, lookup.matches([best])
        )
    return None


ANSWERS = {Form.EXISTS: exists, Form.CHECK: check, Form.EMPTY: empty}
