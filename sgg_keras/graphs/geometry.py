"""Relations that are measured from boxes, whatever their labels."""

from dataclasses import replace

import numpy as np

from sgg_keras.graphs.boxes import area, intersection
from sgg_keras.graphs.directions import DIRECTIONS, INVERSES, MIRRORS, direction
from sgg_keras.graphs.scene_graph import SceneGraph
from sgg_keras.graphs.vocabulary import Vocabulary

_PREDICATES = ("inside", *DIRECTIONS, "overlapping")
VOCABULARY = Vocabulary((), _PREDICATES, INVERSES | {"inside": "around"}, MIRRORS)
# Boxes are drawn loosely: one is inside a larger one that covers this share of it.
INSIDE_SHARE = 0.9
_REGIONS = (
    ("top left", "top", "top right"),
    ("left", "middle", "right"),
    ("bottom left", "bottom", "bottom right"),
)


def centres(boxes: np.ndarray) -> np.ndarray:
    return (boxes[..., :2] + boxes[..., 2:]) / 2


def nearest_pairs(boxes: np.ndarray) -> np.ndarray:
    """P×2: all ordered pairs of different boxes, the nearest first."""
    pairs = np.argwhere(~np.eye(len(boxes), dtype=bool))
    offsets = centres(boxes[pairs[:, 0]]) - centres(boxes[pairs[:, 1]])
    return pairs[np.argsort(np.linalg.norm(offsets, axis=1), kind="stable")]


def directions(subjects: np.ndarray, objects: np.ndarray) -> np.ndarray:
    """P×8 bool, for two P×4 arrays of boxes: the direction between their centres, unless those coincide."""
    offsets = centres(subjects) - centres(objects)
    return np.eye(len(DIRECTIONS), dtype=bool)[direction(offsets)] & offsets.any(axis=1, keepdims=True)


def inside(subjects: np.ndarray, objects: np.ndarray) -> np.ndarray:
    covered = area(intersection(subjects, objects)) >= INSIDE_SHARE * area(subjects)
    return covered & (area(subjects) < area(objects))


def nested(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return inside(first, second) | inside(second, first)


def gap(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """The space between …×4 boxes, as a share of the longest side of either; 0 if they meet."""
    shared, boxes = intersection(first, second), np.stack([first, second])
    longest = (boxes[..., 2:] - boxes[..., :2] + 1).max(axis=(0, -1))
    return (shared[..., :2] - shared[..., 2:]).clip(0).max(axis=-1) / longest


def measured_graph(scene: SceneGraph, top: int | None = None) -> SceneGraph:
    """The scene with the `top` relations of its nearest pairs. They are measurements, so their score is 1.

    A box within another is `inside` it. Other pairs have a direction, and may be `overlapping` too.
    """
    boxes = np.empty((0, 4)) if scene.boxes is None else scene.boxes
    pairs = nearest_pairs(boxes)
    subjects, objects = boxes[pairs[:, 0]], boxes[pairs[:, 1]]
    within, apart = inside(subjects, objects), ~nested(subjects, objects)
    # Boxes that share only an edge touch; they do not overlap.
    shared = intersection(subjects, objects)
    overlapping = (shared[:, 2:] > shared[:, :2]).all(axis=1)
    holds = np.column_stack([within, directions(subjects, objects) & apart[:, None], overlapping & apart])
    rows, columns = np.argwhere(holds)[:top].T
    predicates = tuple(VOCABULARY.predicates[column] for column in columns.tolist())
    scores = np.ones(len(rows))
    return replace(scene, pairs=pairs[rows], predicates=predicates, relation_scores=scores, labelled=True)


def region(box: np.ndarray, width: int, height: int) -> str:
    """The ninth of the picture that holds the box's centre, such as `top left`."""
    column, row = np.clip(3 * (centres(box) + 0.5) // (width, height), 0, 2).astype(int)
    return _REGIONS[row][column]
