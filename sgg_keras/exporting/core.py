"""What every export computes, in `keras.ops` and over ids. A target adds its own inputs and names."""

from collections.abc import Mapping
from typing import Any

import keras
import numpy as np
from keras import ops

from sgg_keras.inference.relaters.choosing import relater_for
from sgg_keras.inference.relaters.relater import TOP
from sgg_keras.language.lexicon import Lexicon
from sgg_keras.language.parsing.known import split_words
from sgg_keras.layers.question_head import QuestionHead
from sgg_keras.layers.reporting import Tensors, reported, with_labels
from sgg_keras.layers.triplet_ranking import TripletRanking
from sgg_keras.models.preparing import check_needs_no_truth
from sgg_keras.models.relation_model import RelationModel
from sgg_keras.models.squat.label_encoders import no_words
from sgg_keras.models.storage import plain_copy


class Core:
    """A model in float32 and with its calibration, finding its own objects if it can.

    Attributes:
        inputs: What `relations` takes, as `keras.KerasTensor`s: pictures if `picture_format` is set,
            and otherwise objects.
        head: Its `predicates` are those that a question may name, and its `names` those of the answers.
    """

    def __init__(self, model: RelationModel) -> None:
        check_needs_no_truth(model)
        self.model = model if _is_float32(model) else plain_copy(model)
        self.vocabulary, self.picture_format = model.vocabulary, model.picture_format
        self.relater = relater_for(self.model, portable=True)
        mode = "sgdet" if self.picture_format else "predcls"
        self.inputs, self._seen = self.relater.inputs(mode), self.relater.seen_threshold(mode)
        self.inputs = {name: tensor for name, tensor in self.inputs.items() if name != "words"}
        self.head = QuestionHead(self.vocabulary, self._seen, model.calibration.relation_threshold)
        self._ranking = TripletRanking(TOP, threshold=model.calibration.relation_threshold)

    def relations(self, inputs: Mapping[str, Any]) -> Tensors:
        """The reported relation output. Given boxes are clipped for the model, and come back as they were."""
        inputs, given = {name: inputs[name] for name in self.inputs}, {}
        if "boxes" in inputs:
            given["boxes"] = inputs["boxes"]
            inputs["boxes"] = ops.clip(given["boxes"], 0, ops.tile(inputs["image_size"] - 1, (1, 2))[:, None])
        if self.model.takes("words"):
            inputs["words"] = no_words(inputs["boxes"])
        outputs, model = self.relater.run(inputs) | given, self.model
        return reported(outputs, model.predicate_counts, model.calibration.balance, self._seen)

    def graph(self, relations: Tensors) -> Tensors:
        """The objects, with `num_objects`, and the triplets as `TripletRanking` gives them."""
        objects = {
            name: relations[name] for name in ("labels", "object_scores", "boxes") if name in relations
        }
        count = ops.sum(ops.cast(relations["object_mask"], "int32"), axis=1)
        return objects | {"num_objects": count} | self._ranking.call(dict(self.relater.told(relations)))

    def ask(
        self, relations: Tensors, subject: Any, predicate: Any, target: Any, blanks: Any, labels: Any = None
    ) -> Tensors:
        """As `QuestionHead`. `labels` B×N are those of given objects, as columns of `subject`."""
        if labels is not None:
            relations = with_labels(relations, labels, ops.shape(subject)[1])
        # A predicate stands for its synonyms too, or `under` would not agree with `above`.
        names = self.head.predicates
        lexicon = Lexicon((), names)
        synonyms = np.array([np.isin(names, [*lexicon.predicates(split_words(name))]) for name in names])
        meant = ops.any(ops.logical_and(predicate[..., None], synonyms), axis=1)
        return self.head.call(relations, subject, meant, target, blanks)


def _is_float32(layer: keras.layers.Layer) -> bool:
    return layer.compute_dtype == "float32" and all(map(_is_float32, getattr(layer, "layers", ())))
