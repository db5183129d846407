"""Where a picture has changed, judged on a thumbnail, so that a still scene costs next to nothing."""

from functools import cached_property
from typing import Self

import numpy as np
from scipy import ndimage

from sgg_keras.pictures.frame import Frame

_SIDE = 192
# In pixels of the thumbnail: the shake that is undone, beyond the one pixel that never counts.
_SHAKE = 4
# Differences of brightness: the least that counts, and one that a soft shadow does not reach.
_LEVELS, STARK = 14, 32
_LEAST_PIXELS = 4
# A pixel that has kept still for this many seconds is part of the scene.
_ABSORBED = 2.0
_CELLS = 6


class View:
    """A thumbnail, 3×H×W."""

    def __init__(self, pixels: np.ndarray) -> None:
        self.pixels = pixels

    @classmethod
    def of(cls, frame: Frame, size: tuple[int, int]) -> Self:
        """`size` is that of the viewing."""
        width, height = (max(4 * _SHAKE, round(side * _SIDE / max(size))) for side in size)
        picture = frame.open((width, height)).convert("RGB").resize((width, height), reducing_gap=2)
        return cls(np.asarray(picture).transpose(2, 0, 1).astype(np.int16, order="C"))

    def differs(self, other: "View", levels: int = _LEVELS) -> np.ndarray:
        """H×W: where either has what the other has nowhere near, allowing for the exposure."""
        gain = np.median((self._sample + 8) / (other._sample + 8), axis=1).clip(0.6, 1.6)
        gain = gain.astype(np.float32)[:, None, None]
        (low, high), (other_low, other_high) = self._range, other._range
        own, theirs = self.pixels / gain, other.pixels * gain
        beyond = np.maximum(
            np.maximum(other_low - own, own - other_high), np.maximum(low - theirs, theirs - high)
        )
        # A thin line is paler when it falls between two pixels.
        mask = (beyond - np.minimum(high - low, other_high - other_low) // 3).max(axis=0) > levels
        mask[:2] = mask[-2:] = mask[:, :2] = mask[:, -2:] = False
        if mask.any():  # Specks are what is left of shake and noise.
            rows = mask[:-2].astype(np.int8) + mask[1:-1] + mask[2:]
            mask[1:-1, 1:-1] &= rows[:, :-2] + rows[:, 1:-1] + rows[:, 2:] >= _LEAST_PIXELS
        return mask

    def steadied(self, anchor: "View") -> tuple["View", np.ndarray]:
        """Shifted back onto `anchor` if the camera shook, and where it then differs."""
        mask = self.differs(anchor)
        if not is_change(mask):
            return self, mask
        down, across = (_shift(self.pixels.mean((0, axis)), anchor.pixels.mean((0, axis))) for axis in (2, 1))
        if not down and not across:
            return self, mask
        pixels, (_, height, width) = anchor.pixels.copy(), self.pixels.shape
        (rows, to_rows), (columns, to_columns) = _overlap(down, height), _overlap(across, width)
        pixels[:, to_rows, to_columns] = self.pixels[:, rows, columns]
        shifted = View(pixels)
        rest = shifted.differs(anchor)
        return (shifted, rest) if rest.sum() < 0.7 * mask.sum() else (self, mask)

    @cached_property
    def _sample(self) -> np.ndarray:
        return self.pixels[:, ::7, ::7].reshape(3, -1)

    @cached_property
    def _range(self) -> list[np.ndarray]:
        """The least and the greatest of each pixel and its eight neighbours."""
        padded, bounds = np.pad(self.pixels, ((0, 0), (1, 1), (1, 1)), "edge"), []
        for pick in (np.minimum, np.maximum):
            rows = pick(pick(padded[:, :-2], padded[:, 2:]), padded[:, 1:-1])
            bounds.append(pick(pick(rows[..., :-2], rows[..., 2:]), rows[..., 1:-1]))
        return bounds


class Changes:
    """What has happened in the picture.

    Attributes:
        view, time: The latest frame's.
        changed: H×W, since the model last looked.
        stirred: H×W, the time at which each pixel last moved.
        looked, unchanged: When the model last looked, and when the picture was last as it saw it.
    """

    def __init__(self, view: View, time: float, size: tuple[int, int]) -> None:
        self.view, self.time, self.looked, self._anchor = view, time, time, view
        self.changed = np.zeros(view.pixels.shape[1:], bool)
        self.stirred = np.full(self.changed.shape, time, float)
        self.last_motion = self.unchanged = time
        self._scene, self._size = view.pixels.copy(), np.array(size)

    def add(self, view: View, time: float) -> None:
        was_changed, before = is_change(self.changed), self.view
        calm = self.stirred <= min(time - _ABSORBED, self.looked)
        np.copyto(self._scene, before.pixels, where=calm)
        vars(self).pop("scene", None)
        (self.view, self.changed), self.time = view.steadied(self._anchor), time
        self.unchanged = self.unchanged if is_change(self.changed) else time
        if (was_changed or is_change(self.changed)) and is_change(motion := self.view.differs(before)):
            self.stirred[motion], self.last_motion = time, time

    def is_stark(self) -> bool:
        """Whether more than a soft shadow has come since the model looked."""
        return is_change(self.view.differs(self._anchor, STARK))

    def mark_looked(self) -> None:
        self._anchor, self.looked, self.changed = self.view, self.time, np.zeros_like(self.changed)
        self.unchanged = self.time

    @cached_property
    def scene(self) -> View:
        """As it lasts. Somebody who has passed has left no trace in it."""
        return View(self._scene.copy())

    def patches(self) -> np.ndarray:
        """K×4 boxes, in pixels of the picture, round what is plainly new and has stopped moving."""
        mask, stark = (self.view.differs(self.scene, levels) for levels in (_LEVELS, STARK))
        parts, _ = ndimage.label(ndimage.binary_dilation(mask, iterations=2))
        parts *= mask
        boxes = []
        for number, (rows, columns) in enumerate(ndimage.find_objects(parts), 1):
            own = parts[rows, columns] == number
            is_still = (self.stirred[rows, columns][own] < self.time).mean() > 0.9
            if own.sum() >= 4 * _LEAST_PIXELS and is_still and stark[rows, columns][own].mean() > 0.25:
                boxes.append([columns.start, rows.start, columns.stop, rows.stop])
        return np.reshape(boxes, (-1, 4)) * np.tile((self._size - 1) / mask.shape[::-1], 2)

    def shares(self, mask: np.ndarray, boxes: np.ndarray) -> np.ndarray:
        """How much of each of N×4 boxes, in pixels of the picture, the H×W `mask` covers."""
        left, top, right, bottom = self._cells(boxes).T
        sums = np.pad(mask.cumsum(axis=0).cumsum(axis=1), ((1, 0), (1, 0)))
        inside = sums[bottom, right] - sums[top, right] - sums[bottom, left] + sums[top, left]
        return inside / ((right - left) * (bottom - top))

    def share(self, mask: np.ndarray, box: np.ndarray) -> float:
        left, top, right, bottom = self._cells(box[None])[0]
        return float(mask[top:bottom, left:right].mean())

    def share_around(self, mask: np.ndarray, box: np.ndarray) -> float:
        """How much of a band around the box the mask covers."""
        margin = np.maximum(0.25 * (box[2:] - box[:2]), 3 * self._size / self.changed.shape[::-1])
        boxes = np.stack([box + np.concatenate([-margin, margin]) * reach for reach in (0.3, 1)])
        cells = self._cells(boxes)
        areas = (cells[:, 2:] - cells[:, :2]).prod(axis=1)
        return float(np.diff(self.shares(mask, boxes) * areas)[0] / max(np.diff(areas)[0], 1))

    def still_since(self, box: np.ndarray) -> float:
        left, top, right, bottom = self._cells(box[None])[0]
        return float(np.quantile(self.stirred[top:bottom, left:right], 0.9, method="higher"))

    def _cells(self, boxes: np.ndarray) -> np.ndarray:
        sides = np.array(self.changed.shape[::-1])
        low = np.rint(boxes[:, :2] * sides / self._size).clip(0, sides - 1)
        high = np.rint((boxes[:, 2:] + 1) * sides / self._size).clip(low + 1, sides)
        return np.hstack([low, high]).astype(int)


def is_change(mask: np.ndarray) -> bool:
    return int(np.count_nonzero(mask)) >= _LEAST_PIXELS


def is_everywhere(mask: np.ndarray) -> bool:
    """As when the camera turns, or the lamp goes on."""
    cells = [cell for band in np.array_split(mask, _CELLS) for cell in np.array_split(band, _CELLS, axis=1)]
    return bool(np.mean([cell.mean() > 0.03 for cell in cells]) > 0.75)


def _shift(own: np.ndarray, other: np.ndarray) -> int:
    """By how much to move one profile of brightness onto another."""
    own, other = np.diff(own), np.diff(other)
    steps = sorted(range(-_SHAKE, _SHAKE + 1), key=abs)
    return min(steps, key=lambda step: np.abs(np.roll(own, step) - other)[_SHAKE:-_SHAKE].sum())


def _overlap(step: int, length: int) -> tuple[slice, slice]:
    return slice(max(-step, 0), length - max(step, 0)), slice(max(step, 0), length - max(-step, 0))
