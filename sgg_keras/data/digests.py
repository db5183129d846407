"""Digests of whole splits. Run folders and the detector cache hold them, so they must never change."""

import hashlib
from collections.abc import Sequence

from sgg_keras.data.batches.object_arrays import features_of
from sgg_keras.data.marks import picture_digest
from sgg_keras.graphs.scene_graph import SceneGraph
from sgg_keras.pictures.frame import Frame


def graphs_digest(graphs: Sequence[SceneGraph], pixels: bool) -> str:
    """Of all that a head learns from."""
    digest = hashlib.sha256()
    for graph in graphs:
        names = graph.labels, graph.predicates, graph.width, graph.height, graph.labelled
        digest.update(repr(names).encode())
        features = features_of(graph) if graph.features else None
        for array in (graph.boxes, graph.pairs, graph.object_scores, features):
            digest.update(b"" if array is None else array.tobytes())
        if pixels and (frame := Frame.of(graph)).exists():
            digest.update(frame.content())
    return digest.hexdigest()


def objects_digest(graphs: Sequence[SceneGraph], labels: Sequence[str]) -> str:
    """Of all that a detector learns from, which leaves out the relations."""
    digest = hashlib.sha256(ascii(labels).encode())
    for graph in graphs:
        boxes = None if graph.boxes is None else graph.boxes.tolist()
        digest.update(ascii((graph.labels, boxes, graph.width, graph.height)).encode())
        digest.update(graph.picture.tobytes() if graph.picture else picture_digest(graph) or b"")
    return digest.hexdigest()
