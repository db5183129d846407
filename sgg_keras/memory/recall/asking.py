"""From a question's text to the places, the moment and the things that it is about, and so to its answer."""

import re
from dataclasses import replace
from datetime import datetime

from sgg_keras.graphs.scene_graph import SceneGraph
from sgg_keras.inference.answers import forms
from sgg_keras.inference.answers.answering import answer
from sgg_keras.inference.answers.links import MEASURED
from sgg_keras.inference.answers.observation import Observation
from sgg_keras.inference.relaters.open_vocabulary import OpenRelater
from sgg_keras.language.answer import Answer
from sgg_keras.language.lexicon import lexicon_of
from sgg_keras.language.parsing.grammar import MAX_CHARACTERS, parse_question
from sgg_keras.language.parsing.known import split_words
from sgg_keras.language.program import Form, Question
from sgg_keras.language.readings import Readings
from sgg_keras.language.wording import listed
from sgg_keras.memory.recall import whereabouts
from sgg_keras.memory.recall.history import History
from sgg_keras.memory.recall.scenes import Scenes
from sgg_keras.memory.recall.times import IN_A_QUESTION, Moment, moments, spoken
from sgg_keras.memory.recall.told import in_place, own_name
from sgg_keras.memory.store import Store
from sgg_keras.memory.teaching import noun_of

# A camera that has written nothing for this many seconds is no longer taken to be watching.
_RECENT = 15.0
_RANKS = ("not_seen", "unknown_word", "cannot_tell", "no", "unsure", "answered")
_BEFORE_A_PLACE = r"\b(?:in|inside|at|(?<=describe ))\s*(?:(?:the|my|our)\s+)?"
_AFTER_A_PLACE = r"(?=\W*$|,| (?:is|are|now|on|today|before|please|last)\b)"
_PAST = {"is": "was", "are": "were", "see": "saw"}
_OF_THE_THING = (Form.COLOUR, Form.SIDE, Form.RELATION, Form.DOING)


class Recall:
    """Call it inside a transaction. `subject` is the noun last asked about, which "it" then means."""

    def __init__(self, store: Store, relater: OpenRelater) -> None:
        self._store, self._relater, self.scenes = store, relater, Scenes(store, relater)
        self._predicates = (*Readings(relater.vocabulary).names, *MEASURED)
        self.subject: str | None = None

    def ask(self, text: str, at: float | str | datetime | None = None) -> Answer:
        viewings = self._store.viewings()
        if len(text) <= MAX_CHARACTERS and (said := IN_A_QUESTION.search(text)):
            text, at = text[: said.start()] + text[said.end() :], said[0] if at is None else at
        places = {viewing.place for viewing in viewings} - {""}
        question = self.parse(text, places)
        if question.form in forms.DECLINED and question.form not in whereabouts.ANSWERS:
            nothing = Observation.of_graph(SceneGraph(), self._relater.vocabulary)
            return answer(question, nothing, self._relater.model.calibration)
        if question.place and places:
            viewings = [each for each in viewings if _key(each.place) == _key(question.place)]
            if not viewings:
                known = listed(map(in_place, sorted(places)))
                return Answer(f"I have no camera {in_place(question.place)}, only {known}.", "cannot_tell")
        if not (watched := moments(viewings, at, _RECENT)):
            text = "I was not watching then." if viewings else "I remember nothing yet."
            return Answer(text, "cannot_tell")
        history = History(self._store, self.scenes, watched, self._relater.model.calibration.seen_threshold)
        question = self._with_subject(question, history)
        result = self._answer(question, history, is_timed=at is not None)
        taught = self.scenes.index.taught
        if (
            result.status == "not_seen"
            and result.last_seen is None
            and question.form in whereabouts.ANSWERS
            and taught
        ):
            return self._untaught(question, history) or result
        return result

    def parse(self, text: str, places: set[str]) -> Question:
        """With the names of places and of taught things, which the grammar cannot know."""
        named = None
        for place in sorted(places, key=len, reverse=True):
            words = r"[\s_-]+".join(map(re.escape, _key(place).split()))
            pattern = rf"{_BEFORE_A_PLACE}{words}{_AFTER_A_PLACE}"
            text, count = re.subn(pattern, "here", text, count=1, flags=re.IGNORECASE)
            named = named or (place if count else None)
        text = re.sub(r"(?i)\bdescribe here", "describe", text)
        said, taught = f" {' '.join(split_words(text))} ", {}
        for name in self._store.lessons():
            # "A mug" is any mug, even to somebody who has taught "my mug".
            if re.search(rf"(?<! a)(?<! an)(?<! any)(?<! many) {re.escape(noun_of(name))} ", said):
                taught[noun_of(name)] = name
        self.scenes.index.taught = taught
        known = lexicon_of((*self._relater.vocabulary.labels, *taught), self._predicates).known
        question = parse_question(text, known)
        return replace(question, place=named or question.place)

    def _with_subject(self, question: Question, history: History) -> Question:
        """Failing a thing that was spoken of, "it" is whatever moved last."""
        wanted = question.phrase
        if wanted and wanted.pointed and question.form != Form.WHAT:
            moved = [] if self.subject else history.moved()
            if noun := self.subject or (moved[0].stay.label if moved else None):
                if noun in self._store.lessons():
                    self.scenes.index.taught[noun_of(noun)] = noun
                wanted = replace(wanted, nouns=(noun_of(noun),), pointed=False)
        if wanted and wanted.nouns:
            self.subject = self.scenes.index.taught.get(wanted.nouns[0], wanted.nouns[0])
        return replace(question, phrase=wanted)

    def _answer(self, question: Question, history: History, is_timed: bool) -> Answer:
        if question.form in whereabouts.ANSWERS:
            return whereabouts.ANSWERS[Form(question.form)](question, history)
        result, wanted = _in_each_place(question, history), question.phrase
        if not (wanted and wanted.nouns) or question.form in (Form.COUNT, Form.WHAT):
            return result
        if result.status == "answered" or (result.status == "cannot_tell" and result.matches):
            return result
        bare = replace(wanted, relations=()) if question.form == Form.EXISTS and not question.past else wanted
        if not (last := next(iter(history.last(bare)), None)):
            return whereabouts.never_seen(bare) if result.status == "unsure" else result
        if history.in_view(last):
            return result
        earlier = whereabouts.last_place(Question(Form.WHERE, bare), history)
        if question.form in _OF_THE_THING:
            then = last.scene.answer(question)
            past = re.sub(r"\b(is|are|see)\b", lambda verb: _PAST[verb[0]], then.text)
            text = f"{past} That was {spoken(last.moment.viewing, last.time)}."
            return replace(then, text=text, last_seen=earlier.last_seen, place=earlier.place, in_view=False)
        if question.form == Form.EXISTS and question.past and not is_timed:
            return replace(
                earlier,
                text=f"{'Yes' if earlier.status == 'answered' else 'Maybe'}. {earlier.text}",
                value=True,
            )
        return replace(earlier, text=f"Not that I can see. {earlier.text}", status="not_seen", value=None)

    def _untaught(self, question: Question, history: History) -> Answer | None:
        """A taught thing was not recognised, but something of its kind may have been."""
        assert question.phrase
        taught, self.scenes.index.taught = self.scenes.index.taught, {}
        if not (own := taught.get(next(iter(question.phrase.nouns), ""))):
            return None
        denial = f"I have not recognised {own_name(own)}."
        other = whereabouts.last_place(Question(Form.WHERE, question.phrase), history)
        if other.status != "answered":
            return Answer(denial, "not_seen")
        return replace(other, text=f"{denial} {other.text}", status="not_seen", value=None)


def in_scene(question: Question, moment: Moment, scenes: Scenes) -> Answer:
    viewing = moment.viewing
    scene = scenes.at(viewing, moment.time)
    found = scene.answer(question) if scene else Answer("I cannot make out anything.", "cannot_tell")
    # The asker does not stand where the camera does.
    text = re.sub(r"\bon your (left|right)\b", r"on the \1", found.text)
    return replace(found, text=text, last_seen=viewing.stamp(moment.time), place=viewing.place or None)


def _in_each_place(question: Question, history: History) -> Answer:
    """The best answer of any place. Counts add up, and an overview tells of each."""

    def rank(found: Answer) -> int:
        return _RANKS.index("no" if found.value is False else found.status)

    answers = [(moment, in_scene(question, moment, history.scenes)) for moment in history.latest]
    answers.sort(key=lambda pair: (rank(pair[1]), pair[0].covered, pair[1].score), reverse=True)
    best = answers[0][1]
    told = [pair for pair in answers if pair[1].value and question.form in (Form.COUNT, Form.OVERVIEW)]
    texts = []
    for moment, found in told or answers[:1]:
        text, room = found.text, in_place(moment.viewing.place)
        if answers[1:] and room and found.status != "not_seen":
            verdict, first, rest = re.split(
                r"(?!Yes\.|No\.|Maybe\.|Maybe not\.|not\.)\b(\w+)", text, maxsplit=1
            )
            text = f"{verdict}I{room[1:]}, {first if first == 'I' else first.lower()}{rest}"
        texts += [text] + [f"That was {spoken(moment.viewing, moment.time)}."] * (not moment.covered)
    if question.form == Form.COUNT and told[1:]:
        status = min((found for _, found in told), key=rank).status
        best = replace(best, value=sum(int(found.value or 0) for _, found in told), status=status, place=None)
    matches = [match for _, found in told for match in found.matches] or best.matches
    return replace(best, text=" ".join(texts), matches=matches)


def _key(place: str) -> str:
    return re.sub(r"^(the|my|our) ", "", " ".join(split_words(place)))
