"""The pieces of a published, frozen network, and how a PyTorch checkpoint fills them."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import keras
import numpy as np
from keras import ops
from safetensors import SafetensorError, safe_open

from sgg_keras.errors import InputError


class Part(keras.layers.Layer):
    """Built at once, with frozen float32 weights, and computing in the type of its input."""

    def __init__(self) -> None:
        super().__init__(dtype="float32", autocast=False, trainable=False)
        self.built = True

    def blank(self, name: str, *shape: int) -> keras.Variable:
        # Zeros, because drawing millions of random numbers to overwrite them would delay the first answer.
        return self.add_weight(name=name, shape=shape, initializer="zeros", trainable=False)


class Linear(Part):
    """Works on rows, (B·T)×D, where the product, the bias and a ReLU run as one kernel."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.kernel = self.blank("kernel", inputs, outputs)
        self.bias = self.blank("bias", outputs)

    def call(self, x: Any) -> Any:
        return ops.add(ops.matmul(x, ops.cast(self.kernel, x.dtype)), ops.cast(self.bias, x.dtype))


class Normalisation(Part):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.scale = self.blank("scale", width)
        self.bias = self.blank("bias", width)

    def call(self, x: Any) -> Any:
        x = x - ops.mean(x, axis=-1, keepdims=True)
        return x * ops.rsqrt(ops.mean(x * x, axis=-1, keepdims=True) + 1e-5) * self.scale + self.bias


class Checkpoint:
    """Each method fills one kind of layer from the tensors whose names start with `name`."""

    def __init__(self, tensors: Any) -> None:
        self.tensors = tensors
        self.unread = set(tensors.keys())

    def read(self, name: str) -> np.ndarray:
        self.unread.discard(name)
        return self.tensors.get_tensor(name)

    def linear(self, layer: Any, name: str) -> None:
        assign_kernel(layer, self.read(f"{name}.weight"), self.read(f"{name}.bias"))

    def norm(self, layer: Normalisation, name: str) -> None:
        layer.scale.assign(self.read(f"{name}.weight"))
        layer.bias.assign(self.read(f"{name}.bias"))


@contextmanager
def checkpoint_of(repository: str, path: Path) -> Iterator[Checkpoint]:
    try:
        with safe_open(path, "numpy") as tensors:
            yield Checkpoint(tensors)
    except (SafetensorError, ValueError) as error:
        raise InputError(
            f"{path} is damaged or is not the checkpoint of {repository} ({error!s:.200}). "
            "Download that model's file again."
        ) from None


def assign_kernel(layer: Any, kernel: np.ndarray, bias: np.ndarray) -> None:
    """PyTorch puts the output and input axes first; Keras puts them last, in the other order."""
    layer.kernel.assign(ops.transpose(kernel, (*range(2, kernel.ndim), 1, 0)))
    layer.bias.assign(bias)
