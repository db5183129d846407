import numpy as np

from sgg_keras.tasks.photos.evidence import judged_actions, judged_places
from tests.support.datasets import graph

PERSON, CUP, TABLE = ("person", [0, 0, 40, 99]), ("cup", [35, 40, 45, 55]), ("table", [30, 50, 99, 99])


def test_vcoco_is_evidence_only_on_what_its_people_do():
    others = [("person", [60, 0, 90, 60]), ("knife", [70, 60, 80, 70]), ("shirt", [0, 20, 40, 60])]
    judged = judged_actions(graph([PERSON, CUP, TABLE, *others], [(0, "hold", 1)]))
    assert np.argwhere(judged & ~np.eye(6, dtype=bool)).tolist() == [[0, 1], [0, 4], [3, 1]]


def test_vrd_is_no_evidence_that_a_cup_is_not_on_its_table():
    scene = graph([("person", [50, 30, 70, 80]), CUP, TABLE, ("cup", [5, 5, 15, 20])])
    assert np.argwhere(~judged_places(scene, ["table"])).tolist() == [[1, 2]]
