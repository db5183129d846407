"""The recipes of the paper's two benchmarks, end to end on a few scenes in their formats."""

import h5py
import numpy as np
import pytest

import sgg_keras as sgg
from sgg_keras.data.synthetic.scene_relations import PREDICATES
from tests.support.datasets import write_json
from tests.support.tiny_detector import LABELS, SETTINGS, tiny_scenes
from tests.support.tiny_tasks import SQUAT


def relation_rows(scene):
    return [[s, o, PREDICATES.index(predicate)] for s, predicate, o in scene.rows()]


def as_open_images(scenes, folder):
    write_json(folder / "annotations/categories_dict.json", {"obj": LABELS, "rel": PREDICATES})
    (folder / "images").mkdir()
    records = []
    for number, scene in enumerate(scenes):
        scene.picture.save(folder / f"images/{number}.jpg")
        records.append(
            {
                "img_fn": str(number),
                "img_size": [scene.width, scene.height],
                "bbox": scene.boxes.tolist(),
                "det_labels": [LABELS.index(label) for label in scene.labels],
                "rel": relation_rows(scene),
            }
        )
    for split, part in (("train", records[8:]), ("val", records[:4]), ("test", records[4:8])):
        write_json(folder / f"annotations/vrd-{split}-anno.json", part)


def as_vg150(scenes, folder):
    (folder / "VG_100K").mkdir()
    for number, scene in enumerate(scenes, 1):
        scene.picture.save(folder / f"VG_100K/{number}.jpg")
    listing = [{"image_id": n, "width": s.width, "height": s.height} for n, s in enumerate(scenes, 1)]
    write_json(folder / "image_data.json", listing)
    names = {"idx_to_label": dict(enumerate(LABELS, 1)), "idx_to_predicate": dict(enumerate(PREDICATES, 1))}
    write_json(folder / "VG-SGG-dicts.json", names)
    boxes = np.vstack([scene.boxes * 1024 / scene.width for scene in scenes])
    objects, relations = (
        np.array([len(getattr(s, part)) for s in scenes]) for part in ("labels", "predicates")
    )
    rows = np.vstack([relation_rows(scene) for scene in scenes])
    arrays = {
        "split": np.where(np.arange(len(scenes)) < 4, 2, 0),
        "img_to_first_box": objects.cumsum() - objects,
        "img_to_last_box": objects.cumsum() - 1,
        "img_to_first_rel": relations.cumsum() - relations,
        "img_to_last_rel": relations.cumsum() - 1,
        "boxes_1024": np.hstack([(boxes[:, :2] + boxes[:, 2:]) / 2, boxes[:, 2:] - boxes[:, :2]]),
        "labels": np.array([[LABELS.index(label) + 1] for scene in scenes for label in scene.labels]),
        "relationships": rows[:, :2] + np.repeat(objects.cumsum() - objects, relations)[:, None],
        "predicates": rows[:, 2:] + 1,
    }
    with h5py.File(folder / "VG-SGG.h5", "w") as store:
        store.update({name: array.astype(np.int32) for name, array in arrays.items()})


@pytest.mark.parametrize(
    ("name", "write"), [("squat_vg150", as_vg150), ("squat_open_images_paper", as_open_images)]
)
def test_every_stage_runs(name, write, tmp_path):
    pytest.importorskip("official")
    write([scene for scene in tiny_scenes(40) if scene.predicates][:24], tmp_path)
    small = SQUAT | {
        "model.layers": 1,
        "training.epoch_size": 16,
        "detector": SETTINGS | {"score_threshold": 0},
    }
    metrics = sgg.train(sgg.load_task(name, tmp_path, small), tmp_path / "run")
    assert (metrics["mode"], metrics["images"]) == ("sgdet", 4)
    assert metrics["AP50"] is not None
    assert metrics["other_modes"]["predcls"]["frequency"]["ngR@100"] > 0.5
    assert sgg.load(tmp_path / "run").predict(next(tmp_path.glob("*/1.jpg")), top=5).labels
