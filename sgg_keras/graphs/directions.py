"""The eight directions: where a subject lies as seen from an object, with the camera's left and right."""

import numpy as np

# Anticlockwise from the right, 45° apart.
DIRECTIONS = (
    *("right of", "above right of", "above", "above left of"),
    *("left of", "below left of", "below", "below right of"),
)
INVERSES = {name: DIRECTIONS[(index + 4) % 8] for index, name in enumerate(DIRECTIONS)}
MIRRORS = {name: DIRECTIONS[(4 - index) % 8] for index, name in enumerate(DIRECTIONS) if index % 4 != 2}


def bearing(offsets: np.ndarray) -> np.ndarray:
    """…×2 offsets (subject minus object; x right, y down) as angles in units of 45°."""
    return np.arctan2(-offsets[..., 1], offsets[..., 0]) / (np.pi / 4)


def direction(offsets: np.ndarray) -> np.ndarray:
    """The index into `DIRECTIONS` of the 45° sector that each offset lies in."""
    return np.rint(bearing(offsets)).astype(np.int64) % 8
