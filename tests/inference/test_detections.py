"""The stand-ins have the attributes of supervision 0.34's `Detections` and Ultralytics 8.4's `Results`."""

from types import SimpleNamespace

import numpy as np
import pytest
from PIL import Image

import sgg_keras as sgg
from sgg_keras.errors import InputError

BOXES, SCORES = np.array([[10.0, 40, 30, 60], [150, 40, 170, 60]]), np.array([0.5, 0.75])
PICTURE = Image.new("RGB", (200, 100))


def supervision(**changes):
    fields = {
        "xyxy": BOXES,
        "confidence": SCORES,
        "class_id": np.array([41, 7]),
        "tracker_id": np.array([3, 9]),
    }
    return SimpleNamespace(**fields | {"data": {"class_name": np.array(["cup", "radio"])}} | changes)


def ultralytics(**changes):
    arrays = SimpleNamespace(xyxy=BOXES, conf=SCORES, cls=np.array([41.0, 7.0]), id=np.array([3.0, 9.0]))
    boxes = SimpleNamespace(cpu=lambda: SimpleNamespace(numpy=lambda: arrays))
    fields = {"boxes": boxes, "obb": None, "names": {7: "radio", 41: "cup"}, "orig_shape": (100, 200)}
    return SimpleNamespace(**fields | changes)


@pytest.mark.parametrize(
    "detections",
    [supervision(), ultralytics(), [ultralytics()], ultralytics(boxes=None, obb=ultralytics().boxes)],
)
def test_they_give_the_graph_of_their_boxes_with_their_track_ids(detections):
    predictor = sgg.load("geometry")
    expected = predictor.predict(PICTURE, boxes=BOXES, labels=["cup", "radio"], scores=SCORES).to_dict()
    for entry, track in zip(expected["objects"], (3, 9), strict=True):
        entry["id"] = track
    assert predictor.predict(PICTURE, detections=detections).to_dict() == expected


def test_no_detections_give_an_empty_graph_and_labels_may_be_added():
    predictor = sgg.load("geometry")
    empty = supervision(xyxy=BOXES[:0], confidence=SCORES[:0], tracker_id=None, data={})
    assert predictor.predict(PICTURE, detections=empty).labels == ()
    assert predictor.predict(PICTURE, detections=supervision(data={}), labels=["a", "b"]).labels == ("a", "b")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"detections": supervision(data={})}, "no names"),
        ({"detections": ultralytics(orig_shape=(200, 100))}, "100×200 pixels"),
        ({"detections": ultralytics(boxes=None)}, "has no boxes"),
        ({"detections": [ultralytics()] * 2}, "for one picture"),
        ({"detections": supervision(), "boxes": BOXES}, "its own boxes"),
    ],
)
def test_what_cannot_be_used_is_refused(options, message):
    with pytest.raises(InputError, match=message):
        sgg.load("geometry").predict(PICTURE, **options)
