import pytest

from sgg_keras.data.formats import read_dataset, read_graphs
from sgg_keras.tasks.photos.names import IGNORED, PhotoNames
from tests.support.datasets import graph

NAMES = PhotoNames.read()
SMALL, LARGE = [40, 20, 60, 50], [0, 30, 99, 99]


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        (("phone", "on the top of", "desk"), [("cell phone", "on", "desk")]),
        (("person", "on", "bike"), [("person", "ride", "bicycle")]),
        (("cat", "on", "bike"), [("cat", "on", "bicycle")]),
        (("person", "surf on", "surfboard"), [("person", "ride", "surfboard")]),
        (("lamp", "beside", "sofa"), [("lamp", "next to", "sofa")]),
        (("motorcycle", "carry", "person"), [("motorcycle", IGNORED, "person")]),
        (("tie", "on", "person"), [("tie", IGNORED, "person")]),
        (("person", "has", "shirt"), [("person", "wear", "shirt")]),
        (("bus", "has", "wheel"), []),
    ],
)
def test_a_relation_in_the_models_words(given, expected):
    subject, predicate, target = given
    assert (
        NAMES.translate(graph([(subject, SMALL), (target, LARGE)], [(0, predicate, 1)])).triplets()
        == expected
    )


def test_the_smaller_thing_becomes_the_subject_and_is_told_once():
    scene = graph(
        [("bus", LARGE), ("roof", LARGE), ("dog", SMALL)], [(0, "behind", 2), (2, "in the front of", 0)]
    )
    translated = NAMES.translate(scene)
    assert translated.triplets() == [("dog", "in front of", "bus")]
    assert translated.boxes.tolist() == [LARGE, SMALL]


def test_a_vague_relation_gives_way():
    scene = graph([("person", SMALL), ("horse", LARGE)], [(0, "ride", 1), (1, "under", 0), (0, "look", 1)])
    assert NAMES.translate(scene).triplets() == [("person", "ride", "horse")]


def test_the_table_leads_only_to_names_that_the_model_has():
    labels = {*NAMES.labels.values(), *NAMES.supports}
    labels = labels.union(*(rule.objects | (rule.subjects or set()) for rule in NAMES.rules))
    assert labels <= set(NAMES.vocabulary.labels)
    assert {rule.becomes for rule in NAMES.rules} | NAMES.vague <= {None, *NAMES.vocabulary.predicates}


def test_the_table_fits_the_published_names(public_data):
    vrd = read_dataset(public_data / "vrd")
    assert {*NAMES.labels, *NAMES.left_out} <= {*vrd.labels, "dining table", "sports ball"}
    scenes = [scene for scene in read_graphs(public_data / "vcoco" / "photos-train.jsonl") if scene.labels]
    told = [triplet for scene in scenes for triplet in NAMES.translate(scene).triplets()]
    assert {target for _, name, target in told if name == IGNORED} <= {"table", "person", "tie"}
