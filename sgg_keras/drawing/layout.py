"""Where the nodes and labels of a drawing go, so that none hides another."""

import math

import numpy as np

CELL = np.array([1.5, 0.95])
"""The room of one node, in inches."""


def place_nodes(edges: np.ndarray, hints: np.ndarray) -> np.ndarray:
    """N×2 positions in inches, each node in a cell of its own of a staggered grid.

    Nodes take turns to move to the cell that makes the E×2 `edges` shortest and clearest. The N×2 `hints`,
    from 0 to 1, settle the rest, so that the graph resembles the picture.
    """
    count = len(hints)
    columns = max(2, math.ceil(math.sqrt(count)))
    rows = max(3, math.ceil(1.6 * count / columns))
    cells = np.array([(column + row % 2 / 2, row) for row in range(rows) for column in range(columns)]) * CELL
    wanted = hints * cells.max(axis=0)
    edges = np.unique(np.sort(edges[edges[:, 0] != edges[:, 1]]), axis=0)
    chosen = np.empty(count, int)
    for node in range(count):
        distances = np.linalg.norm(cells - wanted[node], axis=1)
        distances[chosen[:node]] = np.inf
        chosen[node] = distances.argmin()

    every_cell = np.arange(len(cells))
    for _ in range(4):
        before = chosen
        for node in np.unique(edges):
            # One arrangement per cell: the node goes there, and swaps with whatever was there.
            options = np.where(chosen == every_cell[:, None], chosen[node], chosen)
            options[:, node] = every_cell
            positions = cells[options]
            drift = np.linalg.norm(positions - wanted, axis=-1).sum(axis=1)
            chosen = options[np.argmin(_clutter(positions, edges) + 0.15 * drift)]
        if (chosen == before).all():
            break
    return cells[chosen]


def _clutter(positions: np.ndarray, edges: np.ndarray) -> np.ndarray:
    """The cost of each of A arrangements, A×N×2: awkward lengths, crossings, edges through nodes."""
    starts = positions[:, edges[:, 0], None]
    steps = positions[:, edges[:, 1], None] - starts
    lengths = np.linalg.norm(steps, axis=-1)
    offsets = positions[:, None] - starts  # A×E×N×2
    across = (steps[..., 0] * offsets[..., 1] - steps[..., 1] * offsets[..., 0]) / lengths
    along = (steps * offsets).sum(axis=-1) / lengths**2
    through = (np.abs(across) < 0.35) & (along > 0.01) & (along < 0.99)
    straddles = across[:, :, edges[:, 0]] * across[:, :, edges[:, 1]] < -1e-6
    crossings = straddles & straddles.transpose(0, 2, 1)
    # Neighbours in a row leave no room for a predicate between them.
    cramped = (np.abs(steps[..., 1]) < 0.1) & (lengths < 1.1 * CELL[0])
    per_edge = (0.6 * lengths + 2.5 * cramped)[..., 0] + 8 * through.sum(axis=2) + 1.5 * crossings.sum(axis=2)
    return per_edge.sum(axis=1)


def near_lines(points: np.ndarray, lines: np.ndarray) -> np.ndarray:
    """For each of K×2 `points`, whether one of the L×2×2 `lines` passes within a label's reach."""
    samples = np.linspace(lines[:, 0], lines[:, 1], 30).reshape(-1, 2)
    return (np.abs(points[:, None] - samples) < (0.45, 0.15)).all(axis=-1).any(axis=1)


class Crowd:
    """The rectangles that are taken, as centres and sizes."""

    def __init__(self) -> None:
        self.centres = np.empty((0, 2))
        self.sizes = np.empty((0, 2))

    def take(self, centres: np.ndarray, size: np.ndarray) -> np.ndarray:
        """Takes, and returns, the first of K×2 `centres` where a rectangle of `size` covers the least."""
        depth = (self.sizes + size) / 2 - np.abs(centres[:, None] - self.centres)
        best = centres[depth.clip(0).prod(axis=-1).sum(axis=1).argmin()]
        self.centres, self.sizes = np.vstack([self.centres, best]), np.vstack([self.sizes, size])
        return best
