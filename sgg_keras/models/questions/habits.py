"""What questions teach beyond relations: what people call things, which they mean, and how they count."""

from collections.abc import Mapping
from typing import Any

import keras
import numpy as np
from keras import ops

from sgg_keras.detectors.owl.features import EMBEDDING, RIVAL, SWATCHES
from sgg_keras.detectors.owl.patch_heads import WORD_WIDTH
from sgg_keras.detectors.owl.selection import word_logits
from sgg_keras.layers.colours import COLOURS, SWATCH_COLOURS
from sgg_keras.layers.phrase_matching import TINY, match_phrases
from sgg_keras.models.losses import weighted_mean

MOST_COUNTED = 12
# An object that scores less for a word is never counted as that, and a name that trails the box's best by
# more than the margin is never given to it, however usual it would be.
_LEAST_COUNTED, _NAMING_MARGIN = 0.01, 2.5
# The weight of "nothing", against the objects that may be the answer.
_NOTHING = 0.002
# The chance of an answer that is misspelt, or that names what no box holds.
_SLIP = 2e-3
_STANCE = 7


class Dial(keras.layers.Layer):
    """Weights that learn at `pace` times the optimiser's rate, and that `pull` draws back to `start`."""

    def __init__(self, start: Any, pace: float, pull: float = 0.0) -> None:
        super().__init__(dtype="float32")
        self.start, self.pace, self.pull = np.asarray(start, np.float32), pace, pull
        # Named so, it is spared weight decay and Muon's steps, which are for hidden kernels.
        self.bias = self.add_weight(self.start.shape, "zeros", name="bias")
        self.built = True

    @property
    def value(self) -> Any:
        return self.pace * self.bias + (self.start if self.start.any() else 0.0)


class Habits(keras.layers.Layer):
    """Ranks what is seen by habits of speech. They never add to it: every name needs a box that may be that.

    Called on the objects, it gives `names` B×N×C, `colours` B×N×11, `salience` and `sizes` B×N, `stances`
    and `looks`.
    """

    def __init__(self, classes: int, predicates: int) -> None:
        super().__init__(dtype="float32")
        colours, relations, topics = len(COLOURS), 2 * predicates, 32
        self.words = self.add_weight((classes, WORD_WIDTH), "zeros", trainable=False, name="words")
        self.colour_words = self.add_weight((colours, WORD_WIDTH), "zeros", trainable=False, name="colours")
        # What a thing is called, and whether it is worth a mention.
        self.naming, self.usage = Dial(2, 3), Dial(np.zeros(classes), 8)
        self.accent = Dial(np.zeros((classes, WORD_WIDTH)), 1, 1e-3)
        self.salience, self.notice = Dial([0.5, 1, 0], 3), Dial(np.zeros(classes), 8, 1e-4)
        self.striking = Dial(np.zeros(WORD_WIDTH), 1, 1e-3)
        # How its size and place in the picture draw the eye: at all, as an anchor, and for each relation.
        self.eye, self.anchoring = Dial(np.zeros(_STANCE), 3), Dial(np.zeros(_STANCE), 3)
        self.scanning = Dial(np.zeros((relations, _STANCE)), 3, 1e-4)
        # Its colour.
        self.colouring, self.colour_usage = Dial([1, 0.6], 3), Dial(np.zeros(colours), 3)
        self.tints, self.looks = Dial(4 * SWATCH_COLOURS, 5), Dial(np.zeros((colours, WORD_WIDTH)), 0.3, 1e-3)
        # Which thing a phrase means, and which predicates a relation.
        self.fit, self.sharpness = Dial([1, 0.25, 0.35], 3), Dial(2, 3)
        self.readings = Dial(np.full((relations, relations), -5), 10, 1e-5)
        # Which names a question leads one to expect.
        start = np.random.default_rng(0).normal(0, 0.3, (classes + relations, topics))
        self.topics, self.expected = Dial(start, 3, 1e-3), Dial(np.zeros((topics, classes)), 1, 1e-3)
        self.repeating = Dial(-2, 3)
        # How many there are: in general, and for each noun how faint one may be and how usual 1 to 4 are.
        self.counting = Dial([0.7, 0.05, 0.1, 0.1, 0.1, 0.6, 0.2], 3)
        self.count_usage, self.numbers = (
            Dial(np.zeros(MOST_COUNTED), 3),
            Dial(np.zeros((classes, 5)), 3, 6e-3),
        )
        self.built = True

    def call(self, objects: dict[str, Any]) -> dict[str, Any]:
        features, boxes = objects["features"], objects["boxes"]
        directions, rival = features[..., :WORD_WIDTH], features[..., RIVAL]
        logits = word_logits(features[..., EMBEDDING], self.words)
        spoken = self.naming.value * logits + self.usage.value
        spoken += ops.matmul(directions, ops.transpose(self.accent.value))
        names = ops.softmax(ops.where(logits > rival - _NAMING_MARGIN, spoken, -1e4))

        sides = (boxes[..., 2:] - boxes[..., :2] + 1) / objects["image_size"][:, None]
        sizes = ops.log(ops.maximum(sides[..., 0] * sides[..., 1], TINY)) + 3
        even, by_score, by_size = ops.unstack(self.salience.value)
        salience = even + by_score * rival[..., 0] + by_size * sizes + ops.sum(names * self.notice.value, -1)

        stances = _stances(boxes / ops.tile(objects["image_size"], (1, 2))[:, None])
        salience += ops.sum(stances * self.eye.value, -1) + ops.sum(directions * self.striking.value, -1)

        by_pixels, by_words = ops.unstack(self.colouring.value)
        colours = by_pixels * ops.log(
            ops.matmul(features[..., SWATCHES], ops.softmax(self.tints.value)) + 0.01
        )
        colours += ops.matmul(directions, ops.transpose(by_words * self.colour_words + self.looks.value))
        return {
            "names": names,
            "salience": ops.sigmoid(salience),
            "colours": ops.softmax(colours + self.colour_usage.value),
            "sizes": sizes,
            "stances": stances,
            "looks": ops.normalize(directions),
        }

    def resolve(self, outputs: Mapping[str, Any], program: Mapping[str, Any]) -> dict[str, Any]:
        """Runs B×Q programs as `Programs` makes them.

        Besides the result of `match_phrases`, it gives the probabilities `objects` B×Q×N, `names` B×Q×C,
        `colours` B×Q×11 and `counts` B×Q×12, from 1; and the objects in the order that they are `counted`.
        """
        present = ops.cast(outputs["object_mask"], "float32")[:, None, None]
        scores, nouns, blanks = (
            program["scores"] * present,
            program["nouns"],
            program["blanks"][..., None] > 0,
        )
        named = ops.where(_any(nouns), _per_object(nouns, outputs["names"]) + 0.01, 1.0)
        by_score, by_name, by_size = ops.unstack(self.fit.value)
        logits = by_score * ops.log(scores + TINY) + by_name * ops.log(named)
        prominence = by_size * outputs["sizes"] + ops.sum(outputs["stances"] * self.anchoring.value, -1)
        fits = ops.exp(logits + prominence[:, None, None])
        fits = ops.where(blanks, outputs["salience"][:, None, None], fits) * present
        direct = ops.cast(ops.equal(program["parents"], 0), "float32")[..., None]
        sought_stance = ops.matmul(ops.sum(direct * program["relations"], axis=2), self.scanning.value)
        is_root = ops.cast(ops.equal(ops.arange(ops.shape(fits)[2]), 0), "float32")[:, None]
        fits *= ops.exp(_per_object(sought_stance[:, :, None], outputs["stances"]) * is_root)
        coloured = _per_object(program["colours"], outputs["colours"]) + 0.01
        described = program["fits"] * ops.where(_any(program["colours"]), coloured, 1.0)
        wanted = program["relations"]
        wanted += (1 - wanted) * ops.minimum(ops.matmul(wanted, ops.sigmoid(self.readings.value)), 1.0)
        soft = {**program, "fits": fits * described, "relations": wanted}
        found = match_phrases(
            outputs["pairs"], outputs["predicate_probs"][..., 1:], soft, sharpness=self.sharpness.value
        )

        matches = found["matches"][:, :, 0]
        total = ops.sum(matches, axis=-1, keepdims=True)
        objects = matches / (total + ops.where(blanks[:, :, 0], _NOTHING, 1e-12))
        sought = (rows[:, :, 0] for rows in (scores * described, found["support"], named, nouns))
        counts = self._counts(outputs["looks"], *sought)
        names = self._names(objects, outputs["names"], program, direct)
        colours = ops.matmul(objects, outputs["colours"])
        return found | counts | {"objects": objects, "names": names, "colours": colours}

    def answer_probs(self, outputs: Mapping[str, Any], program: Mapping[str, Any]) -> Any:
        """B×Q×(C+11+12): names, colours and counts."""
        found = self.resolve(outputs, program)
        return ops.concatenate([found[name] for name in ("names", "colours", "counts")], axis=-1)

    def loss_of(self, targets: Mapping[str, Any], outputs: Mapping[str, Any]) -> Any:
        """`targets` hold the programs, and the right `answers` in the shape of `answer_probs`."""
        right = ops.sum(self.answer_probs(outputs, targets) * targets["answers"], axis=-1)
        asked = ops.max(targets["answers"], axis=-1)
        dials = (each for each in vars(self).values() if isinstance(each, Dial) and each.pull)
        strain = sum(dial.pull * ops.sum(ops.square(dial.bias)) for dial in dials)
        return weighted_mean(-ops.log(right + _SLIP) + strain, asked)

    def _names(self, objects: Any, names: Any, program: Mapping[str, Any], direct: Any) -> Any:
        """People expect a picture on a wall, and seldom answer with a word of the question."""
        asked = ops.concatenate([program["nouns"], program["relations"]], axis=-1)
        topic = ops.sum(direct * ops.tanh(ops.matmul(asked, self.topics.value)), axis=2)
        repeated = self.repeating.value * ops.max(program["nouns"][:, :, 1:], axis=2)
        weights = ops.matmul(objects, names) * ops.exp(ops.matmul(topic, self.expected.value) + repeated)
        return weights * ops.sum(objects, -1, keepdims=True) / (ops.sum(weights, -1, keepdims=True) + 1e-12)

    def _counts(self, looks: Any, scores: Any, support: Any, named: Any, nouns: Any) -> dict[str, Any]:
        """A count of k stands for the k best objects, and its logit is the sum of theirs."""
        even, by_score, by_rank, by_support, by_name, by_likeness, by_step = ops.unstack(self.counting.value)
        usual = ops.matmul(nouns / ops.maximum(ops.sum(nouns, -1, keepdims=True), 1.0), self.numbers.value)
        own = ops.log(scores + TINY)
        best = ops.max(own, axis=-1, keepdims=True)
        # Things that people count look alike.
        typical = ops.matmul(ops.exp(2 * (own - best)), looks)
        likeness = ops.matmul(ops.normalize(typical), ops.swapaxes(looks, 1, 2)) - 1
        logits = even + usual[..., :1] + by_score * own + by_rank * (own - best) + by_likeness * 5 * likeness
        logits += by_support * ops.log(support / (ops.max(support, axis=-1, keepdims=True) + TINY) + 0.01)
        logits = ops.where(scores >= _LEAST_COUNTED, logits + by_name * ops.log(named), -30.0)
        logits = ops.pad(logits, [(0, 0), (0, 0), (0, MOST_COUNTED + 1)], constant_values=-30.0)
        ranked, counted = ops.top_k(logits, MOST_COUNTED + 1)
        # And a count tends to end where the next object is much worse.
        steps = ops.minimum(ranked[..., :-1] - ranked[..., 1:], 3.0)
        totals = ops.cumsum(ranked[..., :-1], axis=-1) + by_step * steps + self.count_usage.value
        totals += ops.pad(usual[..., 1:], [(0, 0), (0, 0), (0, MOST_COUNTED - 4)])
        return {"counts": ops.softmax(totals), "counted": counted}


def _stances(shares: Any) -> Any:
    """B×N×7, each about unit size: a box's sides and height, how far out it lies, and how it is cut off."""
    sides = ops.log(ops.maximum(shares[..., 2:] - shares[..., :2], 0.01)) + 1.8
    centres = shares[..., :2] + shares[..., 2:] - 1
    cuts = ops.sum(ops.cast((shares < 0.02) | (shares > 0.98), "float32"), -1, keepdims=True)
    oddness = ops.square(ops.sum(sides, -1, keepdims=True)) / 4
    return ops.concatenate([sides, 2 * centres[..., 1:], 3 * centres**2 - 1, cuts - 0.5, oddness - 0.5], -1)


def _per_object(words: Any, probs: Any) -> Any:
    """B×Q×S×K and B×N×K → B×Q×S×N."""
    return ops.einsum("bqsk,bnk->bqsn", words, probs)


def _any(rows: Any) -> Any:
    return ops.max(rows, axis=-1, keepdims=True) > 0
