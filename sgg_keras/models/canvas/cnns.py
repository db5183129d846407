"""Swingler and Bath's two experiments, as standard CNNs.

The heads are told nothing of positions. In our own configs, though, the trunk's last convolution (7×7 with
stride 7, on a 14×14 map) has exactly one cell for each quadrant of a 56×56 canvas.
"""

from typing import Any

import keras
from keras import layers, ops

from sgg_keras.layers.relation_output import RelationOutput
from sgg_keras.models.canvas.heads import AskedObjects, split_description, without_background
from sgg_keras.models.canvas.item_check import CheckedOutput
from sgg_keras.models.canvas.mirroring import MirroredDescription, WithMirrors
from sgg_keras.models.canvas.model import CanvasModel, Parts, Tensors
from sgg_keras.models.canvas.trunk import activated, dense_layers, logits, pooled
from sgg_keras.models.losses import binary_cross_entropy, cross_entropy, weighted_mean


@keras.saving.register_keras_serializable("sgg_keras")
class DescribingCnn(CanvasModel):
    """Experiment one: names two items and where the first lies as seen from the second."""

    @staticmethod
    def _head(parts: Parts) -> tuple[Tensors, Tensors]:
        image, trunk, holds, settings, vocabulary, _ = parts
        features = trunk(WithMirrors()(image) if settings.mirrored else image)
        hidden = dense_layers(pooled(features, settings), settings.dense, settings)
        classes, predicates = len(vocabulary.labels), len(vocabulary.predicates)
        object_logits = ops.reshape(logits(hidden, 2 * classes), (-1, 2, classes))
        predicate_logits = ops.reshape(logits(hidden, predicates), (-1, 1, predicates))
        if settings.mirrored:
            object_logits, predicate_logits = MirroredDescription(vocabulary)(object_logits, predicate_logits)
        probabilities = ops.sigmoid if settings.paper else ops.softmax
        object_probs = probabilities(object_logits)
        predicate_probs = without_background(probabilities(predicate_logits))
        outputs = CheckedOutput()({"object_probs": object_probs, "predicate_probs": predicate_probs}, holds)
        return {}, {**outputs, "object_logits": object_logits, "predicate_logits": predicate_logits}

    def _canvas_loss(self, targets: Tensors, outputs: Tensors) -> Any:
        parts = self._beside_logits(targets, outputs)
        if self.settings.paper:
            each = [binary_cross_entropy(ops.one_hot(ids, x.shape[-1]), x) for ids, x in parts]
            count = sum(x.shape[1] * x.shape[2] for _, x in parts)
            return ops.mean(sum(ops.sum(part, axis=(1, 2)) for part in each)) / count
        each = [cross_entropy(ids, x, self.settings.label_smoothing) for ids, x in parts]
        return ops.mean(sum(ops.sum(part, axis=1) for part in each))

    def _marks(self, targets: Tensors, outputs: Tensors) -> tuple[Any, Any]:
        right = [ops.equal(ids, ops.argmax(x, axis=-1)) for ids, x in self._beside_logits(targets, outputs)]
        return ops.all(ops.concatenate(right, axis=1), axis=1), None

    @staticmethod
    def _beside_logits(targets: Tensors, outputs: Tensors) -> list[tuple[Any, Any]]:
        return [
            (targets["true_labels"], outputs["object_logits"]),
            (targets["true_predicates"][:, 0, 1:] - 1, outputs["predicate_logits"]),
        ]

    def _named_targets(self, x: Any, y: Any) -> Tensors:
        if isinstance(y, dict):
            return y
        names, relation = split_description(y, len(self.vocabulary.labels))
        predicates = ops.pad(ops.argmax(relation, axis=-1)[..., None] + 1, [(0, 0), (0, 1), (1, 0)])
        return {"true_labels": ops.argmax(names, axis=-1), "true_predicates": predicates}


@keras.saving.register_keras_serializable("sgg_keras")
class QuestionCnn(CanvasModel):
    """Experiment two: says where one named item lies as seen from another.

    `question` is B×Q×2 class ids, so that one pass of the trunk serves several questions.
    """

    @staticmethod
    def _head(parts: Parts) -> tuple[Tensors, Tensors]:
        image, trunk, holds, settings, vocabulary, _ = parts
        features, classes = trunk(image), len(vocabulary.labels)
        question = keras.Input((None, 2), dtype="int32", name="question")
        extra = {}
        if not settings.paper:
            each = logits(features, classes)
            is_map = len(each.shape) == 4
            extra["presence_logits"] = layers.GlobalMaxPooling2D(dtype="float32")(each) if is_map else each
        # One dense layer over the canvas and the two one-hot vectors, with the canvas's share computed once.
        joined = ops.expand_dims(layers.Dense(settings.dense[0])(pooled(features, settings)), 1)
        for role in range(2):
            start = keras.initializers.RandomNormal(stddev=0.5)
            joined = joined + layers.Embedding(classes, settings.dense[0], start)(question[..., role])
        hidden = dense_layers(activated(joined, settings), settings.dense[1:], settings)
        predicate_logits = logits(hidden, len(vocabulary.predicates))
        presence = (ops.sigmoid(extra["presence_logits"]), holds) if extra else ()
        objects = AskedObjects(classes)(question, *presence)
        predicate_probs = without_background(ops.softmax(predicate_logits))
        outputs = RelationOutput()({**objects, "predicate_probs": predicate_probs})
        return {"question": question}, {**outputs, **extra, "predicate_logits": predicate_logits}

    def _canvas_loss(self, targets: Tensors, outputs: Tensors) -> Any:
        answers = targets["answers"]
        each = cross_entropy(answers - 1, outputs["predicate_logits"], self.settings.label_smoothing)
        loss = weighted_mean(each, answers > 0)
        if self.settings.paper:
            return loss
        present = ops.max(ops.one_hot(targets["true_labels"], len(self.vocabulary.labels)), axis=1)
        return loss + ops.mean(ops.sum(binary_cross_entropy(present, outputs["presence_logits"]), axis=1)) / 2

    def _marks(self, targets: Tensors, outputs: Tensors) -> tuple[Any, Any]:
        answers = targets["answers"]
        return ops.equal(answers - 1, ops.argmax(outputs["predicate_logits"], axis=-1)), answers > 0

    def _named_inputs(self, x: Any) -> Tensors:
        if isinstance(x, dict):
            return x
        image, names = x
        question = ops.argmax(ops.reshape(names, (-1, 1, 2, len(self.vocabulary.labels))), axis=-1)
        return {"image": image, "question": question}

    def _named_targets(self, x: Any, y: Any) -> Tensors:
        if isinstance(y, dict):
            return y
        # An item that is there is asked about two times in three, which is enough to learn what is there.
        asked = self._named_inputs(x)["question"][:, 0]
        return {"answers": ops.argmax(y, axis=-1)[:, None] + 1, "true_labels": asked}
