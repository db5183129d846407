"""The detector is frozen, so it runs once for each picture and every later epoch and run reads the result."""

import json
import logging
import shutil
from collections.abc import Sequence
from dataclasses import asdict, replace

import keras
import numpy as np
from rich.filesize import decimal

from sgg_keras.cache import cache_folder
from sgg_keras.detectors.detector import Detector
from sgg_keras.detectors.owl.adapted.patches import MOST_KEPT, from_patches
from sgg_keras.detectors.owl.detector import Owl
from sgg_keras.errors import InputError
from sgg_keras.features.store import OBJECT, Entry, FeatureStore
from sgg_keras.graphs.scene_graph import SceneGraph
from sgg_keras.pictures.frame import Frame
from sgg_keras.pictures.sizing import original_size
from sgg_keras.progress import progress

logger = logging.getLogger(__name__)

_BATCHES_PER_WRITE = 8


def cached_objects(
    detector: Detector,
    scenes: Sequence[SceneGraph],
    *,
    given_boxes: bool,
    mirrored: bool,
    again: bool = False,
) -> list[SceneGraph]:
    """For each scene, the detector's objects with their `data["features"]`, and no relations.

    With `given_boxes` they are the scene's own boxes, in order, with the detector's labels and scores.
    With `mirrored` they are those of the mirrored picture, in its coordinates.
    With `again`, OWL-ViT's patches are kept too, for other boxes or another adaptation on the same pictures.
    """
    views = [_view(scene, given_boxes, mirrored) for scene in scenes]
    keys = [_key(view, mirrored) for view in progress(views, "Looking pictures up in the cache")]
    store = FeatureStore(cache_folder() / "features" / _fingerprint(detector), detector.feature_width)
    by_key = dict(zip(keys, views, strict=True))
    if missing := store.missing(list(by_key)):
        _fill(store, detector, {key: by_key[key] for key in missing}, mirrored, again)
    return [
        SceneGraph(
            labels=tuple(detector.labels[label] for label in entry.objects["label"].tolist()),
            boxes=view.boxes if given_boxes else entry.objects["box"].astype(float),
            object_scores=entry.objects["score"].astype(float),
            image=view.image,
            width=view.width,
            height=view.height,
            folder=view.folder,
            data={"features": entry.features},
        )
        for view, entry in zip(views, store.read(keys), strict=True)
    ]


def _view(scene: SceneGraph, given_boxes: bool, mirrored: bool) -> SceneGraph:
    """The scene with its size, and with boxes only if the detector is to describe them."""
    width, height = original_size(scene)
    boxes = None
    if given_boxes:
        if scene.labels and scene.boxes is None:
            raise InputError(f"{scene.image}: this mode needs a `box` for every object.")
        boxes = np.array(() if scene.boxes is None else scene.boxes, float).reshape(-1, 4)
    view = replace(scene, boxes=boxes, width=width, height=height)
    return view.mirrored() if mirrored else view


def _key(view: SceneGraph, mirrored: bool) -> bytes:
    boxes = None if view.boxes is None else view.boxes.tolist()
    return Frame.of(view).digest(f"{view.width} {view.height} {mirrored} {boxes}")


def _fingerprint(detector: Detector) -> str:
    settings = {key: value for key, value in detector.get_config().items() if key != "name"}
    identity = [type(detector).__qualname__, settings, asdict(detector.picture_format), detector.labels]
    identity += [] if detector.precision == "float32" else [detector.precision]
    return detector.weights_digest(json.dumps(identity, sort_keys=True, default=str).encode())


def _fill(
    store: FeatureStore, detector: Detector, views: dict[bytes, SceneGraph], mirrored: bool, again: bool
) -> None:
    rows = sum(detector.max_objects if view.boxes is None else len(view.boxes) for view in views.values())
    size, free = rows * (store.row_bytes + OBJECT.itemsize), shutil.disk_usage(store.folder).free
    if size > free:
        raise InputError(
            f"Caching the features of {len(views):,} pictures takes up to {decimal(size)}, but "
            f"{store.folder} has {decimal(free)} free. Make room, point SGG_KERAS_CACHE at a larger disk, "
            "or lower detector.max_objects."
        )
    logger.info(
        "Caching the features of %d pictures: up to %s in %s", len(views), decimal(size), store.folder
    )
    given_boxes = next(iter(views.values())).boxes is not None
    if isinstance(detector, Owl):
        run = from_patches(detector, given_boxes, keep=again and len(views) <= MOST_KEPT)
    else:
        run = _as_model(detector, given_boxes).predict_on_batch
    # Where a batch is padded to its largest picture, the others in it could leave a trace in the result.
    batch_size = detector.picture_format.batch_size if detector.picture_format.square else 1
    keys, per_write = list(views), batch_size * _BATCHES_PER_WRITE
    for start in progress(range(0, len(keys), per_write), "Running the detector"):
        todo = store.missing(keys[start : start + per_write])  # Another run may be at the same work.
        entries = []
        for first in range(0, len(todo), batch_size):
            batch = [views[key] for key in todo[first : first + batch_size]]
            entries += _entries(run(_inputs(detector, batch, mirrored)), batch)
        store.add(dict(zip(todo, entries, strict=True)))


def _as_model(detector: Detector, given_boxes: bool) -> keras.Model:
    tensors = [
        keras.Input((None, None, detector.picture_format.channels), dtype="uint8", name="image"),
        keras.Input((2,), name="image_extent"),
        keras.Input((2,), name="image_size"),
    ]
    if given_boxes:
        tensors.append(keras.Input((None, 4), name="boxes"))
    inputs = {tensor.name: tensor for tensor in tensors}
    model = keras.Model(inputs, detector(**inputs, precision=detector.precision))
    model.compile(jit_compile=False)
    return model


def _inputs(detector: Detector, views: list[SceneGraph], mirrored: bool) -> dict[str, np.ndarray]:
    inputs = detector.picture_format.prepare(views)
    if mirrored:
        for image, width in zip(inputs["image"], inputs["image_extent"][:, 0].astype(int), strict=True):
            image[:, :width] = image[:, :width][:, ::-1]
    if given := [view.boxes for view in views if view.boxes is not None]:
        count = max(1, *map(len, given))
        inputs["boxes"] = np.array(
            [np.pad(boxes, ((0, count - len(boxes)), (0, 0))) for boxes in given], "f4"
        )
    return inputs


def _entries(outputs: dict[str, np.ndarray], views: list[SceneGraph]) -> list[Entry]:
    entries = []
    for index, view in enumerate(views):
        kept = outputs["object_mask"][index] if view.boxes is None else slice(len(view.boxes))
        probs = outputs["object_probs"][index][kept]
        objects = np.empty(len(probs), OBJECT)
        objects["box"] = outputs["boxes"][index][kept]
        objects["label"], objects["score"] = probs.argmax(axis=1), probs.max(axis=1)
        entries.append(Entry(objects, outputs["features"][index][kept]))
    return entries
