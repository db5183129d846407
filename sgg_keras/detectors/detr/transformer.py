"""DETR's encoder and decoder (Carion et al., 2020, figure 10)."""

import math
from typing import Any

import numpy as np
from keras import ops

from sgg_keras.detectors.detr.backbone import filled
from sgg_keras.detectors.parts import Linear, Normalisation, Part

WIDTH = 256
HEADS = 8
HIDDEN = 2048
DEPTH = 6
QUERIES = 100


class Attention(Part):
    """Multi-head attention with its residual connection. Positions join queries and keys, but not values.

    `x` and `positions` are (B·T)×D, `values` and `keys` (B·S)×D, and `penalty` is B×1×1×S.
    """

    def __init__(self) -> None:
        super().__init__()
        self.query, self.key, self.value, self.out = (Linear(WIDTH, WIDTH) for _ in range(4))
        self.norm = Normalisation(WIDTH)

    def call(self, x: Any, positions: Any, values: Any, keys: Any, penalty: Any) -> Any:
        split = (ops.shape(penalty)[0], -1, HEADS, WIDTH // HEADS)
        query = self.query(x + positions) * (WIDTH // HEADS) ** -0.5
        query = ops.transpose(ops.reshape(query, split), (0, 2, 1, 3))
        key = ops.transpose(ops.reshape(self.key(keys), split), (0, 2, 3, 1))
        value = ops.transpose(ops.reshape(self.value(values), split), (0, 2, 1, 3))
        mixed = ops.matmul(ops.softmax(ops.matmul(query, key) + penalty), value)
        return self.norm(x + self.out(ops.reshape(ops.transpose(mixed, (0, 2, 1, 3)), (-1, WIDTH))))


class FeedForward(Part):
    def __init__(self) -> None:
        super().__init__()
        self.widen, self.narrow = Linear(WIDTH, HIDDEN), Linear(HIDDEN, WIDTH)
        self.norm = Normalisation(WIDTH)

    def call(self, x: Any, precision: str) -> Any:
        hidden = ops.relu(self.widen(ops.cast(x, precision)))
        return self.norm(x + ops.cast(self.narrow(hidden), x.dtype))


class EncoderLayer(Part):
    def __init__(self) -> None:
        super().__init__()
        self.attention, self.feed_forward = Attention(), FeedForward()

    def call(self, cells: Any, positions: Any, penalty: Any, precision: str) -> Any:
        cells = self.attention(cells, positions, cells, cells + positions, penalty)
        return self.feed_forward(cells, precision=precision)


class DecoderLayer(Part):
    def __init__(self) -> None:
        super().__init__()
        self.attention, self.cross_attention, self.feed_forward = Attention(), Attention(), FeedForward()

    def call(self, slots: Any, queries: Any, cells: Any, keys: Any, penalty: Any, precision: str) -> Any:
        no_penalty = ops.zeros_like(penalty[..., :1])
        slots = self.attention(slots, queries, slots, slots + queries, no_penalty)
        slots = self.cross_attention(slots, queries, cells, keys, penalty)
        return self.feed_forward(slots, precision=precision)


def sine_positions(grid: Any, extent: Any) -> Any:
    """B×H×W×D: sines and cosines of each cell's row, then of its column, as a share of its picture."""
    steps = np.arange(WIDTH // 2)
    frequencies = (2 * math.pi / 10_000 ** (steps // 2 * 4 / WIDTH)).astype("float32")
    phases = (steps % 2 * math.pi / 2).astype("float32")
    extent = ops.cast(extent, "float32")[:, None, None, None]
    rows = ops.cast(ops.arange(ops.shape(grid)[1]) + 1, "float32")[:, None, None] / extent[..., 1]
    columns = ops.cast(ops.arange(ops.shape(grid)[2]) + 1, "float32")[:, None] / extent[..., 0]
    blank = ops.zeros_like(grid[..., :1])
    return ops.concatenate([ops.sin(share * frequencies + phases) + blank for share in (rows, columns)], -1)


class Transformer(Part):
    """A grid B×H×W×D and its extents, to the encoded cells B×(H·W)×D and the object slots (B·100)×D."""

    def __init__(self) -> None:
        super().__init__()
        self.encoder = [EncoderLayer() for _ in range(DEPTH)]
        self.decoder = [DecoderLayer() for _ in range(DEPTH)]
        self.queries = self.blank("queries", QUERIES, WIDTH)
        self.norm = Normalisation(WIDTH)

    def call(self, grid: Any, extent: Any, precision: str) -> tuple[Any, Any]:
        batch = ops.shape(grid)[0]
        penalty = ops.reshape((filled(grid, extent) - 1) * 1e9, (batch, 1, 1, -1))
        positions = ops.reshape(sine_positions(grid, extent), (-1, WIDTH))
        cells = ops.reshape(grid, (-1, WIDTH))
        for layer in self.encoder:
            cells = layer(cells, positions, penalty, precision=precision)

        queries = ops.reshape(ops.broadcast_to(self.queries, (batch, QUERIES, WIDTH)), (-1, WIDTH))
        slots, keys = ops.zeros_like(queries), cells + positions
        for layer in self.decoder:
            slots = layer(slots, queries, cells, keys, penalty, precision=precision)
        return ops.reshape(cells, (batch, -1, WIDTH)), self.norm(slots)
