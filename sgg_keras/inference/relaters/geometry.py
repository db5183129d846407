"""The pretrained `geometry`, which has no network and predicts without importing Keras."""

from collections.abc import Sequence

from sgg_keras.graphs.geometry import VOCABULARY, measured_graph
from sgg_keras.graphs.scene_graph import SceneGraph
from sgg_keras.inference.answers.observation import Observation
from sgg_keras.inference.relaters.relater import TOP, Relater, Request


class GeometryRelater(Relater):
    vocabulary = VOCABULARY
    any_label = True

    def graphs(self, scenes: Sequence[SceneGraph], request: Request) -> list[SceneGraph]:
        return [measured_graph(scene, request.top or TOP) for scene in scenes]

    def observe(self, scene: SceneGraph, request: Request) -> Observation:
        return Observation.of_graph(measured_graph(scene), self.vocabulary)
