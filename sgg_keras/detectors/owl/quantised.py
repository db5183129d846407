"""The picture tower with int8 weights in LiteRT, which on a CPU takes a third of TensorFlow's time."""

import hashlib
import logging
import os
import subprocess
import sys
import threading
from pathlib import Path

import numpy as np
from filelock import FileLock

from sgg_keras.cache import cache_folder
from sgg_keras.detectors.hub import has_content
from sgg_keras.detectors.owl.checkpoint import published, published_file
from sgg_keras.detectors.owl.picture_tower import SIDE, PictureTower
from sgg_keras.errors import InputError
from sgg_keras.files import atomic
from sgg_keras.processor import core_count
from sgg_keras.quiet import quiet

logger = logging.getLogger(__name__)

# The published weights are pinned, so only a change to the tower's code needs a new name.
_FILE = "owlvit-base-patch32-int8-1.tflite"
_DIGEST = ".digest"
_MOST_THREADS = 8


class QuantisedTower:
    """As `PictureTower`, from and to NumPy."""

    def __init__(self) -> None:
        from ai_edge_litert.interpreter import Interpreter

        self._interpreter = Interpreter(str(_converted()), num_threads=_threads())
        with quiet():
            self._interpreter.allocate_tensors()
        self._lock = threading.Lock()

    def __call__(self, images: np.ndarray) -> np.ndarray:
        interpreter, features = self._interpreter, []
        with self._lock:
            for image in images:
                interpreter.set_tensor(interpreter.get_input_details()[0]["index"], image[None])
                interpreter.invoke()
                features.append(interpreter.get_tensor(interpreter.get_output_details()[0]["index"]))
        return np.concatenate(features)


def _threads() -> int:
    """As many as TensorFlow may use."""
    return int(os.environ.get("TF_NUM_INTRAOP_THREADS") or 0) or min(core_count(), _MOST_THREADS)


def _converted() -> Path:
    """A file that is damaged, or that is not the one which was converted here, is made anew."""
    path = cache_folder() / "conversions" / _FILE
    if _is_whole(path):
        return path
    published_file("model.safetensors")
    path.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(path.with_suffix(".lock")):
        if not _is_whole(path):
            logger.info("Converting the detector for this CPU, once. It takes about half a minute.")
            # In a process of its own, which gives the converter's 3 GB back.
            done = subprocess.run([sys.executable, "-m", __name__, str(path)], capture_output=True, text=True)
            if done.returncode:
                cause = done.stderr.strip().rpartition("\n")[2] if done.returncode > 0 else "it was killed"
                raise InputError(
                    f"Converting the detector into {path.parent} failed: {cause:.300}. It needs about 3 GB "
                    "of memory and 100 MB of disk. SGG_KERAS_CACHE names another folder."
                )
    return path


def _is_whole(path: Path) -> bool:
    digest = path.with_suffix(_DIGEST)
    return path.is_file() and digest.is_file() and has_content(path, digest.read_bytes().hex())


def _convert(path: Path) -> None:
    import tensorflow as tf

    tower = PictureTower()
    with published() as checkpoint:
        tower.load(checkpoint)
    pixels = tf.TensorSpec((1, SIDE, SIDE, 3), tf.uint8)
    function = tf.function(tower.call, autograph=False).get_concrete_function(pixels)
    # The converter freezes only the variables that this object holds.
    holder = tf.Module()
    holder.weights = list(function.variables)
    converter = tf.lite.TFLiteConverter.from_concrete_functions([function], holder)
    converter.optimizations = [tf.lite.Optimize.DEFAULT]
    content = converter.convert()
    with atomic(path) as partial, atomic(path.with_suffix(_DIGEST)) as digest:
        partial.write_bytes(content)
        digest.write_bytes(hashlib.sha256(content).digest())


if __name__ == "__main__":
    _convert(Path(sys.argv[1]))
