"""Which relater runs a model."""

from sgg_keras.detectors.owl.detector import Owl
from sgg_keras.inference.relaters.networks import BoxRelater, DetectorRelater, NetworkRelater, QuestionRelater
from sgg_keras.inference.relaters.open_vocabulary import OpenRelater
from sgg_keras.models.relation_model import RelationModel
from sgg_keras.models.squat.object_model import ObjectModel
from sgg_keras.models.squat.over_detector import DetectorSquat


def relater_for(model: RelationModel, portable: bool = False) -> NetworkRelater:
    """A `portable` one leaves out the faster arithmetic that only this kind of processor has."""
    if isinstance(model, DetectorSquat):
        kind = OpenRelater if isinstance(model.detector, Owl) else DetectorRelater
        return kind(model, "float32" if portable else model.detector.fastest_precision)
    if isinstance(model, ObjectModel):
        return BoxRelater(model)
    return QuestionRelater(model) if model.takes("question") else NetworkRelater(model)
