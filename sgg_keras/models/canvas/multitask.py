"""One trunk that finds the items of a canvas, relates every pair and answers questions."""

from typing import Any

import keras
import numpy as np
from keras import layers, ops

from sgg_keras.data.synthetic.fashion_mnist import ITEM_SIZE
from sgg_keras.errors import InputError
from sgg_keras.layers.indexing import gather
from sgg_keras.layers.relation_output import RelationOutput
from sgg_keras.layers.truth_matching import TruthMatching
from sgg_keras.models.canvas import heads
from sgg_keras.models.canvas.item_check import CheckedOutput
from sgg_keras.models.canvas.mirroring import MirrorMean, WithMirrors
from sgg_keras.models.canvas.model import CanvasModel, Parts, Tensors
from sgg_keras.models.canvas.trunk import Trunk, dense_layers, logits, pooled
from sgg_keras.models.losses import binary_cross_entropy, cross_entropy, weighted_mean
from sgg_keras.models.relation_model import RelationModel


@keras.saving.register_keras_serializable("sgg_keras")
class MultitaskCnn(CanvasModel):
    """Slides an item-sized window over a map of features, so items may lie anywhere.

    With a `finder`, that makes the map, and the trunk sees each item cut out, alike wherever it lies.

    Besides the relation output it gives `answer_probs` B×C×C×(R+1), the learnt question head's answer
    for each two classes.
    """

    @staticmethod
    def _head(parts: Parts) -> tuple[Tensors, Tensors]:
        image, trunk, holds, settings, vocabulary, max_items = parts
        features = (Trunk(settings.finder) if settings.finder else trunk)(image)
        size, classes = image.shape[1], len(vocabulary.labels)
        stride = round(size / features.shape[1])
        if len(features.shape) != 4 or stride not in (2, 4) or size % stride:
            raise InputError(
                f"model.{'finder' if settings.finder else 'blocks'} of a multitask model must shrink the "
                f"canvas exactly 2 or 4 times, but shrink {size} pixels to {features.shape[1:]}."
            )
        places = layers.Conv2D(16, ITEM_SIZE // stride, activation="relu")(layers.Conv2D(8, 1)(features))
        places = logits(places, 3)
        slots = heads.ItemSlots(max_items, ITEM_SIZE, stride)(features, places)

        windows, mirrored = slots["windows"], settings.mirrored and bool(settings.finder)
        if settings.finder:
            cut = heads.CutItems(ITEM_SIZE)(image, slots["boxes"])
            items = pooled(trunk(WithMirrors()(cut) if mirrored else cut), settings)
            windows = ops.reshape(items, (-1, max_items, items.shape[-1]))
        hidden = dense_layers(windows, settings.dense, settings)
        hidden = MirrorMean()(hidden) if mirrored else hidden
        object_logits = logits(hidden, classes)
        bearings = layers.Dense(32, "relu")(8 * heads.PairBearings()(slots["boxes"], slots["pairs"]))
        predicate_logits = logits(bearings, len(vocabulary.predicates))
        predicate_probs = heads.without_background(ops.softmax(predicate_logits))
        found = {
            "object_probs": ops.softmax(object_logits) * ops.expand_dims(ops.sigmoid(slots["logits"]), -1),
            "object_mask": slots["logits"] > 0,
            "boxes": slots["boxes"],
            "pairs": slots["pairs"],
            "predicate_probs": predicate_probs,
        }
        outputs = CheckedOutput()(found, holds)
        answering = heads.LearntAnswers(classes)
        answers = answering(hidden, object_logits, slots["logits"], slots["pairs"], predicate_probs)
        for_loss = {"places": places, "object_logits": object_logits, "predicate_logits": predicate_logits}
        return {}, {**outputs, "answer_probs": answers, **for_loss}

    def asking(self) -> RelationModel:
        """The trunk with its learnt question head, shaped like experiment two's model."""
        question = keras.Input((None, 2), dtype="int32", name="question")
        presence = ops.cast(ops.any(self.output["object_mask"], axis=1, keepdims=True), "float32")
        objects = heads.AskedObjects(len(self.vocabulary.labels))(question, presence)
        answers = heads.AnswerLookup()(self.output["answer_probs"], question)
        outputs = RelationOutput()({**objects, "predicate_probs": answers})
        return RelationModel({**self.input, "question": question}, outputs, self.vocabulary, "asking")

    def _canvas_loss(self, targets: Tensors, outputs: Tensors) -> Any:
        match = TruthMatching().call(outputs, targets)
        labels = gather(targets["true_labels"], match["matches"])
        naming = cross_entropy(labels, outputs["object_logits"], self.settings.label_smoothing)
        relating = cross_entropy(match["predicates"] - 1, outputs["predicate_logits"])
        answers = heads.AnswerLookup().call(outputs["answer_probs"], targets["question"])
        answering = cross_entropy(targets["answers"], ops.log(answers + 1e-9))
        return (
            2 * weighted_mean(naming, match["matched"])
            + weighted_mean(relating, match["predicates"] > 0)
            + weighted_mean(answering, targets["answers"] > 0)
            + self._place_loss(targets, outputs["places"])
        )

    def _marks(self, targets: Tensors, outputs: Tensors) -> tuple[Any, Any]:
        match, found = TruthMatching().call(outputs, targets), outputs["object_mask"]
        named = ops.equal(outputs["labels"], gather(targets["true_labels"], match["matches"]))
        related = ops.equal(ops.argmax(outputs["predicate_probs"], axis=-1), match["predicates"])
        counts = [ops.sum(ops.cast(mask, "int32"), axis=1) for mask in (found, targets["true_mask"])]
        each = [(named & match["matched"]) | ~found, related | ~outputs["pair_mask"]]
        return ops.all(ops.concatenate(each, axis=1), axis=1) & ops.equal(*counts), None

    def _place_loss(self, targets: Tensors, places: Any) -> Any:
        """A window should fire, and point at the item, when it lies less than one cell from one."""
        side = places.shape[1]
        stride = (self.picture_format.long_side - ITEM_SIZE) / (side - 1)
        cells = np.indices((side, side), np.float32).reshape(2, -1)[::-1].T
        places = ops.reshape(places, (-1, side * side, 1, 3))
        offsets = targets["true_boxes"][:, None, :, :2] / stride - cells[:, None]
        near = ops.logical_and(ops.max(ops.abs(offsets), axis=-1) < 1, targets["true_mask"][:, None])
        firing = binary_cross_entropy(ops.any(near, axis=-1), places[:, :, 0, 0])
        pointing = ops.sum(ops.square(places[..., 1:] - offsets), axis=-1)
        return 8 * ops.mean(firing) + weighted_mean(pointing, near)
