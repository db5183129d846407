"""The things in one picture that a noun phrase picks out, found by running its program."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache
from typing import Any, NamedTuple

import keras
import numpy as np

from sgg_keras.compiling import compiled
from sgg_keras.inference.answers.links import MEASURED, Link, Links, Table, Thing
from sgg_keras.inference.answers.nouns import GUESSED, PRESUMED, Declined, Meant, Nouns, unknown_word
from sgg_keras.inference.answers.observation import Observation
from sgg_keras.language.answer import Answer, Match
from sgg_keras.language.describing import description
from sgg_keras.language.lexicon import lexicon_of
from sgg_keras.language.parsing.known import split_words
from sgg_keras.language.program import Phrase, Relation
from sgg_keras.language.slots import Slot, needs_boxes, padded, placed, slots_of
from sgg_keras.language.wording import indefinite, listed
from sgg_keras.layers.colours import COLOURS
from sgg_keras.layers.phrase_matching import match_phrases
from sgg_keras.models.relation_model import Calibration

# What a relation comes to for a model that has no word for it.
_LOOSELY = {
    "around": ("next to",),
    "between": ("closest to",),
    "use": ("work on", "talk on", "hold"),
    **dict.fromkeys(("with", "have"), ("have", "wear", "hold", "carry")),
}
# A thing is of a colour that has this share of its main one.
_COLOUR_SHARE = 0.6


class Found(NamedTuple):
    things: list[Thing]
    """Best first."""
    anchors: list[list[Thing]]
    """For each of the phrase's own anchors."""
    links: list[Link]
    """Between the things and their first anchor, best first."""


class Lookup:
    """Serves one question. `meant` collects the nouns that it looked up, for the answer's doubts."""

    def __init__(self, observation: Observation, calibration: Calibration, any_label: bool) -> None:
        self.observation, self.calibration = observation, calibration
        threshold = calibration.relation_threshold
        if threshold not in observation.worked_out:
            observation.worked_out[threshold] = Links(observation, threshold)
        self.links: Links = observation.worked_out[threshold]
        measurable = () if observation.boxes is None else MEASURED
        self.lexicon = lexicon_of(observation.vocabulary.labels, (*self.links.readings.names, *measurable))
        self.nouns = Nouns(observation, self.lexicon, calibration.seen_threshold, any_label)
        self.meant: list[tuple[bool, Meant]] = []
        """Each with whether it is the thing asked about, and no anchor."""

    def named(self, phrase: Phrase, least: float = GUESSED, is_anchor: bool = False) -> list[Thing]:
        """What its nouns alone mean. Declines the question if there is no such thing."""
        if phrase.pointed:
            return self.nouns.prominent()[:1] or self._nothing()
        if not phrase.nouns:
            inverse = is_anchor or any(relation.inverse for relation in phrase.relations)
            return self.nouns.seen() if inverse else self.nouns.prominent()
        meanings = [self.nouns.meant(noun, least) for noun in phrase.nouns]
        found = [meant for meant in meanings if meant.things]
        if len(found) < (len(meanings) if phrase.every else 1):
            missing = (
                "anybody" if meant.noun == "person" else meant.noun for meant in meanings if not meant.things
            )
            raise Declined(Answer(f"I do not see {listed(map(indefinite, missing), 'or')}.", "not_seen"))
        if not phrase.every:
            found = [meant for meant in found if not meant.faint] or found[:1]
            found = [meant for meant in found if not meant.rather] or found
        self.meant += [(not is_anchor, meant) for meant in found]
        things = sorted((thing for meant in found for thing in meant.things), key=lambda thing: thing.score)
        return list({thing.row: thing for thing in things}.values())[::-1] if found[1:] else found[0].things

    def find(self, phrase: Phrase, among: list[Thing] | None = None, least: float = GUESSED) -> Found:
        """`among` takes the place of the phrase's own nouns. Declines if an anchor is not there."""
        slots = slots_of(phrase)
        names = [self.predicates(slot.relation) for slot in slots[1:] if slot.relation]
        things = [self.named(phrase, least) if among is None else among]
        things += [self.named(slot.phrase, PRESUMED, is_anchor=True) for slot in slots[1:]]
        program = self._program(slots, things)
        matches, measured = self._run(program, slots, names, False), False
        wanted = [self.links.measurable(each).any() for each in names]
        if not matches[0].any() and any(wanted) and self.observation.boxes is not None:
            matches, measured = self._run(program, slots, names, True), True
        found = [
            sorted((thing for thing in own if row[thing.row] > 0), key=lambda thing: -row[thing.row])
            for own, row in zip(things, matches, strict=False)
        ]
        if lost := next(
            (slot for slot, own in zip(slots[:0:-1], found[:0:-1], strict=True) if not own), None
        ):
            raise Declined(Answer(f"I do not see {indefinite(description(lost.phrase))}.", "not_seen"))
        if not phrase.relations:
            return Found(found[0], [], [])
        first = phrase.relations[0]
        best = found[0][:1] if first.predicate in ("closest to", "farthest from") else found[0]
        anchors = [own for slot, own in zip(slots, found, strict=True) if slot.parent == 0]
        ends = (anchors[0], best) if first.inverse else (best, anchors[0])
        links = self.links.between(*ends, names[0]) or (self._lying(*ends, names[0]) if measured else [])
        return Found(best, anchors, links)

    def one(self, phrase: Phrase, least: float = GUESSED) -> Found:
        """As `find`, but declines the question if nothing fits."""
        if (found := self.find(phrase, least=least)).things:
            return found
        if not phrase.nouns:
            raise Declined(Answer(f"I do not see {indefinite(description(phrase))}.", "not_seen"))
        rest = description(replace(phrase, nouns=("one",), plural=False))
        text = f"I see {indefinite(self.named(phrase, least)[0].word)}, but not {indefinite(rest)}."
        raise Declined(Answer(text.replace("not a one", "not one"), "not_seen"))

    def predicates(self, relation: Relation) -> frozenset[str]:
        """The model's names for it, and those of `MEASURED`."""
        for spellings in ((relation.predicate,), (relation.words,), _LOOSELY.get(relation.predicate, ())):
            if names := frozenset().union(
                *(self.lexicon.predicates(split_words(each)) for each in spellings)
            ):
                return names
        raise unknown_word(relation.words, self.observation)

    def colours(self) -> np.ndarray:
        if (colours := self.observation.colours) is None:
            raise Declined(Answer("I cannot tell colours without a picture in colour.", "cannot_tell"))
        return colours

    def shares(self) -> np.ndarray:
        if (shares := self.observation.shares) is None:
            raise Declined(Answer("I cannot tell sides or sizes, since I have no boxes.", "cannot_tell"))
        return shares

    def matches(self, found: Sequence[Thing | Link]) -> list[Match]:
        boxes = self.observation.boxes

        def box(thing: Thing) -> list[float] | None:
            return None if boxes is None else boxes[thing.row].tolist()

        return [
            Match(each.label, None, None, each.score, box(each))
            if isinstance(each, Thing)
            else Match(each[0].label, each.predicate, each[2].label, each.score, box(each[0]), box(each[2]))
            for each in found
        ]

    def _program(self, slots: list[Slot], things: list[list[Thing]]) -> dict[str, np.ndarray]:
        fits = np.zeros((len(slots), max(1, len(self.observation.scores))), np.float32)
        for row, slot, own in zip(fits, slots, things, strict=True):
            row[[thing.row for thing in own]] = [thing.score for thing in own]
            if slot.phrase.colour and own:
                colours = self.colours()
                row *= colours[:, COLOURS.index(slot.phrase.colour)] >= _COLOUR_SHARE * colours.max(axis=1)
        order = np.zeros_like(fits)
        if any(map(needs_boxes, slots)) and fits.any():
            inside, order = placed(slots, fits, self.shares())
            fits *= inside
        return {"fits": fits, "order": order, "parents": np.array([slot.parent for slot in slots], np.int32)}

    def _run(
        self, program: dict[str, np.ndarray], slots: list[Slot], names: list[frozenset[str]], measuring: bool
    ) -> np.ndarray:
        """S×N matches. With `measuring`, measured pairs and predicates follow the model's."""
        fits = program["fits"]
        if not names and not program["order"].any():
            return fits
        table, readings = self.links.believed, self.links.readings
        wanted = [readings.vector(each).reshape(2, -1) for each in (frozenset[str](), *names)]
        if measuring:
            rows = np.flatnonzero(fits.any(axis=0)).tolist()
            table = _joined(table, self.links.measured(rows, rows))
            more = [np.outer([1, 0], self.links.measurable(each)) for each in (frozenset[str](), *names)]
            wanted = list(map(np.hstack, zip(wanted, more, strict=True)))
        inverse = [bool(slot.relation and slot.relation.inverse) for slot in slots]
        relations = np.array(
            [(w[::-1] if flip else w).ravel() for w, flip in zip(wanted, inverse, strict=True)], "f4"
        )
        arrays = {name: rows[None, None] for name, rows in padded(program | {"relations": relations}).items()}
        # One more pair, which holds nothing, so that there is always one.
        pairs, probs, needed = (np.pad(rows, [(0, 1), (0, 0)][: rows.ndim])[None] for rows in table)
        matches = _matcher(arrays["parents"].shape[-1])(pairs, probs, needed[..., None], arrays)
        return keras.ops.convert_to_numpy(matches)[0, 0]

    def _lying(self, subjects: list[Thing], objects: list[Thing], names: frozenset[str]) -> list[Link]:
        first, second = ({thing.row: thing for thing in things} for things in (subjects, objects))
        pairs, probs, _ = self.links.measured(list(first), list(second))
        beliefs = probs * self.links.measurable(names)
        return [
            Link(first[s], MEASURED[own.argmax()], second[o], first[s].score * second[o].score)
            for (s, o), own in sorted(
                zip(pairs.tolist(), beliefs, strict=True), key=lambda row: -row[1].max()
            )
            if own.any()
        ]

    def _nothing(self) -> list[Thing]:
        raise Declined(Answer("I see nothing that I have a word for.", "not_seen"))


def _joined(first: Table, second: Table) -> Table:
    own, more = first.probs.shape[1], second.probs.shape[1]
    probs = np.vstack([np.pad(first.probs, ((0, 0), (0, more))), np.pad(second.probs, ((0, 0), (own, 0)))])
    return Table(np.vstack([first.pairs, second.pairs]), probs, np.append(first.needed, second.needed))


@cache
def _matcher(slots: int) -> Callable[..., Any]:
    def match(pairs: Any, probs: Any, needed: Any, program: dict[str, Any]) -> Any:
        return match_phrases(pairs, probs, program, needed)["matches"]

    program = {name: keras.KerasTensor((1, 1, slots, None)) for name in ("fits", "order", "relations")}
    program["parents"] = keras.KerasTensor((1, 1, slots), "int32")
    table = [
        keras.KerasTensor((1, None, width), dtype)
        for width, dtype in ((2, "int32"), (None, "float32"), (1, "float32"))
    ]
    return compiled(match, [*table, program])
