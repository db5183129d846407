"""A question's phrases, said back in the asker's words."""

from sgg_keras.language.program import Phrase, Relation
from sgg_keras.language.wording import listed, phrase

SIDES = {
    "left": "on the left",
    "right": "on the right",
    "middle": "in the middle",
    "top": "at the top",
    "bottom": "at the bottom",
    "near": "in front",
    "far": "at the back",
}


def description(of: Phrase) -> str:
    """`white thing on the shelf`, without an article."""
    noun = listed(of.nouns, "and" if of.every else "or") or "thing"
    return " ".join(filter(None, [of.extreme, of.size, of.colour, noun, whereabouts(of)]))


def whereabouts(of: Phrase) -> str:
    """`on the shelf and behind the jar`; empty if the phrase says nothing of that."""
    return " and ".join(filter(None, [SIDES.get(of.side or ""), *map(_related, of.relations)]))


def _related(relation: Relation) -> str:
    anchors = " and ".join("it" if each.pointed else f"the {description(each)}" for each in relation.anchors)
    words = phrase(relation.predicate)
    if relation.predicate == "have":
        return f"{'of' if relation.inverse else 'with'} {anchors}"
    return f"that {anchors} is {words}" if relation.inverse else f"{words} {anchors}"
