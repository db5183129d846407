"""`detector: {kind: adapted_owl}`: OWL-ViT, corrected on the data's own boxes."""

import zipfile
from collections.abc import Sequence
from contextlib import suppress
from typing import Literal

import keras
import numpy as np
from pydantic import PositiveInt

from sgg_keras.cache import cache_folder
from sgg_keras.data.batches.augmentation import unmirrorable
from sgg_keras.data.digests import objects_digest
from sgg_keras.detectors.detector import Detector
from sgg_keras.detectors.owl.adapted.detector import AdaptedOwl
from sgg_keras.detectors.owl.adapted.training import learn_corrections
from sgg_keras.detectors.owl.settings import OwlSettings
from sgg_keras.files import atomic
from sgg_keras.graphs.scene_graph import SceneGraph
from sgg_keras.graphs.vocabulary import Vocabulary


class AdaptedOwlSettings(OwlSettings):
    kind: Literal["adapted_owl"] = "adapted_owl"  # type: ignore[assignment]
    steps: PositiveInt | None = None
    """By default four for each training picture, from 400 to 2,000."""

    def prepare(self, labels: Sequence[str], train: Sequence[SceneGraph]) -> AdaptedOwl:
        return self.prepare_from(None, labels, train)

    def prepare_from(
        self, start: Detector | None, labels: Sequence[str], train: Sequence[SceneGraph]
    ) -> AdaptedOwl:
        """The result is kept in the cache, where other runs on the same pictures and boxes find it."""
        keras.utils.set_random_seed(0)
        owl = AdaptedOwl.of(labels, max_objects=self.max_objects, score_threshold=self.score_threshold)
        if isinstance(start, AdaptedOwl):
            owl.taught_by(start)
        key = owl.weights_digest(f"{self.steps} {owl.precision} {objects_digest(train, labels)}".encode())
        path = cache_folder() / "detectors" / f"adapted-{key}.npz"
        damaged = suppress(FileNotFoundError, ValueError, EOFError, zipfile.BadZipFile)
        with damaged, path.open("rb") as file, np.load(file) as arrays:
            owl.corrections.set_weights(list(arrays.values()))
            return owl
        learn_corrections(owl, train, self.steps, mirror=not unmirrorable([], Vocabulary(tuple(labels), ())))
        with atomic(path) as partial:
            np.savez(partial, *owl.corrections.get_weights())
        return owl
