import numpy as np

from sgg_keras import SceneGraph
from sgg_keras.tasks.photos.looks import Looks


def objects(labels, scores, features):
    boxes = np.tile([0, 0, 9, 9], (len(labels), 1))
    return SceneGraph(labels, boxes, object_scores=np.array(scores), data={"features": np.array(features)})


def test_a_box_borrows_from_a_plainly_seen_thing_of_its_label_or_stays_blank():
    looks = Looks([objects(("cup", "cup", "dog"), [0.9, 0.1, 0.2], [[1.0], [2.0], [3.0]])])
    blank = objects(("dog", "cup", "kite"), [1, 1, 1], np.zeros((3, 1)))
    assert looks.lent_to(blank, np.random.default_rng(0)).data["features"].tolist() == [[0], [1], [0]]
    assert not blank.data["features"].any()
