"""The picture tower's output on disk, since adapting and then detecting read each picture several times."""

import hashlib
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import Any

import keras
import numpy as np

from sgg_keras.cache import cache_folder
from sgg_keras.compiling import compiled
from sgg_keras.detectors.owl.detector import Owl, float_tower, loaded_heads, quantised_tower, thumbnail
from sgg_keras.detectors.owl.picture_tower import PATCHES, SIDE, WIDTH
from sgg_keras.files import atomic

MOST_KEPT = 1000
"""Pictures of one part of a dataset, at 0.9 MB each."""


def patch_features(image: np.ndarray, precision: str, keep: bool = False) -> np.ndarray:
    """576×768 for one prepared picture, from the disk if a call with `keep` has left them there."""
    path = _file(image, precision)
    # A file that is cut short counts as missing.
    if path.exists() and path.stat().st_size == 2 * PATCHES * WIDTH:
        return np.fromfile(path, "<f2").reshape(PATCHES, WIDTH).astype(np.float32)
    features = np.asarray(_tower(precision)(image[None]))[0]
    if not keep:
        return features
    with atomic(path) as scratch:
        scratch.write_bytes(features.astype("<f2").tobytes())
    return features.astype("<f2").astype(np.float32)


def from_patches(owl: Owl, given_boxes: bool, keep: bool) -> Callable[[dict[str, Any]], dict[str, Any]]:
    """The detector as a function of NumPy arrays, through `patch_features`."""
    loaded_heads()
    shapes = {"features": (None, PATCHES, WIDTH), "pixels": (None, None, None, 3), "image_size": (None, 2)}
    shapes |= {"boxes": (None, None, 4)} if given_boxes else {}
    signature = {name: keras.KerasTensor(shape) for name, shape in shapes.items()}
    objects = compiled(partial(_objects, owl), [signature])

    def run(inputs: dict[str, Any]) -> dict[str, Any]:
        features = np.array([patch_features(image, owl.precision, keep) for image in inputs["image"]])
        given = inputs | {"features": features, "pixels": thumbnail(inputs["image"]).astype(np.float32)}
        return keras.tree.map_structure(np.asarray, objects({name: given[name] for name in shapes}))

    return run


def _objects(owl: Owl, given: dict[str, Any]) -> dict[str, Any]:
    return owl.objects(**given)


def _file(image: np.ndarray, precision: str) -> Path:
    return cache_folder() / "patches" / precision / f"{hashlib.sha256(image.tobytes()).hexdigest()[:32]}.f16"


@cache
def _tower(precision: str) -> Callable[[np.ndarray], np.ndarray]:
    if precision == "int8":
        return quantised_tower()
    return compiled(float_tower().call, [keras.KerasTensor((None, SIDE, SIDE, 3), "uint8")])
