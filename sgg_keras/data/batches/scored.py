"""Batches for `model.fit` that keep their true graphs, so that `models.scoring` can score a model on them."""

from typing import Any

import keras

from sgg_keras.graphs.scene_graph import SceneGraph

Rankings = tuple[tuple[int | None, int | None], ...]
"""Lists of triplets, each as (how many, predicates per pair); None is no limit."""


class ScoredBatches(keras.utils.PyDataset):
    """Yields (inputs, targets). As `validation_data`, it adds the scorer's figures to Keras's logs.

    Training batches depend only on the seed and `epoch`, so a resumed run sees what an unbroken one would.
    """

    epoch = 0
    rankings: Rankings = ((None, 1),)
    """The triplet lists that the scorer reads."""
    marks: frozenset[bytes] = frozenset()
    """Of the images, by which a model that is fitted to them records that it has seen them."""

    def graphs(self, index: int) -> tuple[list[SceneGraph], list[SceneGraph]]:
        """What the model is given in batch `index`, and the truth."""
        raise NotImplementedError

    def further_figures(self, model: Any) -> dict[str, Any]:
        """Those that are not of graphs."""
        return {}

    def on_epoch_end(self) -> None:
        self.epoch += 1
