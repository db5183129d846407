import numpy as np

from sgg_keras.graphs.scene_graph import SceneGraph
from tests.support.datasets import graph

KITCHEN = graph(
    [("cup", (1, 2, 3, 4), 0.5), ("table", (0, 3, 9, 9)), ("cat", (5, 5, 7, 7))],
    [(0, "on", 1, 0.9), (2, "under", 1, 0.6), (0, "near", 1, 0.1)],
)


def test_triplets_rank_by_subject_object_and_relation_score():
    assert KITCHEN.triplets() == [("cat", "under", "table"), ("cup", "on", "table"), ("cup", "near", "table")]


def test_networkx_keeps_parallel_edges():
    network = KITCHEN.to_networkx()
    assert network.nodes[0] == {"label": "cup", "box": [1, 2, 3, 4], "score": 0.5}
    assert [edge["predicate"] for edge in network[0][1].values()] == ["on", "near"]


def test_the_empty_graph():
    assert (SceneGraph().triplets(), SceneGraph().to_dict()) == ([], {"objects": [], "relations": []})


def kitchen():
    boxes = np.array([[0, 0, 9, 9], [10, 0, 29, 19], [0, 20, 99, 49]], float)
    graph = SceneGraph(("cup", "jug", "table"), boxes, width=100, height=50, data={"id": np.array([7, 8, 9])})
    return graph.with_relations([(0, "left of", 1), (1, "on", 2), (0, "on", 2)])


def test_selecting_objects_keeps_their_data_and_the_relations_among_them():
    chosen = kitchen().select([2, 1])
    assert (chosen.labels, chosen.rows()) == (("table", "jug"), [(1, "on", 0)])
    assert chosen.data["id"].tolist() == [9, 8]
    assert kitchen().select(np.array([True, True, False])).triplets() == [("cup", "left of", "jug")]
    assert kitchen().select([]).boxes.shape == (0, 4)


def test_scaling_and_mirroring_move_the_boxes():
    assert kitchen().scaled(50, 100).boxes[1].tolist() == [5, 0, 14.5, 38]
    mirrored = kitchen().mirrored({"left of": "right of"})
    assert (mirrored.boxes[0].tolist(), mirrored.predicates[0]) == ([90, 0, 99, 9], "right of")
