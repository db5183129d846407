"""Scores answers against those that people gave."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping
from typing import Any

from sgg_keras.language.answer import Answer
from sgg_keras.language.program import Form, Question
from sgg_keras.language.wording import singular

_KINDS: dict[str, str] = {Form.WHAT: "objects", Form.COUNT: "counts", Form.COLOUR: "colours"}
_TRUTH = {"true": "yes", "false": "no"}
# The blind baseline trusts a group of questions from this many on.
_FEWEST_ALIKE = 3


def comparable(value: object, same_names: Mapping[str, str]) -> str:
    """In lower case, without a leading article or a plural ending, and by its entry in `same_names`."""
    *words, last = str(value).casefold().split() or [""]
    words = words[1:] if words[:1] in (["a"], ["an"], ["the"]) else words
    spellings = (" ".join([*words, ending]) for ending in (last, singular(last), last.removesuffix("s")))
    name = next((same_names[each] for each in spellings if each in same_names), None)
    *words, last = name.casefold().split() if name else (*words, last)
    return _TRUTH.get(last, "") if not words and last in _TRUTH else " ".join([*words, singular(last)])


class BlindBaseline:
    """Gives the commonest answer to like questions about other pictures, and never looks at this one."""

    def __init__(self, examples: Iterable[tuple[Any, Question, Collection[str]]]) -> None:
        self._all: dict[Any, Counter[str]] = defaultdict(Counter)
        self._own: dict[Any, Counter[str]] = defaultdict(Counter)
        for picture, question, answers in examples:
            for key in _likenesses(question):
                self._all[key].update(answers)
                self._own[picture, key].update(answers)

    def answer(self, picture: Any, question: Question) -> str | None:
        groups = [self._all[key] - self._own[picture, key] for key in _likenesses(question)]
        counts = next((group for group in groups if group.total() >= _FEWEST_ALIKE), groups[-1])
        return counts.most_common(1)[0][0] if counts else None


def _likenesses(question: Question) -> list[tuple[Any, ...]]:
    """Keys that like questions share, the narrowest first."""
    if question.form != Form.WHAT or not question.phrase or not question.phrase.relations:
        return [(question.form,)]
    relation = question.phrase.relations[0]
    key = question.form, relation.predicate, relation.anchors[0].nouns
    return [key, key[:2], key[:1]]


class QuestionScorer:
    def __init__(self, same_names: Mapping[str, str] | None = None) -> None:
        self._same = {name.casefold(): same for name, same in (same_names or {}).items()}
        self._rows: list[tuple[Any, Question, frozenset[str], Answer]] = []

    def add(self, picture: Any, question: Question, right: Iterable[str], answer: Answer) -> None:
        self._rows.append((picture, question, frozenset(comparable(r, self._same) for r in right), answer))

    def result(self) -> dict[str, Any]:
        """Shares of all questions, but for `right_when_…`. The `blind` baseline's are inside."""
        rows, blind = self._rows, BlindBaseline((row[0], row[1], sorted(row[2])) for row in self._rows)
        hits = [a.value is not None and comparable(a.value, self._same) in right for _, _, right, a in rows]
        statuses = [answer.status for *_, answer in rows]
        by_status = {
            f"right_when_{name}": _share(
                [hit for hit, own in zip(hits, statuses, strict=True) if own == name]
            )
            for name in ("answered", "unsure")
        }
        return {
            **self._by_kind(hits),
            "answered": _share([status == "answered" for status in statuses]),
            **by_status,
            "understood": _share([status != "not_understood" for status in statuses]),
            "questions": len(rows),
            "statuses": dict(Counter(statuses)),
            "blind": self._by_kind([blind.answer(at, asked) in right for at, asked, right, _ in rows]),
        }

    def _by_kind(self, hits: list[bool]) -> dict[str, float | None]:
        kinds = [_KINDS.get(question.form, "others") for _, question, *_ in self._rows]
        return {"right": _share(hits)} | {
            f"right_{kind}": _share([hit for hit, own in zip(hits, kinds, strict=True) if own == kind])
            for kind in (*_KINDS.values(), "others")
        }


def _share(flags: list[bool]) -> float | None:
    return sum(flags) / len(flags) if flags else None
