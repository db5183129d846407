"""What a relation says of the same two things the other way round, whether or not a vocabulary lists it."""

from sgg_keras.graphs.directions import INVERSES
from sgg_keras.graphs.vocabulary import Vocabulary
from sgg_keras.language.lexicon import has_posture, meaning

_PLACES = {**INVERSES, "behind": "in front of", "in front of": "behind"}
# "Contain" reads badly as the inverse of every `in`, so these count only where a model has both.
_IF_KNOWN = {"in": "contain", "contain": "in", "taller than": "shorter than", "shorter than": "taller than"}
_MUTUAL = ("next to", "overlap", "touch", "across", "across from", "opposite")
_ONE_WAY = ("on", "in", "hold", "carry", "wear", "taller than")


def inverses(vocabulary: Vocabulary) -> dict[str, str]:
    """The vocabulary's own inverses, both ways, and those of plain English in its own spelling."""
    listed = {inverse: name for name, inverse in vocabulary.inverses.items()} | dict(vocabulary.inverses)
    spelling = {meaning(name): name for name in reversed(vocabulary.predicates) if not has_posture(name)}
    english = _PLACES | {name: name for name in _MUTUAL}
    english |= {name: inverse for name, inverse in _IF_KNOWN.items() if meaning(inverse) in spelling}
    by_meaning = {meaning(name): spelling.get(meaning(inverse), inverse) for name, inverse in english.items()}
    meanings = {name: meaning(name) for name in vocabulary.predicates}
    return {name: by_meaning[key] for name, key in meanings.items() if key in by_meaning} | listed


def is_one_way(predicate: str, inverse: str | None) -> bool:
    """Whether it cannot hold both ways between two things."""
    key = meaning(predicate)
    return key in map(meaning, _ONE_WAY) if inverse is None else meaning(inverse) != key
