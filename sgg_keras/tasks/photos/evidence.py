"""What a dataset's silence about a pair proves. Neither VRD nor V-COCO names all that is true."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from sgg_keras.data.batches.object_arrays import UNLABELLED
from sgg_keras.data.batches.scenes import Batch, Example, TrainingSceneBatches
from sgg_keras.graphs.scene_graph import SceneGraph
from sgg_keras.language.things import kind_of


@dataclass(frozen=True)
class PartlyLabelled(Example):
    """`judged` is N×N over the true objects: the pairs for which no relation means that there is none."""

    judged: np.ndarray | None = None


class PartlyLabelledBatches(TrainingSceneBatches):
    mentioned: np.ndarray
    """R+1: how often the labellers name each predicate where it holds."""

    def __getitem__(self, index: int) -> Batch:
        inputs, targets = super().__getitem__(index)
        return inputs, targets | {"log_gains": np.tile(np.log(self.mentioned), (len(inputs["labels"]), 1))}

    def fill_predicates(
        self, table: np.ndarray, image: int, truth: SceneGraph, random: np.random.Generator
    ) -> None:
        example = self.examples[image]
        if isinstance(example, PartlyLabelled) and example.judged is not None:
            table[np.nonzero(~example.judged)] = UNLABELLED
        super().fill_predicates(table, image, truth, random)


def judged_actions(scene: SceneGraph) -> np.ndarray:
    """V-COCO says what the people that it boxes do with things. Its silence on other pairs proves nothing."""
    labels = np.array(scene.labels)
    people, boxed = labels == "person", np.isin(np.arange(len(labels)), scene.pairs)
    # It has no word for being at a table or wearing a tie.
    worn = np.array([kind_of(label) == "clothing" for label in scene.labels])
    acted_on = ~(np.isin(labels, ("person", "table", "glasses", "sunglasses", "watch")) | worn)
    return (people[:, None] & acted_on & (boxed[:, None] | boxed)) | ((labels[:, None] == labels) & ~people)


def judged_places(scene: SceneGraph, supports: Sequence[str]) -> np.ndarray:
    """VRD names few of a scene's relations. Its silence on a thing standing on a support proves nothing."""
    assert scene.boxes is not None
    near, far = np.split(scene.boxes, 2, axis=1)
    feet = np.column_stack([(near + far)[:, 0] / 2, far[:, 1]])[:, None]
    areas = (far - near).prod(axis=1)
    resting = ((near <= feet) & (feet <= far)).all(axis=-1) & (2 * areas[:, None] < areas)
    movable = ~np.isin(scene.labels, ("person", "chair"))
    return ~(resting & movable[:, None] & np.isin(scene.labels, supports))
