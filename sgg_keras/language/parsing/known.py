"""A model's own labels and predicates, and the forms that their words take in a question."""

import re
from collections.abc import Iterable, Iterator, Sequence

from sgg_keras.language.parsing.words import COMPOUNDS, IRREGULAR_PLURALS, IRREGULAR_VERBS, VERBS


def split_words(text: str) -> list[str]:
    """Lower-case words without sentence punctuation. Hyphens and underscores count as spaces."""
    pieces = re.split(r"[\s_\-,]+", text.casefold().replace("’", "'"))
    return [word for piece in pieces if (word := piece.strip("?!.;:'\"“”…？。"))]


def stem(word: str) -> str:
    """A key that `ride`, `rides` and `riding` share. It need not be a word."""
    word = re.sub(r"ie[sd]$", "y", IRREGULAR_VERBS.get(word, word))
    word = re.sub(r"^(.*[aeiouy].*)(ing|(?<=....)ed|(?<!s)s)$", r"\1", word)
    return re.sub(r"(.)\1$", r"\1", word.removesuffix("e"))


_BASES = {stem(verb): verb for verb in VERBS}


def base_form(verb: str) -> str:
    """`juggle` from `juggling`. A verb that is not listed is guessed from its spelling."""
    if listed := _BASES.get(stem(verb)):
        return listed
    root = re.sub(r"(ing|ed)$", "", re.sub(r"ie[sd]$", "y", IRREGULAR_VERBS.get(verb, verb)))
    if not verb.endswith(("ing", "ed")):
        return re.sub(r"((?<=[cs]h)|(?<=ss)|(?<=x))es$|(?<![sui])s$", "", root)
    if re.search(r"([^aeioulrw]l|[vcu]|[^s]s|[^z]z|[dr]g|^[^aeiou]*[aeiou][^aeiouwxy])$", root):
        return root + "e"
    return re.sub(r"([^lsfz])\1$", r"\1", root)


def is_plural(noun: str) -> bool:
    word = noun.partition(" of ")[0].rpartition(" ")[2]
    return word in IRREGULAR_PLURALS or bool(re.search(r"..(?<![sui])s$", word))


def _noun_key(words: Iterable[str]) -> tuple[str, ...]:
    return tuple(word.removesuffix("s").removesuffix("e") if len(word) > 2 else word for word in words)


class Known:
    """Build one for each model, and use it for all its questions."""

    def __init__(self, labels: Iterable[str] = (), predicates: Iterable[str] = ()) -> None:
        self.labels = {" ".join(split_words(label)): label for label in labels}
        self._predicates = {" ".join(split_words(name)): name for name in predicates}
        self.words = {*self.labels, *(word for name in self._predicates for word in name.split())}
        self._nouns = {_noun_key(name.split()) for name in self.labels}
        self._compounds = self._nouns | {_noun_key(name.split()) for name in COMPOUNDS}
        self._stems = {
            tuple(stem(word) for word in words.split() if word != "the"): name
            for words, name in self._predicates.items()
        }
        self._longest_noun = max(map(len, self._compounds))
        self._beginnings = {key[:end] for key in self._stems for end in range(1, len(key) + 1)}

    def is_label(self, words: Sequence[str]) -> bool:
        return _noun_key(words) in self._nouns

    def join_names(self, words: Sequence[str]) -> Iterator[str]:
        """`words`, with each name of several words joined by underscores so that no rule looks inside it."""
        keys, start = _noun_key(words), 0
        while start < len(words):
            ends = range(min(len(words), start + self._longest_noun), start + 1, -1)
            end = next((end for end in ends if keys[start:end] in self._compounds), start + 1)
            yield "_".join(words[start:end])
            start = end

    def predicates(self, words: Sequence[str]) -> Iterator[tuple[str, int]]:
        """Each predicate that `words` begin with, in any form of its verb, and the number of its words."""
        key: tuple[str, ...] = ()
        for length, word in enumerate(words, 1):
            if word != "the" or not key:
                key += tuple(map(stem, word.split("_")))
                if key not in self._beginnings:
                    return
                if key in self._stems:
                    yield self._predicates.get(" ".join(words[:length]), self._stems[key]), length
