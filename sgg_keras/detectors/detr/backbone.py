"""DETR's ResNet-50, with each batch normalisation folded into the convolution before it."""

from typing import Any

from keras import ops

from sgg_keras.detectors.parts import Part

BLOCKS_PER_STAGE = (3, 4, 6, 3)
STRIDE = 32


def filled(x: Any, extent: Any) -> Any:
    """B×H×W×1: one on the `extent` (B×2, width and height) that each picture fills of `x`, else zero."""
    rows = ops.arange(ops.shape(x)[1], dtype="int32")[None, :, None] < extent[:, None, None, 1]
    columns = ops.arange(ops.shape(x)[2], dtype="int32")[None, None, :] < extent[:, None, None, 0]
    return ops.cast(ops.logical_and(rows, columns)[..., None], x.dtype)


def _border(x: Any, margin: int) -> Any:
    return ops.pad(x, [[0, 0], [margin, margin], [margin, margin], [0, 0]])


class Convolution(Part):
    """Pads both sides equally, as PyTorch does; with a stride, Keras's `same` does not."""

    def __init__(self, inputs: int, outputs: int, size: int = 1, stride: int = 1) -> None:
        super().__init__()
        self.margin, self.stride = size // 2, stride
        self.kernel = self.blank("kernel", size, size, inputs, outputs)
        self.bias = self.blank("bias", outputs)

    def call(self, x: Any) -> Any:
        padding = "same" if self.stride == 1 else "valid"
        if self.margin and padding == "valid":
            x = _border(x, self.margin)
        x = ops.conv(x, ops.cast(self.kernel, x.dtype), self.stride, padding, data_format="channels_last")
        return ops.add(x, ops.cast(self.bias, x.dtype))


class Bottleneck(Part):
    def __init__(self, inputs: int, width: int, stride: int) -> None:
        super().__init__()
        self.narrow = Convolution(inputs, width)
        self.spatial = Convolution(width, width, 3, stride)
        self.widen = Convolution(width, 4 * width)
        self.shortcut = None if inputs == 4 * width else Convolution(inputs, 4 * width, 1, stride)

    def call(self, x: Any, inside: Any) -> Any:
        y = ops.relu(self.spatial(ops.relu(self.narrow(x)) * inside))
        return ops.relu(self.widen(y) + (x if self.shortcut is None else self.shortcut(x)))


class ResNet(Part):
    """B×H×W×3 and each picture's extent in it, to B×H/32×W/32×2048 and each picture's extent in that.

    Padding is set to zero before every window that could reach it, so a picture gives the same result
    in a batch as alone.
    """

    def __init__(self) -> None:
        super().__init__()
        self.stem = Convolution(3, 64, 7, 2)
        self.blocks = []
        inputs = 64
        for stage, count in enumerate(BLOCKS_PER_STAGE):
            for block in range(count):
                width = 64 * 2**stage
                self.blocks.append(Bottleneck(inputs, width, stride=2 if stage and not block else 1))
                inputs = 4 * width

    def call(self, x: Any, extent: Any) -> tuple[Any, Any]:
        x = ops.relu(self.stem(x * filled(x, extent)))
        extent = (extent + 1) // 2
        x = ops.max_pool(_border(x * filled(x, extent), 1), 3, 2, data_format="channels_last")
        extent = (extent + 1) // 2
        inside = filled(x, extent)
        for block in self.blocks:
            x = block(x, inside)
            if block.spatial.stride == 2:
                extent, inside = (extent + 1) // 2, inside[:, ::2, ::2]
        return x, extent
