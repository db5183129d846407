from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from sgg_keras.data.formats import pairing, write_graphs
from sgg_keras.data.scoring import score_predictions
from sgg_keras.errors import InputError
from sgg_keras.graphs.scene_graph import SceneGraph
from tests.support.datasets import graph

MAN, BIKE, HAT = (100, 40, 199, 239), (80, 160, 279, 299), (120, 20, 179, 59)


@pytest.fixture
def score(tmp_path):
    def run(truths, predictions, seen=None, **options):
        for name, graphs in (("truth", truths), ("predictions", predictions), ("seen", seen or [])):
            named = [replace(each, image=f"{number}.jpg") for number, each in enumerate(graphs)]
            write_graphs(tmp_path / f"{name}.jsonl", named)
        files = tmp_path / "truth.jsonl", tmp_path / "predictions.jsonl"
        return score_predictions(*files, seen=seen and tmp_path / "seen.jsonl", **options)

    return run


def rider(man="man", bike="motor bike", predicate="next to", **fields):
    objects = [(man, MAN), (bike, BIKE), ("hat", HAT)]
    return graph(objects, [(0, predicate, 1), (2, "on", 0)], **fields)


def test_every_figure_of_a_case_worked_out_on_paper(score):
    objects = [("man", MAN), ("bike", BIKE), ("hat", HAT)]
    truths = [
        graph(objects, [(0, "ride", 1), (0, "on", 1), (2, "on", 0)]),
        graph(objects, [(0, "wear", 2), (0, "ride", 1)]),
    ]
    predictions = [
        # Ranks: ride (hit), man on bike (a hit, but the pair's second), wear (false), hat on man (hit).
        graph(objects, [(2, "on", 0, 0.3), (0, "ride", 1, 0.9), (0, "on", 1, 0.8), (0, "wear", 2, 0.5)]),
        # Ranks: ride (IoU 0.4 with the bike, but 0.93 as a phrase), wear (hit; 0.5 × 0.8).
        graph(
            [("man", MAN), ("bike", (80, 230, 279, 285)), ("hat", HAT, 0.5)],
            [(0, "wear", 2, 0.8), (0, "ride", 1, 0.6)],
        ),
    ]
    seen = [graph(objects, [(0, "ride", 1), (2, "on", 0)])]
    result = score(truths, predictions, seen, predicates=["on", "ride", "wear", "under"], ks=(1, 2, 3))
    # Summed precision. On: hits at 0.8 and 0.3. Ride: a hit at 0.9. Wear: a miss at 0.5, a hit at 0.4.
    relation, phrase = (2 + 1 + 1 / 2) / 5, (2 + 2 + 1 / 2) / 5
    expected = {
        "R@1": (1 / 3 + 0) / 2,
        "R@2": (1 / 3 + 1 / 2) / 2,
        "R@3": (2 / 3 + 1 / 2) / 2,
        "mR@1": (0 + 1 / 2 + 0 + 0) / 4,
        "mR@3": (1 / 2 + 1 / 2 + 1 + 0) / 4,
        "mR_present@3": 2 / 3,
        "F@3": 7 / 13,
        "ngR@2": (2 / 3 + 1 / 2) / 2,
        "ngmR@2": (1 / 2 + 1 / 2 + 1 + 0) / 4,
        "zR@1": 0,
        "zR@3": (0 + 1) / 2,
        "oi_R@50": 4 / 5,
        "wmAP_rel": relation,
        "wmAP_phr": phrase,
        "score_wtd": 0.2 * 4 / 5 + 0.4 * (relation + phrase),
    }
    assert {key: result[key] for key in expected} == pytest.approx(expected)


@pytest.mark.parametrize("names", [("Man", "motor_bike", "next_to"), ("MAN", "MotorBike", "Next  To")])
def test_case_underscores_and_spaces_change_no_figure(score, names, caplog):
    clean = score([rider()], [rider()], [rider()], predicates=["next to", "on", "far from"])
    listed = ["__background__", names[2], "ON", "far from"]
    assert score([rider()], [rider(*names)], [rider(*names)], predicates=listed) == clean
    assert (clean["R@20"], clean["zR@20"], caplog.text) == (1, None, "")


def test_names_that_the_truth_tells_apart_stay_apart(score, caplog):
    truths = [rider("Man"), rider("man"), rider("man")]
    assert score(truths, [rider("man"), rider("man"), rider("MAN")])["R@20"] == pytest.approx(1 / 3)
    assert "labels that the truth lacks, so they match nothing: 'MAN'" in caplog.text


def test_other_names_are_reported(score, caplog):
    score([rider()], [rider(predicate="next-to")], [rider("person")])
    assert "predictions.jsonl has predicates" in caplog.text and "'next-to' ('next to'?)" in caplog.text
    assert "seen.jsonl has these names, so their triplets count as unseen: 'man'." in caplog.text


@pytest.mark.parametrize("size", [{}, {"width": 640, "height": 480}])
@pytest.mark.parametrize("factors", [(0.5, 0.5), (0.8, 0.8), (1.6, 1.6), (1, 1.33)])
def test_boxes_on_another_scale_are_reported(score, caplog, factors, size):
    score([rider(**size)], [replace(rider(), boxes=rider().boxes * (factors * 2))])
    assert "another scale" in caplog.text


def test_loose_boxes_and_a_declared_scale_are_not(score, caplog):
    truths = [rider(width=640, height=480)] * 20
    noise = np.random.default_rng(0).normal(0, 6, (20, 3, 4))
    score(truths, [replace(rider(), boxes=rider().boxes + each) for each in noise])
    assert score(truths, [replace(rider(width=320, height=240), boxes=rider().boxes / 2)] * 20)["R@20"] == 1
    assert caplog.text == ""


def test_pairing_looks_at_each_path_once(monkeypatch):
    looks, normalize = [], pairing.unicodedata.normalize
    monkeypatch.setattr(pairing.unicodedata, "normalize", lambda *path: looks.append(1) or normalize(*path))
    for true, predicted in (("", "/data/"), ("/data/", "")):
        index = pairing.TruthIndex([SceneGraph(image=f"{true}scene{n}/rgb.png") for n in range(100)], Path())
        found = [index.find(SceneGraph(image=f"{predicted}scene{n}/rgb.png")) for n in range(101)]
        assert found == [*range(100), None]
    assert len(looks) < 1000
    with pytest.raises(InputError, match=r"could be /data/scene0/rgb\.png or /data/scene1/"):
        index.find(SceneGraph(image="rgb.png"))
