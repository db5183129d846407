"""Other libraries' detections, known by their attributes, so that neither library is imported."""

from typing import Any

from sgg_keras.errors import InputError


def objects_in(detections: Any, labels: Any = None) -> dict[str, Any]:
    """`boxes`, `labels`, `scores`, the tracker's `ids` and the picture's `size`; None for what is unknown."""
    if isinstance(detections, list) and len(detections) == 1:
        # An Ultralytics model returns a list even for one picture.
        (detections,) = detections
    if hasattr(detections, "orig_shape") and hasattr(detections, "names"):
        found = _from_ultralytics(detections)
    elif hasattr(detections, "xyxy") and hasattr(detections, "class_id"):
        found = _from_supervision(detections, named=labels is not None)
    else:
        raise InputError(
            "detections: expected a supervision `Detections` or Ultralytics' result for one picture, "
            f"received {type(detections).__name__}."
        )
    return found if labels is None else found | {"labels": labels}


def _from_ultralytics(result: Any) -> dict[str, Any]:
    boxes = result.boxes if result.boxes is not None else getattr(result, "obb", None)
    if boxes is None:
        raise InputError("detections: this Ultralytics result has no boxes. Use a model that detects.")
    boxes = boxes.cpu().numpy()
    height, width = result.orig_shape
    return {
        "boxes": boxes.xyxy,
        "labels": [result.names[int(number)] for number in boxes.cls],
        "scores": boxes.conf,
        "ids": boxes.id,
        "size": (width, height),
    }


def _from_supervision(detections: Any, named: bool) -> dict[str, Any]:
    names = detections.data.get("class_name")
    if names is None and not named and detections.class_id is not None and len(detections.xyxy):
        raise InputError(
            'detections: they have class numbers but no names in data["class_name"]. '
            "Add labels=[names[number] for number in detections.class_id]."
        )
    return {
        "boxes": detections.xyxy,
        "labels": names,
        "scores": detections.confidence,
        "ids": detections.tracker_id,
        "size": None,
    }
