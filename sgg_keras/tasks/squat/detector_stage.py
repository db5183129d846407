"""The detector under a SQUAT task: whether it can find the data's objects, and its place in the cache."""

import hashlib
import logging
import shutil
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path

from filelock import FileLock

from sgg_keras.cache import cache_folder
from sgg_keras.data.batches.augmentation import unmirrorable
from sgg_keras.data.marks import picture_digest
from sgg_keras.detectors.config import DetectorConfig
from sgg_keras.detectors.detector import Detector
from sgg_keras.detectors.faster_rcnn.preparation import trained_detector
from sgg_keras.errors import InputError
from sgg_keras.files import atomic
from sgg_keras.graphs.scene_graph import SceneGraph
from sgg_keras.tasks.squat.source import SquatSource

logger = logging.getLogger(__name__)


def check_findable(
    train: Sequence[SceneGraph], known: Collection[str], finder: str, remedy: str, most_lost: float
) -> None:
    """Refuses if over the share `most_lost` of the relations have an end whose label is not `known`."""
    ends = [
        {graph.labels[s], graph.labels[o]}.difference(known) for graph in train for s, _, o in graph.rows()
    ]
    if lost := sum(map(bool, ends)):
        labels = [label for label, _ in Counter(label for end in ends for label in sorted(end)).most_common()]
        listed = ", ".join(map(repr, labels[:12])) + (f" and {len(labels) - 12} more" if labels[12:] else "")
        message = (
            f"{finder} has no label {listed}, so {lost:,} of {len(ends):,} training relations could never be "
            f"found. {remedy}"
        )
        if lost > most_lost * len(ends):
            raise InputError(message)
        logger.warning("%s", message)


def cached_detector(settings: DetectorConfig, source: SquatSource) -> Detector:
    """Trained in the cache, where other runs on the same pictures, boxes, labels and settings find it."""
    train, labels = source.split("train"), source.vocabulary.labels
    if unmirrorable([], replace(source.vocabulary, predicates=())):
        settings = settings.model_copy(update={"mirror": False})
    folder = _folder(settings, _digest(train, labels))
    folder.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(folder.with_suffix(".lock")):
        # Up to 0.2.0, the key took in the relations too.
        if not folder.exists() and (earlier := _folder(settings, source.digest(train, pixels=True))).exists():
            with atomic(folder) as partial:
                shutil.copytree(earlier, partial)
        folder.mkdir(exist_ok=True)
        return trained_detector(settings, labels, train, folder, seed=0)


def _folder(settings: DetectorConfig, data: str) -> Path:
    key = hashlib.sha256((settings.identity() + data).encode()).hexdigest()[:32]
    return cache_folder() / "detectors" / key


def _digest(train: Sequence[SceneGraph], labels: Sequence[str]) -> str:
    digest = hashlib.sha256(ascii(labels).encode())
    for graph in train:
        boxes = None if graph.boxes is None else graph.boxes.tolist()
        digest.update(ascii((graph.labels, boxes, graph.width, graph.height)).encode())
        digest.update(graph.picture.tobytes() if graph.picture else picture_digest(graph) or b"")
    return digest.hexdigest()
