"""Yes-or-no questions that are put to the scene whenever it changes."""

import re
from dataclasses import dataclass

from sgg_keras.errors import InputError
from sgg_keras.language.answer import Answer
from sgg_keras.language.program import Form
from sgg_keras.memory.recall.asking import Recall, in_scene
from sgg_keras.memory.recall.times import Moment, spoken

# A question must have been false for this many seconds before it can come true again.
_REARMING = 1.0


@dataclass(frozen=True)
class Event:
    question: str
    answer: Answer
    """Its `last_seen` is when the question was found to be true."""
    when: str
    """That time, in words."""


class Alert:
    def __init__(self, text: str, recall: Recall, place: str) -> None:
        self._text, self._recall, self._place = text, recall, place
        self._false_since: float | None = -_REARMING
        question = recall.parse(text, {place} - {""})
        # "Is there anything on the floor?" is answered with what there is.
        is_any = question.form == Form.WHAT and re.search(r"(?i)\b(any|some)thing\b", text)
        if question.form not in (Form.EXISTS, Form.CHECK, Form.EMPTY) and not is_any:
            raise InputError(f"{text!r:.100} is no yes-or-no question. Try “Is there a bag on the floor?”")

    def check(self, moment: Moment) -> Event | None:
        """Nobody is roused by a guess. That a place is empty is never more than one, so it counts."""
        question = self._recall.parse(self._text, {self._place} - {""})
        answer, since = in_scene(question, moment, self._recall.scenes), self._false_since
        if not (answer.value and (answer.status == "answered" or question.form == Form.EMPTY)):
            self._false_since = moment.time if since is None else since
            return None
        self._false_since = None
        if since is None or moment.time - since < _REARMING:
            return None
        return Event(self._text, answer, spoken(moment.viewing, moment.time))
