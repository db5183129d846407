"""Two files' names for one thing: `Next_To` is `next to`, unless the truth tells the two apart."""

import logging
from collections import Counter
from collections.abc import Collection, Iterable
from dataclasses import replace
from difflib import get_close_matches

from sgg_keras.graphs.scene_graph import SceneGraph

logger = logging.getLogger(__name__)

_LISTED = 10


def _folded(name: str) -> str:
    return "".join(name.casefold().replace("_", " ").split())


class Names(dict[str, str]):
    """Maps a name to the known one that differs only in case, underscores or spaces, or else to itself.

    A name stays as it is where `known` or `apart` has it in several spellings.

    >>> names = Names(["next to", "Apple", "apple"])
    >>> names["Next_To"], names["Apple"], names["APPLE"], names.unknown
    ('next to', 'Apple', 'APPLE', ['APPLE'])
    """

    def __init__(self, known: Iterable[str], apart: Iterable[str] = ()) -> None:
        super().__init__((name, name) for name in known)
        self.known = list(self)
        self.unknown: list[str] = []
        spellings = Counter(map(_folded, self.known)) | Counter(map(_folded, set(apart)))
        self._by_folded = {key: name for name in self.known if spellings[key := _folded(name)] == 1}

    def __missing__(self, name: str) -> str:
        if (key := _folded(name)) not in self._by_folded:
            self.unknown.append(name)
        return self.setdefault(name, self._by_folded.get(key, name))


def joined_names(names: Collection[str], others: Iterable[str]) -> tuple[str, ...]:
    """`names`, then those of `others` that are not among them in any spelling."""
    spelt = Names(names)
    return tuple(dict.fromkeys((*names, *(spelt[name] for name in others))))


class Spelling:
    """Rewrites graphs in the given names, merging none that the graphs of `apart` tell apart."""

    def __init__(
        self, labels: Iterable[str], predicates: Iterable[str], apart: Iterable[SceneGraph] = ()
    ) -> None:
        graphs = list(apart)
        self.labels = Names(labels, (name for graph in graphs for name in graph.labels))
        self.predicates = Names(predicates, (name for graph in graphs for name in graph.predicates))

    def __call__(self, graph: SceneGraph) -> SceneGraph:
        labels = tuple([self.labels[name] for name in graph.labels])
        return replace(graph, labels=labels, predicates=tuple([self.predicates[n] for n in graph.predicates]))

    def mention_unknown(self, source: object) -> None:
        """Warns of the names met so far, in `source`, that the truth has in no spelling."""
        for kind, names in (("labels", self.labels), ("predicates", self.predicates)):
            if names.unknown:
                message = "%s has %s that the truth lacks, so they match nothing: %s"
                logger.warning(message, source, kind, listing(names.unknown, names.known))


def listing(names: Iterable[str], others: Collection[str]) -> str:
    """The first few names, each with one of `others` that looks much like it."""
    ordered, parts = sorted(names), []
    for name in ordered[:_LISTED]:
        near = get_close_matches(name, others, n=1, cutoff=0.8)
        parts.append(f"{name!r} ({near[0]!r}?)" if near else repr(name))
    return ", ".join(parts) + (f" and {len(ordered) - _LISTED} more." if len(ordered) > _LISTED else ".")
