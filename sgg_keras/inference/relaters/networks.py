"""The kinds of model that are Keras networks."""

import logging
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from keras import ops

from sgg_keras.compiling import compiled
from sgg_keras.data.formats.sizes import with_sizes
from sgg_keras.errors import InputError
from sgg_keras.graphs.scene_graph import SceneGraph
from sgg_keras.inference.answers.observation import Observation, widened
from sgg_keras.inference.relaters.relater import TOP, Relater, Request
from sgg_keras.language.program import Form, Question
from sgg_keras.layers.reporting import Tensors, by_class, with_labels
from sgg_keras.models.backend import to_numpy
from sgg_keras.models.decoding import predicted_graphs, report
from sgg_keras.models.preparing import inputs_for
from sgg_keras.models.relation_model import RelationModel
from sgg_keras.models.squat.object_model import ObjectModel
from sgg_keras.models.squat.over_detector import DetectorSquat, mode_inputs, relate

logger = logging.getLogger(__name__)


class Analysis(NamedTuple):
    """The relation output for `scenes`, whose own objects count as far as `mode` is given them."""

    scenes: Sequence[SceneGraph]
    outputs: Mapping[str, Any]
    mode: str


class NetworkRelater(Relater):
    """Runs a model as it is. Graphs, answers and edges all come from `analyse`, and exports from `run`.

    Attributes:
        gives_graphs: False if it only answers questions.
        tells_presence: False if it takes whatever a question names to be there.
    """

    model: RelationModel
    gives_graphs = True
    tells_presence = True

    def __init__(self, model: RelationModel) -> None:
        self.model, self.vocabulary, self.modes = model, model.vocabulary, model.modes
        self.picture_format = model.picture_format
        self.selects_edges = "kept_edges" in model.output
        self._met_unknown_label = False

    def inputs(self, mode: str) -> Tensors:
        """What `run` takes in this mode, as `keras.KerasTensor`s."""
        return dict(self.model.input)

    def run(self, inputs: Mapping[str, Any]) -> Tensors:
        """The relation output for one batch. It uses only `keras.ops`, so that an export can trace it."""
        return self.model.run(inputs)

    def analyse(self, scenes: Sequence[SceneGraph], request: Request) -> Analysis:
        mode = request.mode or self.modes[0]
        inputs = inputs_for(self.model, scenes if mode == "sgdet" else with_sizes(scenes), self.inputs(mode))
        if mode == "predcls" and "words" not in inputs and not self._met_unknown_label:
            unknown = {label for scene in scenes for label in scene.labels} - set(self.vocabulary.labels)
            if unknown:
                self._met_unknown_label = True
                logger.warning(
                    "Labels that this model does not know, such as %r, count by their box alone.",
                    min(unknown),
                )
        return Analysis(scenes, self.run(inputs), mode)

    def told(self, outputs: Mapping[str, Any]) -> Mapping[str, Any]:
        """The relation output as far as a graph tells it. Questions read all of it. Only `keras.ops`."""
        return outputs

    def seen_threshold(self, mode: str) -> float:
        """Objects that are given count whatever their scores."""
        return self.model.calibration.seen_threshold if mode == "sgdet" else 0.0

    def graphs(self, scenes: Sequence[SceneGraph], request: Request) -> list[SceneGraph]:
        scenes, outputs, mode = self.analyse(scenes, request)
        return predicted_graphs(
            self.model,
            scenes,
            outputs if request.top else self.told(outputs),
            rankings=((request.top or TOP, 1),),
            balance=request.balance,
            threshold=0.0 if request.top else None,
            seen_threshold=0.0 if request.top else self.seen_threshold(mode),
            mode=mode,
        )

    def observe(self, scene: SceneGraph, request: Request) -> Observation:
        (scene,), outputs, mode = self.analyse([scene], request)
        relations, _ = report(self.model, outputs, seen_threshold=self.seen_threshold(mode))
        vocabulary, labels = self.vocabulary, relations["labels"].copy()
        if mode == "predcls":
            vocabulary = widened(vocabulary, scene.labels)
            labels[0, : len(scene.labels)] = vocabulary.label_ids(scene.labels)
        if mode != "sgdet":
            relations = to_numpy(with_labels(relations, labels, len(vocabulary.labels)))
        return Observation.of_report(relations, scene, vocabulary, given=mode != "sgdet")

    def edges(self, scene: SceneGraph, request: Request) -> tuple[SceneGraph, np.ndarray, np.ndarray]:
        scenes, outputs, mode = self.analyse([scene], request)
        seen, rankings = self.seen_threshold(mode), ((request.top, 1),)
        (graph,) = predicted_graphs(
            self.model, scenes, outputs, rankings=rankings, seen_threshold=seen, mode=mode
        )
        relations, _ = report(self.model, outputs, seen_threshold=seen)
        weighed = relations["pair_mask"]
        return graph, relations["pairs"][weighed], ops.convert_to_numpy(outputs["kept_edges"])[weighed]


class BoxRelater(NetworkRelater):
    """A head without a detector."""

    model: ObjectModel
    _said_pairs_are_cut = False

    def analyse(self, scenes: Sequence[SceneGraph], request: Request) -> Analysis:
        most = max(len(scene.labels) for scene in scenes)
        if most * (most - 1) > self.model.max_pairs and not self._said_pairs_are_cut:
            self._said_pairs_are_cut = True
            logger.warning(
                "%d objects make more than %d pairs: relating the most confident, then the nearest.",
                most,
                self.model.max_pairs,
            )
        return super().analyse(scenes, request)


class DetectorRelater(NetworkRelater):
    """A head over a detector, with a trace of its own for each mode, in the detector's `precision`."""

    model: DetectorSquat

    def __init__(self, model: DetectorSquat, precision: str) -> None:
        super().__init__(model)
        self._relate = partial(relate, model.detector, model.head, precision=precision)
        self._inputs = {mode: mode_inputs(model.picture_format, mode) for mode in self.modes}
        self._traces: dict[tuple[frozenset[str], float], Callable[..., Tensors]] = {}

    def inputs(self, mode: str) -> Tensors:
        return self._inputs[mode]

    def run(self, inputs: Mapping[str, Any]) -> Tensors:
        # The detector may cut at the seen threshold, which is then a constant in the trace.
        key = frozenset(inputs), self.model.calibration.seen_threshold
        if key not in self._traces:
            declared = {name: self._inputs["predcls"][name] for name in inputs}
            self._traces[key] = compiled(self._relate, [declared])
        return self._traces[key](dict(inputs))


class QuestionRelater(NetworkRelater):
    """A model that takes a question. It is asked about every two classes, which become its objects."""

    gives_graphs = False

    def __init__(self, model: RelationModel) -> None:
        super().__init__(model)
        self.tells_presence = "presence_logits" in model.output
        self._trace = compiled(self._ask_everything, [self.inputs("sgdet")])

    def inputs(self, mode: str) -> Tensors:
        return {"image": self.model.input["image"]}

    def run(self, inputs: Mapping[str, Any]) -> Tensors:
        return self._trace(dict(inputs))

    def check_request(self, request: Request) -> None:
        raise InputError("This model only answers questions: use `ask`, or predict with `spatial_multitask`.")

    def check_question(self, question: Question) -> None:
        if self.tells_presence:
            return
        if question.form not in (Form.RELATION, Form.CHECK):
            raise InputError(f"This model cannot tell what is in a picture. Name two things: {Form.RELATION}")
        logger.warning("This model cannot tell what is in a picture, and takes both things to be there.")

    def _ask_everything(self, inputs: Tensors) -> Tensors:
        pairs = np.argwhere(~np.eye(len(self.vocabulary.labels), dtype=bool)).astype(np.int32)
        question = ops.zeros_like(inputs["image"][:, :1, :1, 0], "int32") + pairs
        return by_class(self.model({**inputs, "question": question}, training=False))
