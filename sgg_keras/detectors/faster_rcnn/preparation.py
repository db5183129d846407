"""From a task's `detector:` settings to a detector that is ready to use."""

import json
import shutil
import zipfile
from collections.abc import Sequence
from pathlib import Path

import keras
import numpy as np

from sgg_keras.detectors.config import DetectorConfig
from sgg_keras.detectors.detector import Detector
from sgg_keras.detectors.faster_rcnn.detector import FasterRCNN
from sgg_keras.errors import InputError
from sgg_keras.files import atomic
from sgg_keras.graphs.scene_graph import SceneGraph


def build_detector(config: DetectorConfig, labels: Sequence[str]) -> Detector:
    """The detector with its starting weights. DETR keeps COCO's labels."""
    if config.kind == "detr":
        from sgg_keras.detectors.detr.detector import Detr

        return Detr.pretrained()
    detector = _random_detector(config, labels)
    _load_starting_weights(detector, config)
    return detector


def trained_detector(
    config: DetectorConfig, labels: Sequence[str], train: Sequence[SceneGraph], folder: Path, seed: int
) -> Detector:
    """Trains in `folder`, or goes on from where an earlier call stopped, or loads its result."""
    if config.kind == "detr":
        return build_detector(config, labels)
    keras.utils.set_random_seed(seed)
    detector = _random_detector(config, labels)
    recipe = {**config.model_dump(mode="json"), "labels": list(labels), "pictures": len(train), "seed": seed}
    _claim(folder, recipe)
    result = folder / "weights.npz"
    if result.exists():
        try:
            with result.open("rb") as file, np.load(file) as arrays:
                detector.set_weights(list(arrays.values()))
        except (ValueError, EOFError, zipfile.BadZipFile) as error:
            raise _damaged(result, error) from None
        return detector
    if config.epochs:
        from sgg_keras.detectors.faster_rcnn.training import Trainer

        trainer = Trainer(detector, config, train, folder / "progress")
        if not trainer.resume():
            _load_starting_weights(detector, config)
        trainer.fit(seed)
    else:
        _load_starting_weights(detector, config)
    with atomic(result) as partial:
        np.savez(partial, *detector.get_weights())
    shutil.rmtree(folder / "progress", ignore_errors=True)
    return detector


def _random_detector(config: DetectorConfig, labels: Sequence[str]) -> FasterRCNN:
    if not labels:
        raise InputError("A detector needs at least one label, but the training data has no objects.")
    from_pytorch = bool(config.backbone and not config.checkpoint)
    return FasterRCNN(labels, config.architecture.model_dump(), from_pytorch)


def _load_starting_weights(detector: FasterRCNN, config: DetectorConfig) -> None:
    from sgg_keras.detectors.faster_rcnn.starting_weights import load_backbone, load_checkpoint

    if config.checkpoint:
        load_checkpoint(detector.network, config, detector.labels)
    elif config.backbone:
        load_backbone(detector.network, config.backbone)


def _damaged(file: Path, error: Exception) -> InputError:
    return InputError(f"{file} is damaged ({error!s:.200}). Delete its folder to train the detector afresh.")


def _claim(folder: Path, recipe: dict[str, object]) -> None:
    """Records what is trained in `folder`, and refuses to continue the training of something else."""
    record = folder / "recipe.json"
    if (folder / "weights.npz").exists() or (folder / "progress" / "checkpoint").exists():
        try:
            earlier = dict(json.loads(record.read_bytes()))
        except (ValueError, TypeError, FileNotFoundError) as error:
            raise _damaged(record, error) from None
        if changed := [key for key in recipe if earlier.get(key) != recipe[key]]:
            raise InputError(
                f"{folder} holds a detector with other values of: {', '.join(changed)}. "
                "Restore them, or train in another folder."
            )
    with atomic(record) as partial:
        partial.write_text(json.dumps(recipe, indent=2))
