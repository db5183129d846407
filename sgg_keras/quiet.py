"""Hides the start-up lines that C++ libraries write straight to descriptor 2."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path

from sgg_keras.processor import preferring_onednn


@contextmanager
def quiet() -> Iterator[None]:
    standard_error = os.dup(2)
    try:
        with Path(os.devnull).open("w") as sink:
            os.dup2(sink.fileno(), 2)
            yield
    finally:
        os.dup2(standard_error, 2)
        os.close(standard_error)


def import_keras(to_train: bool = False) -> None:
    """Without TensorFlow's start-up lines, among them a CUDA error on every machine that has no GPU."""
    with quiet(), preferring_onednn() if to_train else nullcontext():
        import keras

        if keras.backend.backend() == "tensorflow":
            import tensorflow as tf

            tf.config.list_physical_devices()
