"""Scene graphs and answers from any model, for one picture or a stream of them."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator, Sequence, Sized
from itertools import islice
from pathlib import Path
from typing import Any

from PIL import Image

from sgg_keras.errors import InputError
from sgg_keras.graphs.scene_graph import SceneGraph
from sgg_keras.inference import sources
from sgg_keras.inference.answers.observation import Observation
from sgg_keras.inference.relaters.relater import FOR_BOXES, Relater, Request
from sgg_keras.inference.sources import Failure, Source
from sgg_keras.language.answer import Answer
from sgg_keras.progress import progress

# Scenes without pixels are read this many at a time, and batched by size up to this many padded pairs.
_WINDOW = 256
_BATCH_PAIRS = 4096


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

    def __init__(self, relater: Relater) -> None:
        self._relater, self._sizing = relater, relater.picture_format
        self.model, self.vocabulary = relater.model, relater.vocabulary

    @property
    def relater(self) -> Relater:
        return self._relater

    def predict(
        self,
        image: Source | Iterable[Source] | None = None,
        *,
        top: int | None = None,
        balance: float | None = None,
        mode: str | None = None,
        find: Iterable[str] | str = (),
        **objects: Any,
    ) -> Any:
        """The scene graph of a picture; a list of them for a list, a folder or a `.jsonl` file.

        Args:
            image: A path, bytes, a PIL image, an array or a `SceneGraph`, whose objects are then used.
            top: Report this many relations, however unsure they and their objects are. By default, up to
                100 that the model believes.
            balance: How far to favour rare predicates; by default as stored in the model.
            mode: `predcls`, `sgcls` or `sgdet`; by default the one that uses all that is given.
            find: Look for these things too, whatever they are called.
            **objects: Your own `boxes` (N×4 pixel corners) and `labels`, and optionally their `scores`,
                their `features` (N×D) and the picture's `size` (width, height). Or `detections`: a
                supervision `Detections` or an Ultralytics result.
        """
        if sources.is_many(image) and not objects:
            results = list(self.stream(image, top=top, balance=balance, mode=mode, find=find))
            if any(isinstance(result, Failure) for result in results):
                raise IncompleteError(results)
            return results
        self._relater.check_request(request := Request(top, balance, mode, _words(find)))
        (result,) = self._predict([self._scene(image, objects)], request)
        if isinstance(result, Failure):
            raise result.error
        return result

    def stream(
        self,
        images: Any,
        *,
        top: int | None = None,
        balance: float | None = None,
        mode: str | None = None,
        find: Iterable[str] | str = (),
    ) -> Iterator[SceneGraph | Failure]:
        """As `predict` for many inputs, but one result at a time and in constant memory."""
        self._relater.check_request(request := Request(top, balance, mode, _words(find)))
        listed: Iterable[Source | Failure] = sources.listed(images)
        total = sources.count(listed := list(listed)) if isinstance(images, Sized | Path) else None

        def results() -> Iterator[SceneGraph | Failure]:
            scenes = sources.scenes(listed, self._sizing)
            while window := list(islice(scenes, self._sizing.batch_size if self._sizing else _WINDOW)):
                yield from self._predict(window, request)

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
        for scene in sources.scenes(sources.listed(image), self._sizing):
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

        self.check_selects_edges()
        self._relater.check_request(request := Request(top, mode=mode))
        scene = self._scene(image, objects)
        return draw_edge_selection(*self._relater.edges(scene, self._relater.fitted(scene, request)), path)

    def check_selects_edges(self) -> None:
        if not self._relater.selects_edges:
            raise InputError(
                "This model prunes no edges. Use a SQUAT model, such as `photos` or `squat_vrd`."
            )

    def _scene(self, image: Any, objects: dict[str, Any]) -> SceneGraph:
        if image is None and not objects:
            raise InputError("Give a picture, or `boxes` and `labels`.")
        scene = SceneGraph() if image is None else sources.scene_of(image, self._sizing)
        if not objects:
            return scene
        if self._relater.modes == ("sgdet",):
            raise InputError(f"This model finds objects itself and takes no boxes. {FOR_BOXES}")
        add = sources.with_detections if "detections" in objects else sources.with_objects
        return add(scene, **objects)

    def _predict(
        self, window: Sequence[SceneGraph | Failure], request: Request
    ) -> list[SceneGraph | Failure]:
        results = list(window)
        waiting: dict[Request, list[tuple[int, SceneGraph]]] = {}
        for place, scene in enumerate(window):
            if isinstance(scene, SceneGraph):
                try:
                    fitted = self._relater.fitted(scene, request)
                    waiting.setdefault(fitted, []).append((place, scene))
                except InputError as error:
                    results[place] = _failure(scene, error)
        for fitted, entries in waiting.items():
            for batch in [entries] if fitted.mode == "sgdet" else _by_size(entries):
                places, scenes = zip(*batch, strict=True)
                for place, result in zip(places, self._graphs(scenes, fitted), strict=True):
                    results[place] = result
        return results

    def _graphs(self, scenes: Sequence[SceneGraph], request: Request) -> Sequence[SceneGraph | Failure]:
        try:
            return self._relater.graphs(scenes, request)
        except InputError as error:
            if len(scenes) == 1:
                return [_failure(scenes[0], error)]
        halves = scenes[: len(scenes) // 2], scenes[len(scenes) // 2 :]
        return [result for half in halves for result in self._graphs(half, request)]

    def _answer(self, scene: SceneGraph, text: str) -> Answer:
        # Imported here, since `geometry` predicts without Keras.
        from sgg_keras.inference.answers.answering import answer
        from sgg_keras.models.relation_model import Calibration

        relater, calibration = self._relater, self.model.calibration if self.model else Calibration()
        if scene.labelled:
            return answer(text, Observation.of_graph(scene, self.vocabulary), calibration, relater.any_label)
        try:
            observation = relater.observe(scene, relater.fitted(scene, Request()))
        except InputError as error:
            raise _failure(scene, error).error from None
        return answer(text, observation, calibration, relater.any_label, relater.check_question)


def _words(find: Iterable[str] | str | None) -> tuple[str, ...]:
    return (find,) if isinstance(find, str) else tuple(find or ())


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
