import numpy as np

from sgg_keras.data.batches.augmentation import SceneAugmentation
from sgg_keras.data.batches.object_arrays import UNLABELLED
from sgg_keras.data.batches.sampling import SamplingSettings
from sgg_keras.data.batches.scenes import BatchForm, Example
from sgg_keras.graphs.boxes import iou
from sgg_keras.graphs.vocabulary import Vocabulary
from sgg_keras.tasks.photos.clutter import Clutter, joined
from sgg_keras.tasks.photos.evidence import PartlyLabelled, PartlyLabelledBatches
from tests.support.datasets import graph

OBJECTS = [("person", [10, 10, 50, 90]), ("cup", [45, 40, 55, 50])]
SCENE = graph(OBJECTS, [(0, "hold", 1)], width=100, height=100)


def test_a_detection_of_a_labelled_object_is_not_added():
    found = graph([("person", [11, 9, 50, 88], 0.9), ("chair", [60, 50, 90, 99], 0.8)])
    both = joined(SCENE, found)
    assert both.labels == ("person", "cup", "chair")
    assert both.triplets() == SCENE.triplets()


def test_a_scene_is_lent_a_photos_stray_boxes_at_its_own_size():
    truth = graph([("cup", [0, 0, 20, 20])])
    found = graph([("vase", [0, 0, 20, 21]), ("chair", [120, 200, 180, 380])], width=200, height=400)
    clutter, random = Clutter([Example(truth, found)]), np.random.default_rng(0)
    scenes = [clutter.added(SCENE, random) for _ in range(30)]
    for scene in scenes:
        assert scene.labels[:3] == ("person", "cup", "chair")
        assert scene.boxes[2].tolist() == [60, 50, 90, 95]
        assert scene.rows() == SCENE.rows()
        assert all(iou(own, added) < 0.5 for own in scene.boxes[:2] for added in scene.boxes[2:])
    assert {label for scene in scenes for label in scene.labels[3:]} == {"person", "cup"}


def test_pairs_that_nobody_judged_are_left_out_of_the_loss():
    scene = joined(SCENE, graph([("chair", [60, 50, 90, 99])]))
    judged = np.array([[0, 0, 1], [0, 0, 0], [0, 0, 0]], bool)
    form = BatchForm(Vocabulary(scene.labels, ("hold",)), 1)
    examples = [PartlyLabelled(scene, scene, judged=judged)] * 2
    batches = PartlyLabelledBatches(examples, form, SceneAugmentation(), SamplingSettings(), 0)
    batches.mentioned = np.ones(2)
    _, targets = batches[1]
    expected = [[0, 1, 0], [UNLABELLED, 0, UNLABELLED], [UNLABELLED, UNLABELLED, 0]]
    assert targets["true_predicates"].tolist() == [expected]
