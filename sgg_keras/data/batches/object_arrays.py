"""The objects and relations of scene graphs as padded arrays."""

from collections.abc import Callable, Sequence

import numpy as np

from sgg_keras.errors import InputError
from sgg_keras.graphs.scene_graph import SceneGraph
from sgg_keras.graphs.vocabulary import UNKNOWN, Vocabulary

# In `true_predicates`: related but ignored by the predicate loss; and not labelled, so ignored by both.
DROPPED = -1
UNLABELLED = -2

WordVectors = Callable[[Sequence[str]], np.ndarray]

_BUCKETS = (8, 16, 32, 64, 128, 256, 512)


def padded_count(count: int, bucketed: bool) -> int:
    """Room for at least one pair. `bucketed` allows few sizes, for compilers that pay for each."""
    return next((size for size in _BUCKETS if size >= count), count) if bucketed else max(count, 2)


def features_of(graph: SceneGraph, width: int | None = None) -> np.ndarray:
    """The graph's N×D features, which must have `width` columns if that is given."""
    rows, source = graph.data.get("features"), graph.image or "a graph"
    if rows is None and graph.features is None:
        if width is not None and not graph.labels:
            return np.empty((0, width))
        raise InputError(f"{source} has no `features`. Give each image a .npy array with a row per object.")
    if rows is None:
        source = str((graph.folder / str(graph.features)) if graph.folder else graph.features)
        try:
            rows = np.asarray(np.load(source, allow_pickle=False), np.float32)
        except (OSError, ValueError, EOFError, TypeError) as error:
            raise InputError(f"{source} is not a .npy array of numbers: {error}") from None
        if not np.isfinite(rows).all():
            raise InputError(f"{source} holds NaN or infinite values. Compute the features again.")
    if rows.ndim != 2 or len(rows) != len(graph.labels) or width not in (None, rows.shape[1]):
        expected = f"({len(graph.labels)}, {width or 'D'})"
        raise InputError(f"{source}: expected features of shape {expected}, received {rows.shape}.")
    return rows


def object_arrays(
    graphs: Sequence[SceneGraph],
    vocabulary: Vocabulary,
    count: int,
    feature_width: int = 0,
    words: WordVectors | None = None,
) -> dict[str, np.ndarray]:
    """SQUAT's inputs for `count` objects an image. Boxes are clipped to their picture.

    With `words`, the labels that the vocabulary lacks get the vectors of their names.
    """
    shape = (len(graphs), count)
    arrays = {
        "boxes": np.zeros((*shape, 4), np.float32),
        "labels": np.full(shape, UNKNOWN, np.int32),
        "object_scores": np.zeros(shape, np.float32),
        "object_mask": np.zeros(shape, bool),
        "image_size": np.ones((len(graphs), 2), np.float32),
    }
    if feature_width:
        arrays["features"] = np.zeros((*shape, feature_width), np.float32)
    if words:
        arrays["words"] = np.zeros((*shape, words(()).shape[1]), np.float32)
    for row, graph in enumerate(graphs):
        if not (own := len(graph.labels)):
            continue
        if graph.boxes is None or not graph.width or not graph.height:
            raise InputError(
                f"{graph.image or 'A graph'} needs a `box` for each object, a `width` and a `height`."
            )
        arrays["boxes"][row, :own] = graph.boxes
        arrays["labels"][row, :own] = vocabulary.label_ids(graph.labels)
        arrays["object_scores"][row, :own] = graph.object_scores
        arrays["object_mask"][row, :own] = True
        arrays["image_size"][row] = graph.width, graph.height
        if feature_width:
            arrays["features"][row, :own] = features_of(graph, feature_width)
        if words and len(unknown := np.flatnonzero(arrays["labels"][row, :own] == UNKNOWN)):
            arrays["words"][row, unknown] = words([graph.labels[index] for index in unknown])
    arrays["boxes"] = arrays["boxes"].clip(0, np.tile(arrays["image_size"] - 1, 2)[:, None])
    return arrays
