"""The whole of SQUAT: a frozen detector under the relation head, from pixels to scene graph."""

from typing import Any, Self

import keras

from sgg_keras.detectors.detector import Detector
from sgg_keras.graphs.modes import GIVEN
from sgg_keras.layers.detected_objects import DetectedObjects
from sgg_keras.models.relation_model import Calibration, RelationModel
from sgg_keras.models.squat.head import Squat
from sgg_keras.models.squat.label_encoders import no_words
from sgg_keras.models.squat.object_model import object_inputs
from sgg_keras.pictures.sizing import PictureFormat


def mode_inputs(picture: PictureFormat, mode: str) -> dict[str, Any]:
    side = picture.long_side if picture.square else None
    return {
        "image": keras.Input((side, side, picture.channels), dtype="uint8", name="image"),
        "image_extent": keras.Input((2,), dtype="float32", name="image_extent"),
        "image_size": keras.Input((2,), dtype="float32", name="image_size"),
    } | {name: tensor for name, tensor in object_inputs().items() if name in GIVEN[mode]}


def relate(
    detector: Detector, head: Squat, inputs: dict[str, Any], precision: str = "float32"
) -> dict[str, Any]:
    """The outputs for the inputs of any mode, symbolic or real. `precision` is the detector's."""
    pixels, boxes = (inputs[name] for name in ("image", "image_extent", "image_size")), inputs.get("boxes")
    found = detector(*pixels, boxes=boxes, precision=precision)
    objects = DetectedObjects(len(head.vocabulary.labels), trim=boxes is None)(found) | inputs
    if head.takes("words"):
        objects["words"] = no_words(objects["boxes"])
    outputs = head({name: objects[name] for name in head.input})
    if "labels" in inputs:
        return outputs
    present = keras.ops.expand_dims(keras.ops.cast(outputs["object_mask"], "float32"), -1)
    return {**outputs, "object_probs": objects["object_probs"] * present}


@keras.saving.register_keras_serializable("sgg_keras")
class DetectorSquat(RelationModel):
    """Takes `image`, `image_extent` and `image_size`, and what `GIVEN` names for its mode.

    The head's labels must begin with the detector's. The head's calibration becomes this model's.
    """

    def __init__(self, detector: Detector, head: Squat, mode: str = "sgdet") -> None:
        if head.vocabulary.labels[: len(detector.labels)] != tuple(detector.labels):
            raise ValueError("The head's labels must begin with the detector's, in the same order.")
        inputs = mode_inputs(detector.picture_format, mode)
        super().__init__(
            inputs, relate(detector, head, inputs, detector.precision), head.vocabulary, "detector_squat"
        )
        self.detector, self.head = detector, head
        self.picture_format: PictureFormat = detector.picture_format
        self.predicate_counts, self._calibration = head.predicate_counts, head.calibration
        self.modes = (mode, *(other for other in GIVEN if other != mode))

    @property
    def calibration(self) -> Calibration:
        return self._calibration

    @calibration.setter
    def calibration(self, new: Calibration) -> None:
        """A detector that cuts at the seen threshold, as that of `photos` does, goes on doing so."""
        detector: Any = getattr(self, "detector", None)
        cut = getattr(detector, "score_threshold", None)
        if cut is not None and cut == self._calibration.seen_threshold != new.seen_threshold:
            detector.score_threshold = new.seen_threshold
            # The old threshold is a constant in every trace.
            self._traced.run = self.predict_function = self.test_function = self.train_function = None
        self._calibration = new

    def compile(self, *args: Any, jit_compile: Any = False, **kwargs: Any) -> None:
        """As in Keras, but XLA stays off: it cannot compile the detector's non-maximum suppression."""
        super().compile(*args, jit_compile=False, **kwargs)

    def loss_of(self, targets: dict[str, Any], outputs: dict[str, Any]) -> Any:
        return self.head.loss_of(targets, outputs)

    def _settings(self) -> dict[str, Any]:
        detector = keras.saving.serialize_keras_object(self.detector)
        return {"detector": detector, "head": self.head.get_config(), "mode": self.modes[0]}

    @classmethod
    def _from_settings(cls, config: dict[str, Any]) -> Self:
        detector = keras.saving.deserialize_keras_object(config["detector"])
        return cls(detector, Squat.from_config(config["head"]), config["mode"])
