"""From the words that people use to the labels and predicates that a model has."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache
from typing import TypeAlias

from sgg_keras.graphs.directions import DIRECTIONS
from sgg_keras.language.parsing.known import Known, split_words, stem
from sgg_keras.language.parsing.words import DETERMINERS
from sgg_keras.language.things import everyday_things
from sgg_keras.language.wording import plural, singular

Words: TypeAlias = Sequence[str]

# Names for one thing: any of them finds all the others.
_SAME_THING = (
    *(", ".join(entry.names) for entry in everyday_things().values() if entry.names[1:]),
    "trouser, trousers, pants",
    "t-shirt, tee, tee shirt",
    "sneaker, trainer",
    "person, someone, somebody, anyone, anybody, human",
    "child, kid",
    "woman, lady",
    "man, guy",
    "racket, racquet",
    "scissors, scissor",
    "glass, tumbler",
    "phone, telephone",
)
# A wider word, and its kinds. Each kind proves the wider word, which proves none of them.
_KINDS = {
    "person": "man, woman, child, boy, girl, baby, adult, player, skier, rider, pedestrian, worker",
    "child": "boy, girl, baby",
    "shoe, footwear": "shoe, sneaker, sandal, ankle boot, boot",
    "boot": "ankle boot",
    "trouser": "jeans",
    "top": "t-shirt, shirt, pullover",
    "bag": "handbag, backpack, suitcase",
    "luggage": "suitcase",
    "table": "dining table, desk, night stand",
    "glass": "wine glass",
    "ball": "sports ball, football",
    "bat": "baseball bat",
    "glove": "baseball glove",
    "computer": "laptop",
    "phone": "cell phone",
    "shelf": "bookshelf",
    "bottle": "shampoo, lotion, perfume, pill bottle",
    "container": "bottle, jar, can, box, basket, bucket",
    "box": "carton, tissue box",
    "book": "notebook",
    "light": "lamp, chandelier",
    "board": "whiteboard, blackboard, notice board, cutting board, chessboard",
    "clothes": "shirt, jacket, sweater, dress, trousers, shorts",
    "blanket": "comforter",
    "chair": "armchair",
    "pet": "dog, cat, rabbit, bird",
    "seat": "chair, sofa, bench, stool",
    "drink": "cup, glass, wine glass, bottle, can",
    "screen": "tv, monitor, projector screen",
    "stand": "night stand, tv stand",
    "rack": "dish rack, coat rack, knife rack",
    "stool": "ottoman",
    "dog": "puppy",
    "cat": "kitten",
}
# The kinds of everyday things that people ask for by name.
CATEGORIES = {
    **{
        kind: (kind,)
        for kind in ("animal", "vehicle", "furniture", "appliance", "device", "utensil", "fruit")
    },
    **{kind: (kind,) for kind in ("vegetable", "clothing", "tool", "toy", "instrument")},
    "machine": ("appliance", "device"),
    "food": ("food", "fruit", "vegetable"),
}
# The labels under which COCO files things that are not quite that.
_FILED_UNDER = {
    "desk": "dining table",
    "glass": "cup",
    "football": "sports ball",
    "monitor": "tv",
    "stove": "oven",
}
_SAME_RELATION = (
    "on, on top of, upon",
    "below, under, beneath, underneath",
    "above, over",
    "next to, beside, near, by, adjacent to, close to, next, at",
    "in, inside, inside of, within",
    "behind, in back of",
    "look at, look, watch",
    "overlap, overlap with",
)
# Whoever sits on a bench is on it.
_POSTURES = ("sit", "stand", "lie", "sleep", "rest", "park", "walk")
_SIDES = {"top": "above", "upper": "above", "bottom": "below", "lower": "below"}
_DIRECTION_PADDING = frozenset({"to", "on", "at", "and", "of", "side", "hand"})
_DIRECTIONS = {frozenset(name.split()) - {"of"}: name for name in DIRECTIONS}


def without_determiners(words: Words) -> Words:
    while len(words) > 1 and words[0] in DETERMINERS:
        words = words[1:]
    return words


def _noun_keys(name: str) -> set[str]:
    """The singular and the plural, without spaces. Wrong spellings among them match nothing."""
    *first, last = split_words(name) or [name]
    return {"".join(first) + form for form in (last, last + "s", last + "es", plural(last), singular(last))}


def _own_key(name: str) -> set[str]:
    """Its plurals would find other things: canes are not cans."""
    return {"".join(split_words(name))}


def _with_synonyms(names: str) -> str:
    listed = set(names.split(", "))
    return ", ".join([names, *(group for group in _SAME_THING if listed & set(group.split(", ")))])


def _relation_key(words: Words) -> str:
    words = [word for word in words if word != "the"]
    sides = frozenset(_SIDES.get(word, word) for word in words) - _DIRECTION_PADDING
    if sides & {"left", "right"} and sides in _DIRECTIONS:
        return _DIRECTIONS[sides]
    return " ".join(map(stem, words))


def _relation_keys(name: str) -> set[str]:
    return {_relation_key(split_words(name))}


def _find(index: dict[str, set[str]], keys: Callable[[str], set[str]], names: str) -> set[str]:
    return {found for name in names.split(", ") for key in keys(name) for found in index.get(key, ())}


def _add(index: dict[str, set[str]], keys: Callable[[str], set[str]], names: str, found: set[str]) -> None:
    for name in names.split(", ") if found else ():
        for key in keys(name):
            index[key] |= found


def _place(key: str) -> str:
    """The key without its posture."""
    verb, _, place = key.partition(" ")
    return place if place and verb in map(stem, _POSTURES) else "on" if key == stem("ride") else key


@lru_cache(maxsize=4096)
def meaning(predicate: str) -> str:
    """A key that `below`, `under` and `sit under` share."""
    key = _place(_relation_key(split_words(predicate)))
    groups = ([_relation_key(name.split()) for name in group.split(", ")] for group in _SAME_RELATION)
    return next((keys[0] for keys in groups if key in keys), key)


def has_posture(predicate: str) -> bool:
    key = _relation_key(split_words(predicate))
    return _place(key) != key


class Lexicon:
    """Looks phrases up among labels and predicates. Case, articles, number and synonyms do not matter."""

    def __init__(self, labels: Iterable[str], predicates: Iterable[str]) -> None:
        self._names, predicates = tuple(labels), tuple(predicates)
        self.known = Known(self._names, predicates)
        self._labels: dict[str, set[str]] = defaultdict(set)
        self._kinds: dict[str, set[str]] = defaultdict(set)
        self._wider: dict[str, set[str]] = defaultdict(set)
        if self._names:
            self._index_labels()

        self._predicates: dict[str, set[str]] = defaultdict(set)
        for predicate in predicates:
            key = _relation_key(split_words(predicate))
            self._predicates[key].add(predicate)
            self._predicates[_place(key)].add(predicate)
        for group in _SAME_RELATION:
            _add(self._predicates, _relation_keys, group, _find(self._predicates, _relation_keys, group))
        if "on" not in self._predicates:
            _add(
                self._predicates,
                _relation_keys,
                "on top of",
                _find(self._predicates, _relation_keys, "above"),
            )

    def _index_labels(self) -> None:
        def link(index: dict[str, set[str]], words: str, meant: str) -> None:
            _add(index, _noun_keys, _with_synonyms(words), _find(self._labels, _own_key, meant))

        for label in self._names:
            for key in _noun_keys(label):
                self._labels[key].add(label)
        for group in _SAME_THING:
            link(self._labels, group, group)
        for wider, kinds in _KINDS.items():
            link(self._kinds, wider, kinds)
            link(self._wider, kinds, wider)
        for word, kinds_of_thing in CATEGORIES.items():
            things = (label for label, entry in everyday_things().items() if entry.kind in kinds_of_thing)
            link(self._kinds, word, ", ".join(things))
        for words, label in _FILED_UNDER.items():
            link(self._wider, words, label)
        # More likely spectacles than the plural of glass.
        for index in (self._kinds, self._wider):
            index.pop("glasses", None)
        for word in ("glasses", "eyeglasses", "spectacles"):
            self._labels[word] -= {"glass"}
        for word in ("glass", "drinkingglass"):
            self._labels[word] -= {"glasses"}

    def labels(self, words: Words) -> frozenset[str]:
        """The labels that prove the thing that `words` name: its own, and those of its kinds."""
        key = self._key(words)
        return frozenset([*self._labels.get(key, ()), *self._kinds.get(key, ())])

    def own_labels(self, words: Words) -> frozenset[str]:
        """The labels that are names for the very thing."""
        return frozenset(self._labels.get(self._key(words), ()))

    def wider_labels(self, words: Words) -> frozenset[str]:
        """The labels that the thing may be hidden under: `person` for a woman."""
        return frozenset(self._wider.get(self._key(words), ())) - self.labels(words)

    def predicates(self, words: Words) -> frozenset[str]:
        return frozenset(self._predicates.get(_relation_key(words), ()))

    def _key(self, words: Words) -> str:
        whole = "".join(words)
        return whole if whole in self._labels else "".join(without_determiners(words))


lexicon_of = lru_cache(maxsize=16)(Lexicon)
