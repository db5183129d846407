"""Things and links as short sentences, to be heard rather than read."""

from collections import Counter
from collections.abc import Iterable, Sequence

from sgg_keras.inference.answers.links import Link, Thing
from sgg_keras.language.wording import clause, counted, definite, listed, phrase

MOST_KINDS = 6
"""A sentence names no more kinds of thing than this; `Answer.matches` has them all."""


def listing(things: Iterable[Thing], most: int = MOST_KINDS) -> str:
    """`2 cups, a lamp and more`."""
    words = [thing.word for thing in things]
    kinds = list(dict.fromkeys(words))
    return counted((word for word in words if word in kinds[:most]), more=len(kinds) > most)


def told(links: Sequence[Link]) -> str:
    """`the cup and 2 plates are on the table`, or `the person is riding the horse and holding the rope`."""
    one_subject = len({link.subject.row for link in links}) == 1
    are_alike = len({link.subject.word for link in links}) == 1
    groups: dict[tuple[str, str | int], list[Link]] = {}
    for link in links:
        anchors = "" if one_subject else link.object.word if are_alike else link.object.row
        groups.setdefault((link.predicate, anchors), []).append(link)
    clauses: list[str] = []
    for (predicate, _), group in list(groups.items())[:2]:
        subjects, targets = (
            {thing.row: thing for thing in ends} for ends in ([g[0] for g in group], [g[2] for g in group])
        )
        target = anchor(group[0]) if len(targets) == 1 else _all(targets.values())
        if one_subject and clauses:
            return f"{clauses[0]} and {phrase(predicate)} {target}"
        is_plural = len({thing.word for thing in subjects.values()}) > 1
        clauses.append(clause(_all(subjects.values()), predicate, target, is_plural))
    return ", and ".join(clauses)


def may_be(link: Link) -> str:
    return f"the {link.subject.word} may be {phrase(link.predicate)} {anchor(link)}"


def anchor(link: Link) -> str:
    return f"{'another' if link.object.word == link.subject.word else 'the'} {link.object.word}"


def _all(things: Iterable[Thing]) -> str:
    counts = Counter(thing.word for thing in things)
    return listed([definite(word, count) for word, count in counts.items()][:MOST_KINDS])
