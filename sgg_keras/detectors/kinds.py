"""The detectors that a task can name. Importing this also registers their layers with Keras."""

from pkgutil import resolve_name
from typing import Any

from sgg_keras.detectors.detector import DetectorSettings
from sgg_keras.errors import suggestion

KINDS: dict[str, type[DetectorSettings]] = {
    "auto": resolve_name("sgg_keras.detectors.auto:AutoSettings"),
    "faster_rcnn": resolve_name("sgg_keras.detectors.faster_rcnn.settings:FasterRCNNSettings"),
    "detr": resolve_name("sgg_keras.detectors.detr.settings:DetrSettings"),
    "owl": resolve_name("sgg_keras.detectors.owl.settings:OwlSettings"),
    "adapted_owl": resolve_name("sgg_keras.detectors.owl.adapted.settings:AdaptedOwlSettings"),
}
DEFAULT_KIND = "faster_rcnn"
# Up to 0.2.0, a run over DETR stored every key of Faster R-CNN too, such as these, and used none.
_STORED_BESIDE_DETR = {"norm_epsilon", "checkpoint_labels", "scale_jitter"}


def as_section(detector: Any) -> Any:
    """`detector: detr` is short for `detector: {kind: detr}`."""
    return None if detector == "none" else {"kind": detector} if isinstance(detector, str) else detector


def detector_settings(detector: Any) -> Any:
    """A task's `detector:` section as the settings of its kind."""
    values = as_section(detector)
    if not isinstance(values, dict):
        return values
    kind = str(values.get("kind", DEFAULT_KIND))
    if kind not in KINDS:
        raise ValueError(f"unknown kind {kind!r:.60}. {suggestion(kind, KINDS)}")
    if kind == "detr" and values.keys() >= _STORED_BESIDE_DETR:
        values = {"kind": kind}
    return KINDS[kind].model_validate(values)
