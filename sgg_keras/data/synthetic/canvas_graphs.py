"""Canvases as scene graphs."""

import numpy as np
from PIL import Image

from sgg_keras.data.synthetic.canvases import Layouts
from sgg_keras.data.synthetic.fashion_mnist import LABELS
from sgg_keras.graphs.directions import DIRECTIONS
from sgg_keras.graphs.scene_graph import SceneGraph
from sgg_keras.pictures.frame import Frame


def canvas_graphs(layouts: Layouts, size: int, every_pair: bool = True) -> list[SceneGraph]:
    """The truth: every pair, or only the relation of the first item to the second."""
    graphs = []
    for labels, boxes, found in zip(
        layouts.labels.tolist(), layouts.boxes, layouts.directions.tolist(), strict=True
    ):
        names = tuple(LABELS[label] for label in labels if label >= 0)
        if every_pair:
            pairs = [(i, j) for i in range(len(names)) for j in range(len(names)) if i != j]
        else:
            names, pairs = names[:2], [(0, 1)]
        predicates = tuple(DIRECTIONS[found[i][j]] for i, j in pairs)
        graphs.append(
            SceneGraph(
                names,
                boxes[: len(names)],
                pairs=np.array(pairs),
                predicates=predicates,
                width=size,
                height=size,
            )
        )
    return graphs


def with_pictures(graphs: list[SceneGraph], canvases: np.ndarray) -> list[SceneGraph]:
    for graph, canvas in zip(graphs, canvases, strict=True):
        graph.frame = Frame(Image.fromarray(canvas))
    return graphs
