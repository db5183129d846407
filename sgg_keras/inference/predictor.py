"""Scene graphs and answers from any model, for one picture or a stream of them."""

from __future__ import annotations

import logging
import math
from collections.abc import Iterable, Iterator, Sequence, Sized
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from PIL import Image

from sgg_keras.data.formats.sizes import with_sizes
from sgg_keras.detectors.precision import native_precision
from sgg_keras.errors import InputError
from sgg_keras.graphs import geometry
from sgg_keras.graphs.boxes import check_boxes
from sgg_keras.graphs.scene_graph import SceneGraph
from sgg_keras.inference import sources
from sgg_keras.inference.answers.observation import Observation, real_pairs
from sgg_keras.inference.sources import Failure, Source
from sgg_keras.language.answer import Answer
from sgg_keras.language.grammar import Form, parse_question
from sgg_keras.progress import progress

# Keras is imported only where it is used, so that `geometry` predicts without it.
if TYPE_CHECKING:
    from sgg_keras.models.relation_model import RelationModel

logger = logging.getLogger(__name__)

TOP = 100
# Scenes without pixels are read this many at a time, and batched by size up to this many padded pairs.
_WINDOW = 256
_BATCH_PAIRS = 4096
_FOR_BOXES = "For boxes and labels alone, use `squat_vrd` or `geometry`."


class IncompleteError(InputError):
    """Some of several inputs could not be used. `graphs` has None in their places, and the rest."""

    def __init__(self, results: Sequence[SceneGraph | Failure]) -> None:
        self.graphs = [None if isinstance(result, Failure) else result for result in results]
        self.failures = [result for result in results if isinstance(result, Failure)]
        reasons = "".join(f"\n  {failure.error}" for failure in self.failures[:10])
        super().__init__(
            f"{len(self.failures)} of {len(results)} inputs failed; the rest are in `.graphs`.{reasons}"
        )


class Predictor:
    """What `sgg_keras.load` returns. `model` is the Keras model, or None for `geometry`."""

    def __init__(self, model: RelationModel | None) -> None:
        self.model = model
        self.vocabulary = geometry.VOCABULARY if model is None else model.vocabulary
        self._sizing = None if model is None else model.picture_format
        self._modes: dict[str, RelationModel] = {}
        self._met_unknown_label = False

    def predict(
        self,
        image: Source | Iterable[Source] | None = None,
        *,
        top: int | None = None,
        balance: float | None = None,
        mode: str | None = None,
        **objects: Any,
    ) -> Any:
        """The scene graph of a picture; a list of them for a list, a folder or a `.jsonl` file.

        Args:
            image: A path, bytes, a PIL image, an array or a `SceneGraph`, whose objects are then used.
            top: Report this many relations, however unsure they and their objects are. By default, up to
                100 that the model believes.
            balance: How far to favour rare predicates; by default as stored in the model.
            mode: `predcls`, `sgcls` or `sgdet`; by default the one that uses all that is given.
            **objects: Your own `boxes` (N×4 pixel corners) and `labels`, and optionally their `scores`,
                their `features` (N×D) and the picture's `size` (width, height).
        """
        if sources.is_many(image) and not objects:
            results = list(self.stream(image, top=top, balance=balance, mode=mode))
            if any(isinstance(result, Failure) for result in results):
                raise IncompleteError(results)
            return results
        self._check_options(top, balance, mode)
        (result,) = self._predict([self._scene(image, objects)], top, balance, mode)
        if isinstance(result, Failure):
            raise result.error
        return result

    def stream(
        self, images: Any, *, top: int | None = None, balance: float | None = None, mode: str | None = None
    ) -> Iterator[SceneGraph | Failure]:
        """As `predict` for many inputs, but one result at a time and in constant memory."""
        self._check_options(top, balance, mode)
        images = [images] if isinstance(images, str | Path) else images
        listed: Iterable[Source | Failure] = sources.listed(images)
        total = sources.count(listed := list(listed)) if isinstance(images, Sized) else None

        def results() -> Iterator[SceneGraph | Failure]:
            scenes = sources.scenes(listed, self._sizing)
            while window := list(islice(scenes, self._sizing.batch_size if self._sizing else _WINDOW)):
                yield from self._predict(window, top, balance, mode)

        return iter(progress(results(), "Predicting", total))

    def ask(self, image: Any = None, question: str | None = None, **objects: Any) -> Any:
        """The `Answer` to a question about what `predict` takes; a list of them for several pictures.

        A `SceneGraph` whose relations are labelled, such as a predicted one, is taken at its word.
        """
        if question is None and objects:
            image, question = None, image
        if not isinstance(question, str):
            raise InputError('Give a picture and a question, as in ask("kitchen.jpg", "Where is the cup?").')
        if not sources.is_many(image) or objects:
            return self._answer(self._scene(image, objects), question)
        answers = []
        for scene in sources.scenes(
            sources.listed([image] if isinstance(image, str | Path) else image), self._sizing
        ):
            if isinstance(scene, Failure):
                raise scene.error
            answers.append(self._answer(scene, question))
        return answers

    def draw_edges(
        self,
        image: Source | None = None,
        path: str | Path | None = None,
        *,
        top: int = 10,
        mode: str | None = None,
        **objects: Any,
    ) -> Image.Image:
        """Draws the edges that SQUAT weighed and those that it kept. The `top` best relations are green."""
        from sgg_keras.drawing.graphs import draw_edge_selection
        from sgg_keras.models.backend import to_numpy

        self.check_selects_edges()
        scene = self._scene(image, objects)
        model = self._model_for(scene, mode)
        assert model is not None
        outputs = self._run(model, [scene])
        (graph,) = model.graphs([scene], outputs, top=top)
        arrays = to_numpy(outputs)
        return draw_edge_selection(
            graph, real_pairs(arrays), arrays["kept_edges"][0, arrays["pair_mask"][0]], path
        )

    def check_selects_edges(self) -> None:
        if self.model is None or "kept_edges" not in self.model.output:
            raise InputError(
                "This model prunes no edges. Use a SQUAT model, such as `photos` or `squat_vrd`."
            )

    def _check_options(self, top: int | None, balance: float | None, mode: str | None) -> None:
        if self.model is not None and self.model.takes("question"):
            raise InputError(
                "This model only answers questions: use `ask`, or predict with `spatial_multitask`."
            )
        if top is not None and top < 1:
            raise InputError(f"top must be at least 1, received {top}.")
        if balance is not None and not 0 <= balance <= 2:
            raise InputError(f"balance must lie between 0 and 2, received {balance}.")
        if mode is not None and mode not in (modes := self.model.modes if self.model else ("predcls",)):
            raise InputError(f"This model has no mode {mode!r}. It has: {', '.join(modes)}.")

    def _scene(self, image: Any, objects: dict[str, Any]) -> SceneGraph:
        if image is None and not objects:
            raise InputError("Give a picture, or `boxes` and `labels`.")
        scene = SceneGraph() if image is None else sources.scene_of(image, self._sizing)
        if not objects:
            return scene
        if self.model is not None and self.model.modes == ("sgdet",):
            raise InputError(f"This model finds objects itself and takes no boxes. {_FOR_BOXES}")
        return sources.with_objects(scene, **objects)

    def _model_for(self, scene: SceneGraph, mode: str | None) -> RelationModel | None:
        """The model in the mode that suits the scene. Refuses a scene that lacks what that needs."""
        model = self.model
        if model is not None:
            given = "sgdet" if scene.boxes is None else "predcls" if all(scene.labels) else "sgcls"
            mode = mode or (given if given in model.modes else model.modes[0])
            if mode not in self._modes or self._modes[mode].calibration != model.calibration:
                self._modes[mode] = model.in_mode(mode)
            model = self._modes[mode]
        if model is None or model.takes("boxes"):
            if scene.boxes is None or not (all(scene.labels) or (model and not model.takes("labels"))):
                raise InputError(
                    "This model needs boxes and labels: give them in a .jsonl file, or as `boxes=` and "
                    "`labels=`. To find the objects of a picture, use `photos`."
                )
            check_boxes(scene)
        if model is not None and model.takes("image") and scene.picture is None and scene.image is None:
            raise InputError(f"This model needs the picture too. {_FOR_BOXES}")
        return model

    def _predict(
        self, window: Sequence[SceneGraph | Failure], top: int | None, balance: float | None, mode: str | None
    ) -> list[SceneGraph | Failure]:
        results = list(window)
        waiting: dict[RelationModel, list[tuple[int, SceneGraph]]] = {}
        for place, scene in enumerate(window):
            if isinstance(scene, SceneGraph):
                try:
                    if model := self._model_for(scene, mode):
                        waiting.setdefault(model, []).append((place, scene))
                    else:
                        results[place] = geometry.measured_graph(scene, top or TOP)
                except InputError as error:
                    results[place] = _failure(scene, error)
        for model, entries in waiting.items():
            for batch in _by_size(entries) if model.takes("boxes") else [entries]:
                places, scenes = zip(*batch, strict=True)
                for place, result in zip(places, self._graphs(model, scenes, top, balance), strict=True):
                    results[place] = result
        return results

    def _graphs(
        self, model: RelationModel, scenes: Sequence[SceneGraph], top: int | None, balance: float | None
    ) -> Sequence[SceneGraph | Failure]:
        try:
            outputs, threshold = self._run(model, scenes, unsure=bool(top)), 0.0 if top else None
            return model.graphs(scenes, outputs, top=top or TOP, balance=balance, threshold=threshold)
        except InputError as error:
            if len(scenes) == 1:
                return [_failure(scenes[0], error)]
        halves = scenes[: len(scenes) // 2], scenes[len(scenes) // 2 :]
        return [result for half in halves for result in self._graphs(model, half, top, balance)]

    def _run(
        self, model: RelationModel, scenes: Sequence[SceneGraph], unsure: bool = False
    ) -> dict[str, Any]:
        from sgg_keras.layers.detected_objects import seen_only

        inputs = model.inputs_for(with_sizes(scenes) if model.takes("boxes") else scenes)
        if model.takes("labels") and not self._met_unknown_label:
            unknown = {label for scene in scenes for label in scene.labels} - set(self.vocabulary.labels)
            if unknown:
                self._met_unknown_label = True
                logger.warning(
                    "Labels that this model does not know, such as %r, count by their box alone.",
                    min(unknown),
                )
        if model.takes("question"):
            every_pair = np.argwhere(~np.eye(len(self.vocabulary.labels), dtype=bool))
            inputs["question"] = every_pair[None].astype(np.int32)
        with native_precision():
            outputs = model.run(inputs)
        if unsure or model.takes("boxes") or model.takes("question"):
            return outputs
        return seen_only(outputs, model.calibration.seen_threshold)

    def _answer(self, scene: SceneGraph, text: str) -> Answer:
        from sgg_keras.inference.answers.answering import answer
        from sgg_keras.inference.answers.lookup import Lookup
        from sgg_keras.models.relation_model import Calibration

        try:
            observation = self._observe(scene)
        except InputError as error:
            raise _failure(scene, error).error from None
        lookup = Lookup(observation, self.model.calibration if self.model else Calibration())
        question = parse_question(text, lookup.lexicon)
        model = self.model
        if model and model.takes("question") and "presence_logits" not in model.output and not scene.labelled:
            if question.form not in (Form.RELATION, Form.CHECK):
                raise InputError(
                    f"This model cannot tell what is in a picture. Name two things: {Form.RELATION}"
                )
            logger.warning("This model cannot tell what is in a picture, and takes both things to be there.")
        return answer(question, lookup, any_label=model is None)

    def _observe(self, scene: SceneGraph) -> Observation:
        from sgg_keras.models.backend import to_numpy

        if scene.labelled:
            return Observation.of_graph(scene, self.vocabulary)
        if (model := self._model_for(scene, None)) is None:
            return Observation.of_graph(geometry.measured_graph(scene), self.vocabulary)
        outputs = self._run(model, [scene])
        observation = Observation.of_outputs(to_numpy(model.with_balance(outputs)), scene, self.vocabulary)
        if model.takes("question"):
            return observation.by_class()
        if not model.takes("boxes"):
            return observation
        return observation.with_objects_of(
            scene if model.takes("labels") else model.graphs([scene], outputs)[0]
        )


def _by_size(entries: list[tuple[int, SceneGraph]]) -> Iterator[list[tuple[int, SceneGraph]]]:
    """Batches of scenes with about as many objects, so that little of each batch is padding."""
    entries = sorted(entries, key=lambda entry: -len(entry[1].labels))
    while entries:
        size = math.ceil(_BATCH_PAIRS / max(1, len(entries[0][1].labels)) ** 2)
        yield entries[:size]
        entries = entries[size:]


def _failure(scene: SceneGraph, error: InputError) -> Failure:
    named = scene.image is None or scene.image in str(error)
    return Failure(scene.image, error if named else InputError(f"{scene.image}: {error}"))
