"""The functions that a SavedModel serves: from a request's bytes and names to a reply of names."""

from collections.abc import Callable, Mapping
from typing import Any, TypeAlias

import numpy as np
import tensorflow as tf

from sgg_keras.exporting.saved_model import request_checks
from sgg_keras.exporting.saved_model.pictures import prepare, prepare_batch
from sgg_keras.graphs.vocabulary import UNKNOWN
from sgg_keras.inference.answers.observation import LEAST_SCORE
from sgg_keras.inference.predictor import TOP
from sgg_keras.language.answer import STATUSES
from sgg_keras.language.lexicon import Lexicon, split_words
from sgg_keras.layers.detected_objects import seen_only
from sgg_keras.layers.question_head import QuestionHead
from sgg_keras.layers.triplet_ranking import TripletRanking
from sgg_keras.models.relation_model import RelationModel

Tensors: TypeAlias = dict[str, Any]

QUESTION = ("subject", "predicate", "object")
_RELATION_OUTPUT = (
    *("object_probs", "object_mask", "labels", "object_scores", "boxes"),
    *("pairs", "pair_mask", "predicate_probs"),
)


class Signatures:
    """Traces `serving_default` and `ask` into `functions`. They share one trace of the model."""

    def __init__(self, model: RelationModel) -> None:
        self.model, calibration = model, model.calibration
        self.ranking = TripletRanking(TOP, threshold=calibration.relation_threshold)
        seen = 0.0 if model.takes("boxes") else calibration.seen_threshold
        self.head = QuestionHead(model.vocabulary, seen, calibration.relation_threshold)
        scene = _scene_inputs(model)
        self._relate = tf.function(self._relations, autograph=False)
        ask = _traced(self._ask, scene | {name: ([None], tf.string) for name in QUESTION})
        # A model that takes a question has no graph to give, so a request that names no signature asks.
        default = ask if model.takes("question") else _traced(self._graph, scene)
        self.functions = {"serving_default": default, "ask": ask}

    def _graph(self, request: Tensors) -> Tensors:
        vocabulary, relations = self.model.vocabulary, self._relate(request)
        ranked, mask = self.ranking.call(relations), relations["object_mask"]
        # Real objects move to the front, as in a `SceneGraph`.
        present = tf.cast(mask, tf.int32)
        order = tf.math.top_k(present, tf.shape(present)[1]).indices
        places = tf.cumsum(present, axis=1, exclusive=True)
        counts = tf.reduce_sum(present, axis=1)
        names = (
            relations["names"] if "names" in relations else tf.gather(vocabulary.labels, relations["labels"])
        )
        objects = {"labels": names} | {
            name: relations[name] for name in ("boxes", "object_scores") if name in relations
        }
        triplets = {
            "subjects": tf.gather(places, ranked["subjects"], batch_dims=1),
            "objects": tf.gather(places, ranked["objects"], batch_dims=1),
            "predicates": tf.gather(["", *vocabulary.predicates], ranked["predicates"]),
            "relation_scores": ranked["relation_scores"],
        }
        # One column stays, so that no reply holds a tensor without elements.
        order = order[:, : tf.maximum(tf.reduce_max(counts), 1)]
        width = tf.maximum(tf.reduce_max(ranked["num_relations"]), 1)
        return {
            **{name: tf.gather(_masked(rows, mask), order, batch_dims=1) for name, rows in objects.items()},
            **{name: rows[:, :width] for name, rows in triplets.items()},
            "num_objects": counts,
            "num_relations": ranked["num_relations"],
        }

    def _ask(self, request: Tensors) -> Tensors:
        model, head = self.model, self.head
        subject, predicate, target = (request[name][:, None] for name in QUESTION)
        blanks = tf.concat([subject, predicate, target], axis=1) == ""
        if model.takes("question") and "presence_logits" not in model.output:
            request_checks.require(
                ~tf.reduce_any(blanks[:, ::2]),
                "This model cannot tell what is in a picture. Name both subject and object.",
            )
        relations = self._relate({name: rows for name, rows in request.items() if name not in QUESTION})
        names = tf.tile([head.names], [tf.shape(subject)[0], 1])
        if "names" in relations:
            names = tf.concat([names, relations["names"]], axis=1)
        labels = names[:, len(head.predicates) :]
        if "names" in relations:
            # A label that the model does not know takes the column of the first object that has it.
            columns = tf.argmax(relations["names"][..., None] == labels[:, None], axis=2)
            scores = tf.maximum(relations["object_scores"], LEAST_SCORE)[..., None]
            relations = relations | {"object_probs": tf.one_hot(columns, tf.shape(labels)[1]) * scores}
        # A predicate stands for its synonyms too, or `under` would not agree with `above`.
        lexicon = Lexicon((), head.predicates)
        synonyms = [
            np.isin(head.predicates, [*lexicon.predicates(split_words(name))]) for name in head.predicates
        ]
        meant = tf.reduce_any((predicate == head.predicates)[..., None] & np.array(synonyms), axis=1)
        found = head.call(relations, subject == labels, meant, target == labels, blanks)
        answers = tf.gather(names, tf.maximum(found["answers"], 0), batch_dims=1)
        return {
            "answers": _masked(answers, found["answers"] >= 0),
            "scores": found["scores"],
            "status": tf.gather(STATUSES, found["status"]),
        }

    def _relations(self, request: Tensors) -> Tensors:
        """The balanced relation output. Given objects keep their `boxes`, and their labels as `names`."""
        if not self.model.takes("image"):
            return self._of_objects(request)
        files, sizing = request["image_bytes"], self.model.picture_format
        assert sizing is not None
        if sizing.square:
            return self._run(prepare_batch(files, sizing))

        def of_one(entry: tuple[Any, Any]) -> Tensors:
            inputs = {name: tensor[None] for name, tensor in prepare(*entry, sizing).items()}
            return {name: tensor[0] for name, tensor in self._run(inputs).items()}

        # One at a time: padding pictures of different shapes to one would waste up to half of the work.
        specs = {
            name: tf.RaggedTensorSpec([None, *output.shape[2:]], output.dtype, ragged_rank=0)
            for name, output in self.model.output.items()
            if name in _RELATION_OUTPUT
        }
        entries = files, tf.range(tf.size(files))
        rows = tf.map_fn(of_one, entries, fn_output_signature=specs, parallel_iterations=1)
        return {name: ragged.to_tensor() for name, ragged in rows.items()}

    def _of_objects(self, request: Tensors) -> Tensors:
        with tf.control_dependencies(request_checks.check_object_shapes(request)):
            # The model needs room for one pair, and no more padding than the fullest instance has.
            mask = tf.sequence_mask(
                request["num_objects"], tf.maximum(tf.reduce_max(request["num_objects"]), 2)
            )
            given = {"image_size": request["image_size"]}
            for name in request.keys() - {"image_size", "num_objects"}:
                rows = request[name]
                spare = tf.zeros([tf.shape(rows)[0], 2, *rows.shape[2:]], rows.dtype)
                given[name] = _masked(tf.concat([rows, spare], axis=1)[:, : tf.shape(mask)[1]], mask)
        with tf.control_dependencies(request_checks.check_objects(given, mask)):
            known = given["labels"][..., None] == self.model.vocabulary.labels
            ids = tf.argmax(known, axis=2, output_type=tf.int32)
            inputs = given | {
                "boxes": tf.clip_by_value(
                    given["boxes"], 0, tf.tile(given["image_size"] - 1, [1, 2])[:, None]
                ),
                "labels": tf.where(tf.reduce_any(known, axis=2), ids, UNKNOWN),
                "object_mask": mask,
            }
        return self._run(inputs) | {"boxes": given["boxes"], "names": given["labels"]}

    def _run(self, inputs: Tensors) -> Tensors:
        model = self.model
        if model.takes("question"):
            every_pair = np.argwhere(~np.eye(len(model.vocabulary.labels), dtype=bool)).astype(np.int32)
            inputs = inputs | {"question": tf.tile(every_pair[None], [tf.shape(inputs["image"])[0], 1, 1])}
        outputs = model.with_balance(model({name: inputs[name] for name in model.input}, training=False))
        if model.takes("question"):
            # One object for each class, so that a pair and its reverse are about the same two.
            classes = tf.argmax(outputs["object_probs"], axis=2, output_type=tf.int32)
            best = tf.reduce_max(outputs["object_probs"], axis=1)
            outputs |= {
                "object_probs": tf.linalg.diag(best),
                "object_mask": best > 0,
                "pairs": tf.gather(classes, outputs["pairs"], batch_dims=1),
            }
        elif not model.takes("boxes"):
            outputs = seen_only(outputs, model.calibration.seen_threshold)
        return {name: outputs[name] for name in _RELATION_OUTPUT if name in outputs}


def _scene_inputs(model: RelationModel) -> dict[str, tuple[list[int | None], Any]]:
    if model.takes("image"):
        return {"image_bytes": ([None], tf.string)}
    inputs: dict[str, tuple[list[int | None], Any]] = {
        "boxes": ([None, None, 4], tf.float32),
        "labels": ([None, None], tf.string),
        "object_scores": ([None, None], tf.float32),
        "num_objects": ([None], tf.int32),
        "image_size": ([None, 2], tf.float32),
    }
    if model.takes("features"):
        inputs["features"] = (list(model.input["features"].shape), tf.float32)
    return inputs


def _traced(function: Callable[[Tensors], Tensors], inputs: Mapping[str, tuple[Any, Any]]) -> Any:
    def serve(**request: Any) -> Tensors:
        with tf.control_dependencies([request_checks.check_batch(request)]):
            # A server does not hold a request to the shapes of the signature.
            request = {name: tf.ensure_shape(rows, rows.shape, name=name) for name, rows in request.items()}
        return function(request)

    specs = {name: tf.TensorSpec(shape, dtype, name) for name, (shape, dtype) in inputs.items()}
    return tf.function(serve, autograph=False).get_concrete_function(**specs)


def _masked(rows: Any, mask: Any) -> Any:
    """`rows` B×N or B×N×D, with zeros or empty strings where `mask` B×N is false."""
    return tf.where(mask if rows.shape.rank == 2 else mask[..., None], rows, tf.zeros((), rows.dtype))
