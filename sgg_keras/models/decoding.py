"""From the padded arrays of a batch to scene graphs."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from sgg_keras.graphs.scene_graph import SceneGraph
from sgg_keras.graphs.vocabulary import Vocabulary

Arrays = Mapping[str, np.ndarray]


def decode(
    vocabulary: Vocabulary,
    scenes: Sequence[SceneGraph],
    objects: Arrays,
    rankings: Sequence[Arrays],
    *,
    given_boxes: bool,
    given_labels: bool,
) -> list[SceneGraph]:
    """A graph per scene, with the triplets of all `rankings`. What was given passes through unchanged."""
    labels, predicates = np.array(vocabulary.labels, object), np.array(["", *vocabulary.predicates], object)
    triplets = [
        np.stack([ranked[name] for name in ("subjects", "objects", "predicates")], axis=-1)
        for ranked in rankings
    ]
    renumbered = objects["object_mask"].cumsum(axis=1) - 1
    graphs = []
    for row, scene in enumerate(scenes):
        counts = [ranked["num_relations"][row] for ranked in rankings]
        found, scores = triplets[0][row, : counts[0]], rankings[0]["relation_scores"][row, : counts[0]]
        if len(rankings) > 1:
            found = np.concatenate([listed[row, :n] for listed, n in zip(triplets, counts, strict=True)])
            scores = np.concatenate(
                [ranked["relation_scores"][row, :n] for ranked, n in zip(rankings, counts, strict=True)]
            )
            _, first = np.unique(found @ np.array([1 << 40, 1 << 20, 1]), return_index=True)
            first.sort()
            found, scores = found[first], scores[first]
        graph = replace(
            scene,
            pairs=renumbered[row, found[:, :2]],
            predicates=tuple(predicates[found[:, 2]]),
            relation_scores=scores,
            labelled=True,
        )
        if not given_labels:
            present = objects["object_mask"][row]
            graph.labels = tuple(labels[objects["labels"][row, present]])
            graph.object_scores = objects["object_scores"][row, present]
            if not given_boxes:
                graph.boxes = objects["boxes"][row, present] if "boxes" in objects else None
                graph.data, graph.features = {}, None
        graphs.append(graph)
    return graphs
