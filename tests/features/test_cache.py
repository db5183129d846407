import logging
import os
import shutil
from dataclasses import replace

import numpy as np
import pytest
from PIL import ImageOps

from sgg_keras.errors import InputError
from sgg_keras.features import cache as feature_cache
from sgg_keras.features.cache import cached_objects
from sgg_keras.features.store import FeatureStore
from sgg_keras.pictures.frame import Frame
from tests.support.tiny_detector import LABELS, build_detector, tiny_config, tiny_scenes

pytest.importorskip("official")


@pytest.fixture(scope="module")
def detector():
    return build_detector(tiny_config(), LABELS)


@pytest.fixture(scope="module")
def scenes():
    """Narrower than they are high, so that a mirrored picture differs from a mirrored batch."""
    return [replace(s, frame=Frame(s.picture.crop((0, 0, 56, 64))), width=56) for s in tiny_scenes(4)]


@pytest.fixture(autouse=True)
def computed(tmp_path, monkeypatch):
    """The keys that each test adds to its own empty cache."""
    monkeypatch.setenv("SGG_KERAS_CACHE", str(tmp_path / "cache"))
    keys, add = [], FeatureStore.add
    monkeypatch.setattr(
        FeatureStore, "add", lambda store, entries: (add(store, entries), keys.extend(entries))
    )
    return keys


def test_detections_are_the_detectors_and_are_computed_once(detector, scenes, computed, caplog, monkeypatch):
    monkeypatch.setattr(feature_cache, "logger", logging.getLogger("cache"))
    with caplog.at_level(logging.INFO, "cache"):
        cached_objects(detector, scenes, given_boxes=False, mirrored=False)
    assert "4 pictures: up to 2.9 kB" in caplog.text
    renamed = [replace(scene, image=f"other/{scene.image}") for scene in scenes]
    graphs = cached_objects(detector, renamed, given_boxes=False, mirrored=False)
    assert len(computed) == 4
    outputs = {
        key: np.asarray(value) for key, value in detector(**detector.picture_format.prepare(scenes)).items()
    }
    for index, graph in enumerate(graphs):
        mask = outputs["object_mask"][index]
        assert mask.any() and (graph.image, graph.width, graph.height) == (renamed[index].image, 56, 64)
        assert graph.labels == tuple(LABELS[c] for c in outputs["object_probs"][index][mask].argmax(axis=1))
        np.testing.assert_allclose(graph.boxes, outputs["boxes"][index][mask], atol=1e-3)
        np.testing.assert_allclose(
            graph.data["features"], outputs["features"][index][mask], rtol=2e-3, atol=1e-4
        )


def test_mirrored_objects_are_those_of_the_mirrored_picture(detector, scenes):
    scenes = [*scenes, replace(scenes[0], labels=(), boxes=None)]
    mirrored = cached_objects(detector, scenes, given_boxes=True, mirrored=True)
    assert [len(graph.data["features"]) for graph in mirrored] == [len(scene.labels) for scene in scenes]
    for scene, graph in zip(scenes[:2], mirrored, strict=False):
        np.testing.assert_array_equal(graph.boxes[:, [2, 0]], 55 - scene.boxes[:, [0, 2]])
        inputs = detector.picture_format.prepare(
            [replace(scene, frame=Frame(ImageOps.mirror(scene.picture)))]
        )
        features = detector(**inputs, boxes=graph.boxes[None])["features"][0]
        np.testing.assert_allclose(graph.data["features"], features, rtol=2e-3, atol=1e-4)


def test_new_pixels_boxes_or_weights_are_never_served_old_features(detector, scenes, tmp_path):
    def features(scene):
        return (
            cached_objects(detector, [scene], given_boxes=True, mirrored=False)[0].data["features"].tobytes()
        )

    path = tmp_path / "a.bmp"
    scene = replace(scenes[0], frame=None, image="a.bmp", folder=tmp_path, width=None, height=None)
    scenes[0].picture.save(path)
    seen, before = [features(scene)], path.stat()
    scenes[1].picture.save(path)
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    seen += [features(scene), features(replace(scene, boxes=scene.boxes / 2))]
    kernel = detector.weights[0]
    kernel.assign(-kernel)
    seen.append(features(scene))
    assert len(set(seen)) == 4


def test_a_full_disk_and_a_missing_picture_are_refused(detector, scenes, computed, tmp_path, monkeypatch):
    usage = shutil.disk_usage(tmp_path)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: usage._replace(free=1000))
    with pytest.raises(InputError, match=r"up to 2\.9 kB.*1\.0 kB free"):
        cached_objects(detector, scenes, given_boxes=False, mirrored=False)
    with pytest.raises(InputError, match=r"000000\.png cannot be read"):
        cached_objects(detector, [replace(scenes[0], frame=None)], given_boxes=False, mirrored=False)
    assert not computed
