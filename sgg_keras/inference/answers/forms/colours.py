"""What colour a thing is."""

from dataclasses import replace

import numpy as np

from sgg_keras.inference.answers.links import Thing
from sgg_keras.inference.answers.lookup import Lookup
from sgg_keras.inference.answers.nouns import PRESUMED
from sgg_keras.language.answer import Answer
from sgg_keras.language.program import Form, Question
from sgg_keras.language.wording import copula, sentences
from sgg_keras.layers.colours import COLOURS


def colour(question: Question, lookup: Lookup) -> Answer:
    wanted = question.phrase
    assert wanted
    colours = lookup.colours()
    if wanted.pointed or not (guesses := lookup.observation.guesses(wanted)):
        thing = lookup.one(wanted).things[0]
        return colour_of(thing, colours[thing.row], lookup)
    best = int(guesses["colours"].argmax())
    row = int((guesses["objects"] * colours[:, best]).argmax())
    thing = lookup.named(wanted, PRESUMED)[0]._replace(row=row) if wanted.nouns else lookup.nouns.thing(row)
    return colour_of(thing, guesses["colours"], lookup)


def colour_of(thing: Thing, probs: np.ndarray, lookup: Lookup) -> Answer:
    name, value, score = f"the {thing.word}", COLOURS[int(probs.argmax())], float(probs.max())
    plain = Answer(
        sentences([f"{name} {copula(name)} {value}"]), "answered", value, score, lookup.matches([thing])
    )
    if score >= lookup.calibration.answer_threshold:
        return plain
    return replace(plain, text=sentences([f"{name} may be {value}"]), status="unsure")


ANSWERS = {Form.COLOUR: colour}
