"""From the name or path of a model to a predictor."""

from __future__ import annotations

import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

from sgg_keras.errors import InputError, suggestion

if TYPE_CHECKING:
    from sgg_keras.inference.predictor import Predictor
    from sgg_keras.models.relation_model import RelationModel

WEIGHTS = Path(__file__).parent / "weights"
PRETRAINED = {
    "photos": "Any photo: whatever can be named, and how things relate. Downloads its detector on first use",
    "squat_vrd": "Your own boxes and labels: VRD's 70 predicates",
    "geometry": "Your own boxes, with any labels: directions, inside and overlapping. Not trained",
    "squat_scenes": "Generated scenes: Faster R-CNN, then SQUAT. Needs the [detector] extra",
    "spatial_two_objects": "A 56×56 canvas of two items: their names and their relation",
    "spatial_three_objects": "A 56×56 canvas of three items: answers questions only",
    "spatial_multitask": "A 56×56 canvas of two to four items: boxes, relations and answers",
}


def load(model: str | os.PathLike[str] | Any = "photos") -> Predictor:
    """A predictor for a pretrained name, a run folder, a `.keras` file, or a model that a task built."""
    from sgg_keras.inference.predictor import Predictor

    if model == "geometry":
        from sgg_keras.inference.relaters.geometry import GeometryRelater

        return Predictor(GeometryRelater())
    network = _network(model)

    from sgg_keras.inference.relaters.choosing import relater_for

    return Predictor(relater_for(network))


def _network(model: str | os.PathLike[str] | Any) -> RelationModel:
    """A pretrained name wins over a folder of that name; write `./name` for that."""
    if (
        isinstance(model, str | os.PathLike)
        and model not in PRETRAINED
        and not Path(model).expanduser().exists()
    ):
        name = os.fspath(model)
        raise InputError(
            f"{name!r} is no pretrained model, run folder or .keras file. {suggestion(name, PRETRAINED)}"
        )
    from sgg_keras.models.relation_model import RelationModel
    from sgg_keras.models.storage import read_model

    if isinstance(model, RelationModel):
        return model
    if not isinstance(model, str | os.PathLike):
        raise InputError(
            f"Expected a name, a path or a model from `task.build_model()`, received {model!r:.80}."
        )
    return read_model(WEIGHTS / f"{model}.keras" if model in PRETRAINED else Path(model).expanduser())
