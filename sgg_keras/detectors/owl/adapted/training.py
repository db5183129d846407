"""Learns the corrections from a dataset's boxes, on a sample of each picture's patches."""

from collections.abc import Iterator, Sequence
from typing import Any

import keras
import numpy as np
from keras import ops

from sgg_keras.compiling import compiled
from sgg_keras.detectors.owl.adapted.corrections import SLOTS, Corrections
from sgg_keras.detectors.owl.adapted.detector import AdaptedOwl
from sgg_keras.detectors.owl.adapted.patches import MOST_KEPT, patch_features
from sgg_keras.detectors.owl.detector import loaded_heads
from sgg_keras.detectors.owl.picture_tower import PATCHES, WIDTH
from sgg_keras.detectors.owl.selection import overlaps
from sgg_keras.errors import InputError
from sgg_keras.graphs.scene_graph import SceneGraph
from sgg_keras.pictures.sizing import original_size
from sgg_keras.progress import progress

Arrays = dict[str, np.ndarray]

_SAMPLED_PATCHES, _BATCH_SIZE, _DROPOUT = 160, 8, 0.3
_FEWEST_STEPS, _MOST_STEPS = 400, 2000
_RATE, _WEIGHT_DECAY, _BOX_WEIGHT = 0.003, 0.1, 3.0
# A score should rise from 0 to 1 as its box's overlap with a true one of that label does between these.
_WRONG, _RIGHT = 0.35, 0.75
# OWL-ViT's own box learns from a true one that it overlaps so well, and a cell's from one of so many cells.
_OWNED, _SMALL = 0.4, 3


def learn_corrections(owl: AdaptedOwl, train: Sequence[SceneGraph], steps: int | None, mirror: bool) -> None:
    """Changes the weights of `owl.corrections`, starting from those that it has."""
    scenes = [scene for scene in train if scene.labels and scene.boxes is not None]
    if not scenes:
        raise InputError("No training picture has an object with a `box`, so no detector can be adapted.")
    scenes, random = scenes[:: -(-len(scenes) // MOST_KEPT)], np.random.default_rng(0)
    examples = list(_examples(owl, scenes, mirror, random))
    steps = steps or int(np.clip(4 * len(scenes), _FEWEST_STEPS, _MOST_STEPS))

    learner = _Learner(Corrections(len(owl.labels), owl.width, _DROPOUT))
    learner.corrections.set_weights(owl.corrections.get_weights())
    rate = keras.optimizers.schedules.CosineDecay(0.0, steps, warmup_target=_RATE, warmup_steps=steps // 20)
    learner.compile(keras.optimizers.AdamW(rate, _WEIGHT_DECAY, global_clipnorm=1.0), jit_compile=False)

    def batches() -> Iterator[tuple[Arrays, Arrays]]:
        for _ in progress(range(steps), "Adapting the detector"):
            drawn = [examples[index] for index in random.integers(len(examples), size=_BATCH_SIZE)]
            batch = {name: np.array([each[name] for each in drawn], np.float32) for name in drawn[0]}
            yield {name: batch.pop(name) for name in ("features", "probs", "boxes")}, batch

    learner.fit(batches(), steps_per_epoch=steps, shuffle=False, verbose=0)
    owl.corrections.set_weights(learner.corrections.get_weights())


def _examples(
    owl: AdaptedOwl, scenes: Sequence[SceneGraph], mirror: bool, random: np.random.Generator
) -> Iterator[Arrays]:
    loaded_heads()
    propose = compiled(owl.proposals, [keras.KerasTensor((1, PATCHES, WIDTH))])
    most = max(len(scene.labels) for scene in scenes)
    for scene in progress(scenes, "Looking at the training pictures"):
        assert scene.boxes is not None
        image = owl.picture_format.prepare([scene])["image"][0]
        true = np.clip((scene.boxes + np.array([0, 0, 1, 1])) / np.tile(original_size(scene), 2), 0, 1)
        labels, padding = np.equal.outer(scene.labels, owl.labels), ((0, most - len(true)), (0, 0))
        views = [(image, true), (image[:, ::-1], true[:, [2, 1, 0, 3]] * [-1, 1, -1, 1] + [1, 0, 1, 0])]
        for pixels, truth in views[: 1 + mirror]:
            features = patch_features(pixels, owl.precision, keep=True)
            probs, boxes = (np.asarray(rows)[0] for rows in propose(features[None]))
            goals, learning = _goals(boxes, truth.astype(np.float32))
            # Those with a box to learn, then those that OWL-ViT takes for something, and some of the rest.
            merits = 2 * learning.max(axis=1) + np.sqrt(probs.max(axis=1)) + 0.3 * random.random(PATCHES)
            kept = np.argsort(-merits)[:_SAMPLED_PATCHES]
            yield {
                "features": features[kept].astype(np.float16),
                "probs": probs[kept],
                "boxes": boxes[kept],
                "goals": goals[kept].reshape(-1, 4),
                "learning": learning[kept].ravel(),
                "true_boxes": np.pad(truth, padding),
                "true_labels": np.pad(labels, padding),
            }


def _goals(boxes: np.ndarray, true: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For 576×2 boxes, the true one that each is to move to, and whether it is to."""
    fits = np.array(overlaps(boxes.reshape(1, -1, 4), true[None])[0]).reshape(PATCHES, SLOTS, -1)
    own, cells = fits[:, 0], fits[:, 1]
    # The best box for a true one needs less overlap.
    own[own.argmax(axis=0), np.arange(len(true))] += 0.25
    cells *= ((true[:, 2:] - true[:, :2]).prod(axis=1) < _SMALL / PATCHES) / (cells.max(axis=0) + 1e-9)
    return true[fits.argmax(axis=-1)], fits.max(axis=-1) > [_OWNED, 0.5]


class _Learner(keras.Model):
    def __init__(self, corrections: Corrections) -> None:
        super().__init__(name="learner", dtype="float32")
        self.corrections, self.built = corrections, True

    def call(self, inputs: dict[str, Any], training: bool = False) -> tuple[Any, Any]:
        return self.corrections(inputs["features"], inputs["probs"], inputs["boxes"], training=training)

    def compute_loss(
        self,
        x: Any = None,
        y: Any = None,
        y_pred: Any = None,
        sample_weight: Any = None,
        training: bool = True,
    ) -> Any:
        """The quality focal loss of Li et al. (NeurIPS 2020), and the boxes' errors over their sizes."""
        logits, boxes = y_pred
        overlap = overlaps(ops.stop_gradient(boxes), y["true_boxes"])[0]
        quality = ops.clip((overlap - _WRONG) / (_RIGHT - _WRONG), 0.0, 1.0)
        wanted = ops.max(quality[..., None] * y["true_labels"][:, None], axis=2)
        naming = (
            ops.binary_crossentropy(wanted, logits, from_logits=True) * (wanted - ops.sigmoid(logits)) ** 2
        )
        sides = ops.tile(y["goals"][..., 2:] - y["goals"][..., :2] + 0.01, (1, 1, 2))
        placing = y["learning"] * ops.mean(ops.log1p(ops.abs(boxes - y["goals"]) / sides), axis=-1)
        return (ops.sum(naming) + _BOX_WEIGHT * ops.sum(placing)) / (ops.sum(y["learning"]) + 1)
