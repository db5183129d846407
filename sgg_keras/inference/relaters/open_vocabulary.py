"""A head over OWL-ViT. The tower sees a picture once, and any word can then be looked for in its patches."""

import threading
from collections import OrderedDict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, cached_property, partial
from typing import Any, NamedTuple

import keras
import numpy as np

from sgg_keras.compiling import compiled
from sgg_keras.detectors.owl.detector import (
    Owl,
    float_tower,
    loaded_heads,
    quantised_tower,
    thumbnail,
)
from sgg_keras.detectors.owl.selection import WANTED_FROM
from sgg_keras.detectors.owl.words import word_vectors
from sgg_keras.errors import InputError
from sgg_keras.graphs.scene_graph import SceneGraph
from sgg_keras.inference.answers.observation import Observation, label_probs, widened
from sgg_keras.inference.answers.open_observation import OpenObservation
from sgg_keras.inference.relaters.networks import Analysis, DetectorRelater
from sgg_keras.inference.relaters.relater import Request
from sgg_keras.language.parsing.known import split_words
from sgg_keras.models.backend import to_numpy
from sgg_keras.models.decoding import report
from sgg_keras.models.preparing import inputs_for
from sgg_keras.models.questions.programs import Programs
from sgg_keras.models.squat.grounding import WorthTelling
from sgg_keras.models.squat.over_detector import DetectorSquat
from sgg_keras.pictures.frame import Frame
from sgg_keras.pictures.sizing import original_size

_REMEMBERED = 4
_TOLD_FROM = ("labels", "pairs", "pair_mask", "predicate_probs")


@dataclass
class _Sight:
    """What the tower made of one picture."""

    features: Any
    pixels: np.ndarray
    observations: dict[Any, OpenObservation] = field(default_factory=dict)


class Sought(NamedTuple):
    """The detector's labels and the `further` K×512 words: what each is called, and how it is `wanted`."""

    names: list[str]
    further: np.ndarray
    wanted: np.ndarray


class OpenRelater(DetectorRelater):
    any_label = finds_words = True

    def __init__(self, model: DetectorSquat, precision: str) -> None:
        super().__init__(model, precision)
        self.owl: Owl = model.detector
        self._precision, self.programs = precision, Programs(model.vocabulary)
        self._sights: OrderedDict[bytes, _Sight] = OrderedDict()
        self._lock = threading.Lock()
        self._select = cache(self._selection)

    def analyse(self, scenes: Sequence[SceneGraph], request: Request) -> Analysis:
        """The head is given the detector's objects as a graph, as in training, so they may have any label."""
        mode = request.mode or "sgdet"
        if request.find and mode == "predcls":
            raise InputError("`find` looks for objects, so it cannot go with given labels. Use mode sgdet.")
        find = self.finding(request.find, mode)
        graphs = [self._objects(scene, self._sight(scene), mode, find)[0] for scene in scenes]
        outputs = dict(self.model.head.run(inputs_for(self.model.head, graphs)))
        if mode == "sgdet" and not request.top:
            threshold = np.float32(self.seen_threshold(mode))
            outputs["object_mask"] = np.asarray(outputs["object_mask"]) & (
                np.asarray(outputs["object_scores"]) >= threshold
            )
            graphs = [graph.select(graph.object_scores >= threshold) for graph in graphs]
        plain = [
            replace(g, data={} if mode == "sgdet" else s.data) for g, s in zip(graphs, scenes, strict=True)
        ]
        return Analysis(plain, outputs, "predcls")

    def finding(self, words: Sequence[str], mode: str) -> dict[str, float]:
        """The score from which each word takes an object. At a lower one it would only hide the object."""
        return dict.fromkeys(words, max(WANTED_FROM, self.seen_threshold(mode)))

    def sought(self, find: Mapping[str, float]) -> Sought:
        """A thing that was asked for goes by the asker's word."""
        own = {
            word: self.programs.lexicon.own_labels(split_words(word)) & set(self.owl.labels) for word in find
        }
        further = [word for word, labels in own.items() if not labels]
        words = {label: word for word, labels in own.items() for label in labels}
        names = [*(words.get(label, label) for label in self.owl.labels), *further]
        asked = [*(label in words for label in self.owl.labels), *map(bool, further)]
        wanted = [find[name] if is_asked else 1 for name, is_asked in zip(names, asked, strict=True)]
        return Sought(names, word_vectors(further), np.array(wanted, np.float32))

    def told(self, outputs: Mapping[str, Any]) -> Mapping[str, Any]:
        if not self.model.head.settings.grounded:
            return outputs
        return {**outputs, "pair_mask": self._worth_telling({name: outputs[name] for name in _TOLD_FROM})}

    def observe(self, scene: SceneGraph, request: Request) -> Observation:
        if request.mode != "sgdet":
            return super().observe(scene, request)
        sight, key = self._sight(scene), (self.model.calibration.balance, original_size(scene))
        if key not in sight.observations:
            sight.observations[key] = self._observation(scene, sight, {})
        return sight.observations[key]

    def objects(self, scene: SceneGraph) -> SceneGraph:
        """All that the detector finds, however faint, or its reading of the scene's boxes; with features."""
        return self._objects(scene, self._sight(scene), "sgdet" if scene.boxes is None else "sgcls", {})[0]

    def observe_objects(
        self, objects: SceneGraph, kind: Callable[..., OpenObservation], **fields: Any
    ) -> OpenObservation:
        """The head's reading of such `objects`, as a `kind` of observation that takes these `fields` too."""
        outputs = self.model.head.run(inputs_for(self.model.head, [objects]))
        relations, _ = report(self.model, outputs)
        vocabulary, related = widened(self.vocabulary, objects.labels), relations["pair_mask"]
        return kind(
            vocabulary,
            label_probs(objects, vocabulary),
            relations["pairs"][related],
            relations["predicate_probs"][related],
            objects.boxes,
            objects,
            given=False,
            outputs=outputs,
            programs=self.programs,
            resolve=self._resolve,
            rarities=self._rarities,
            **fields,
        )

    def _observation(self, scene: SceneGraph, sight: _Sight, find: Mapping[str, float]) -> OpenObservation:
        objects, patches = self._objects(scene, sight, "sgdet", find)
        again = partial(self._observation, scene, sight)
        return self.observe_objects(objects, OpenObservation, patches=patches, again=again, asked=tuple(find))

    def _sight(self, scene: SceneGraph) -> _Sight:
        key = Frame.of(scene).digest()
        with self._lock:
            if key not in self._sights:
                image = self.owl.picture_format.prepare([scene])["image"]
                self._sights[key] = _Sight(self._tower(image), thumbnail(image).copy())
                if len(self._sights) > _REMEMBERED:
                    self._sights.popitem(last=False)
            self._sights.move_to_end(key)
            return self._sights[key]

    def _objects(
        self, scene: SceneGraph, sight: _Sight, mode: str, find: Mapping[str, float]
    ) -> tuple[SceneGraph, np.ndarray]:
        """The detector's objects with their features, and each patch's embedding and rival logit.

        Each word to `find` takes an object from its score.
        """
        sought, (width, height) = self.sought(find), original_size(scene)
        inputs = {
            "features": sight.features,
            "pixels": sight.pixels,
            "image_size": np.array([[width, height]], np.float32),
            "further": sought.further,
            "wanted": sought.wanted,
        }
        if mode != "sgdet":
            assert scene.boxes is not None
            inputs["boxes"] = np.pad(scene.boxes, ((0, 1), (0, 0)))[None].astype(np.float32)
        found = {name: rows[0] for name, rows in to_numpy(self._select(mode != "sgdet")(inputs)).items()}
        kept = found["object_mask"] if mode == "sgdet" else slice(len(scene.labels))
        objects = replace(scene.with_relations([]), width=width, height=height, features=None)
        objects.data = {"features": found["features"][kept]}
        if mode != "predcls":
            objects.labels = tuple(
                sought.names[column] for column in found["object_probs"][kept].argmax(axis=1)
            )
            objects.object_scores = found["object_probs"][kept].max(axis=1)
        if mode == "sgdet":
            objects.boxes = found["boxes"][kept]
        return objects, np.hstack([found["embeddings"], found["rival"]])

    def _selection(self, given_boxes: bool) -> Callable[..., Any]:
        loaded_heads()  # TensorFlow traces a function twice if the first trace makes variables.
        shapes = {"features": (1, 576, 768), "image_size": (1, 2), "further": (None, 512), "wanted": (None,)}
        inputs = {name: keras.KerasTensor(shape) for name, shape in shapes.items()}
        inputs["pixels"] = keras.KerasTensor((1, 96, 96, 3), "uint8")
        inputs |= {"boxes": keras.KerasTensor((1, None, 4))} if given_boxes else {}
        return compiled(lambda given: self.owl.objects(**given), [inputs])

    @cached_property
    def _worth_telling(self) -> Callable[..., Any]:
        outputs = {name: self.model.head.output[name] for name in _TOLD_FROM}
        return compiled(WorthTelling(self.model.vocabulary).call, [outputs])

    @cached_property
    def _rarities(self) -> dict[str, float]:
        usual = keras.ops.convert_to_numpy(self.owl.preferences)
        shares = (usual.max() - usual) / max(np.ptp(usual), 1e-6)
        return dict(zip(self.owl.labels, shares.tolist(), strict=True))

    @cached_property
    def _tower(self) -> Callable[[np.ndarray], Any]:
        if self._precision == "int8":
            return quantised_tower()
        return compiled(float_tower().call, [self.inputs("sgdet")["image"]])

    @cached_property
    def _resolve(self) -> Callable[..., Any] | None:
        head = self.model.head
        if head.parts.habits is None:
            return None
        program = {
            name: keras.KerasTensor((1, 1, *(size or None for size in rows.shape)), rows.dtype.name)
            for name, rows in self.programs.blank().items()
        }
        return compiled(head.parts.habits.resolve, [dict(head.output), program])
