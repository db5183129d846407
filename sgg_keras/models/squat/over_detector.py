"""The whole of SQUAT: a frozen detector under the relation head, from pixels to scene graph."""

from collections.abc import Sequence
from typing import Any, Self

import keras
import numpy as np

from sgg_keras.data.batches.object_arrays import object_arrays, padded_count
from sgg_keras.detectors.detector import Detector
from sgg_keras.graphs.scene_graph import SceneGraph
from sgg_keras.layers.detected_objects import DetectedObjects
from sgg_keras.models.relation_model import Calibration, RelationModel
from sgg_keras.models.squat.head import Squat
from sgg_keras.models.squat.object_model import object_inputs
from sgg_keras.pictures.sizing import PictureFormat

# What each mode is given besides the picture.
GIVEN = {
    "sgdet": (),
    "sgcls": ("boxes", "object_mask"),
    "predcls": ("boxes", "object_mask", "labels", "object_scores"),
}


@keras.saving.register_keras_serializable("sgg_keras")
class DetectorSquat(RelationModel):
    """Takes `image`, `image_extent` and `image_size`, and what `GIVEN` names for its mode.

    The head's labels must begin with the detector's. The head's calibration becomes this model's.
    """

    def __init__(self, detector: Detector, head: Squat, mode: str = "sgdet") -> None:
        if head.vocabulary.labels[: len(detector.labels)] != tuple(detector.labels):
            raise ValueError("The head's labels must begin with the detector's, in the same order.")
        picture = detector.picture_format
        side = picture.long_side if picture.square else None
        given = {name: tensor for name, tensor in object_inputs().items() if name in GIVEN[mode]}
        pixels = {
            "image": keras.Input((side, side, picture.channels), dtype="uint8", name="image"),
            "image_extent": keras.Input((2,), dtype="float32", name="image_extent"),
            "image_size": keras.Input((2,), dtype="float32", name="image_size"),
        }
        found = detector(*pixels.values(), boxes=given.get("boxes"))
        objects = DetectedObjects(len(head.vocabulary.labels), trim=not given)(found) | given | pixels
        outputs = head({name: objects[name] for name in head.input})
        if "labels" not in given:
            present = keras.ops.expand_dims(keras.ops.cast(outputs["object_mask"], "float32"), -1)
            outputs = {**outputs, "object_probs": objects["object_probs"] * present}
        super().__init__(pixels | given, outputs, head.vocabulary, "detector_squat")
        self.detector, self.head = detector, head
        self.picture_format: PictureFormat = picture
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
            self._compiled.functions.clear()
            self.predict_function = self.test_function = self.train_function = None
        self._calibration = new

    def in_mode(self, mode: str) -> RelationModel:
        if super().in_mode(mode).modes[0] == mode:
            return self
        model = DetectorSquat(self.detector, self.head, mode)
        model.calibration, model.task_config = self.calibration, self.task_config
        return model

    def inputs_for(self, scenes: Sequence[SceneGraph]) -> dict[str, np.ndarray]:
        inputs = super().inputs_for(scenes)
        if given := GIVEN[self.modes[0]]:
            count = padded_count(max(len(scene.labels) for scene in scenes), bucketed=False)
            objects = object_arrays(scenes, self.vocabulary, count)
            inputs |= {name: objects[name] for name in given}
        return inputs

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
