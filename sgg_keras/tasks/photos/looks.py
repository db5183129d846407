"""Features for labelled boxes that have no picture.

Only scenes without pictures say how likely a place is. If they alone were blank, the head would learn that
for blank features, and overlook a cup on its saucer in any photo.
"""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from sgg_keras.graphs.scene_graph import SceneGraph

_PLAINLY_SEEN = 0.5


class Looks:
    def __init__(self, photos: Iterable[SceneGraph]) -> None:
        self._rows: dict[str, list[np.ndarray]] = defaultdict(list)
        for photo in photos:
            for row in np.flatnonzero(photo.object_scores >= _PLAINLY_SEEN):
                self._rows[photo.labels[row]].append(photo.data["features"][row])

    def lent_to(self, scene: SceneGraph, random: np.random.Generator) -> SceneGraph:
        """Each object gets the features of a found one of its label, if there is any."""
        features = scene.data["features"].astype(np.float16)
        for row, label in enumerate(scene.labels):
            if like := self._rows.get(label):
                features[row] = like[random.integers(len(like))]
        return replace(scene, data={"features": features})
