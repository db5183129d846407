"""From the words that people use to the labels and predicates that a model has."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache
from typing import TypeAlias

from sgg_keras.graphs.directions import DIRECTIONS
from sgg_keras.language.wording import PREPOSITIONS, plural, singular

Words: TypeAlias = Sequence[str]

DETERMINERS = frozenset(
    {
        "a",
        "an",
        "the",
        "my",
        "your",
        "our",
        "his",
        "her",
        "their",
        "this",
        "that",
        "these",
        "those",
        "any",
        "some",
    }
)
_IRREGULAR_VERBS = {
    "has": "have",
    "lying": "lie",
    "laying": "lie",
    "lies": "lie",
    "held": "hold",
    "sat": "sit",
}

# Names for one thing: any of them finds all the others.
_SAME_THING = (
    "trouser, trousers, pants, pair of trousers, pair of pants",
    "t-shirt, tee, tee shirt",
    "pullover, sweater, jumper",
    "sneaker, trainer",
    "couch, sofa, settee",
    "cell phone, mobile phone, mobile, smartphone",
    "phone, telephone",
    "person, someone, somebody, anyone, anybody, human",
    "child, kid",
    "woman, lady",
    "man, guy",
    "handbag, purse",
    "backpack, rucksack",
    "teddy bear, teddy",
    "stove, cooker",
    "tv, television, telly",
    "bicycle, bike",
    "motorcycle, motorbike",
    "airplane, aeroplane, plane",
    "refrigerator, fridge",
    "remote, remote control",
    "donut, doughnut",
    "hair drier, hair dryer",
    "fire hydrant, hydrant",
    "racket, racquet",
    "glasses, spectacles, eyeglasses",
    "trash can, bin, garbage can",
    "faucet, tap",
)
# A wider word, and its kinds. Each kind proves the wider word, which proves none of them.
_KINDS = {
    "person": "man, woman, child, boy, girl, baby, adult, player, skier, rider, pedestrian, worker",
    "child": "boy, girl, baby",
    "shoe, footwear": "shoe, sneaker, sandal, ankle boot, boot",
    "boot": "ankle boot",
    "coat": "jacket",
    "trouser": "jeans",
    "top": "t-shirt, shirt, pullover",
    "bag": "handbag, backpack, suitcase",
    "luggage": "suitcase",
    "table": "dining table, desk",
    "cup": "mug",
    "glass": "wine glass",
    "plant": "potted plant",
    "ball": "sports ball, football",
    "bat": "baseball bat",
    "glove": "baseball glove",
    "racket": "tennis racket",
    "computer": "laptop",
    "phone": "cell phone",
    "screen": "tv, monitor",
    "dog": "puppy",
    "cat": "kitten",
}
# The labels under which COCO files things that are not quite that.
_FILED_UNDER = {
    "desk": "dining table",
    "glass": "cup",
    "football": "sports ball",
    "monitor": "tv",
    "stove": "oven",
}
# Words that are no part of a thing's name, or that cover things of many names.
_NO_NAME = re.compile(
    rf"{PREPOSITIONS}|{'|'.join(DETERMINERS)}|and|or|nor|but|not|no|than|it|he|she|they|him|them|me|here|"
    r"there|now|else|other|another|all|both|each|every|many|more|one|two|three|four|five|\d+|\w*thing|"
    r"\w*where|nobody|every\w+|object|item|stuff|animal|pet|vehicle|furniture|food|fruit|vegetable|drink|"
    r"clothing|clothe|tool|toy|appliance|device"
)
_SAME_RELATION = (
    "on, on top of, upon",
    "below, under, beneath, underneath",
    "above, over",
    "next to, beside, near, by, adjacent to, close to, next",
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


def split_words(text: str) -> list[str]:
    """Lower-case words without sentence punctuation. Hyphens and underscores count as spaces."""
    pieces = re.split(r"[\s_\-,]+", text.casefold().replace("’", "'"))
    return [word for piece in pieces if (word := piece.strip("?!.;:'\"“”"))]


def without_determiners(words: Words) -> Words:
    while len(words) > 1 and words[0] in DETERMINERS:
        words = words[1:]
    return words


def stem(word: str) -> str:
    """A key that `ride`, `rides` and `riding` share. It need not be a word."""
    word = re.sub(r"ies$", "y", _IRREGULAR_VERBS.get(word, word))
    word = re.sub(r"^(.*[aeiouy].*)(ing|(?<=....)ed|(?<!s)s)$", r"\1", word)
    return re.sub(r"(.)\1$", r"\1", word.removesuffix("e"))


def _noun_keys(name: str) -> set[str]:
    """The singular and the plural, without spaces. Wrong spellings among them match nothing."""
    *first, last = split_words(name) or [name]
    return {"".join(first) + form for form in (last, last + "s", last + "es", plural(last), singular(last))}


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
        self._names = tuple(labels)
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
            _add(index, _noun_keys, _with_synonyms(words), _find(self._labels, _noun_keys, meant))

        for label in self._names:
            for key in _noun_keys(label):
                self._labels[key].add(label)
        for group in _SAME_THING:
            link(self._labels, group, group)
        for wider, kinds in _KINDS.items():
            link(self._kinds, wider, kinds)
            link(self._wider, kinds, wider)
        for words, label in _FILED_UNDER.items():
            link(self._wider, words, label)
        for index in (self._kinds, self._wider):
            index.pop("glasses", None)  # More likely spectacles than the plural of glass.

    def labels(self, words: Words) -> frozenset[str]:
        """The labels that prove the thing that `words` name: its own, and those of its kinds."""
        key = self._key(words)
        return frozenset([*self._labels.get(key, ()), *self._kinds.get(key, ())])

    def wider_labels(self, words: Words) -> frozenset[str]:
        """The labels that the thing may be hidden under: `person` for a woman."""
        return frozenset(self._wider.get(self._key(words), ())) - self.labels(words)

    def names_another_thing(self, words: Words) -> bool:
        """Whether a phrase that is no label is a plain name, and has nothing to do with any label."""
        parts = (words[start:end] for end in range(len(words) + 1) for start in range(end))
        return not (
            any(_NO_NAME.fullmatch(form) for word in words for form in (word, word.removesuffix("s")))
            or any(word.endswith(("ing", "'s")) for word in words[1:])
            or any(self.labels(part) or self.wider_labels(part) for part in parts)
            or any(_noun_keys(words[-1]) & set(split_words(label)[-1:]) for label in self._names)
        )

    def predicates(self, words: Words) -> frozenset[str]:
        return frozenset(self._predicates.get(_relation_key(words), ()))

    def _key(self, words: Words) -> str:
        whole = "".join(words)
        return whole if whole in self._labels else "".join(without_determiners(words))
