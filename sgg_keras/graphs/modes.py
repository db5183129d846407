"""The three settings in which a scene-graph model is trained and scored."""

from typing import Literal

from sgg_keras.errors import InputError

Mode = Literal["predcls", "sgcls", "sgdet"]

MODES = {"sgdet": "SGDet", "sgcls": "SGCls", "predcls": "PredCls"}
"""With their names in the papers."""
GIVEN = {
    "sgdet": (),
    "sgcls": ("boxes", "object_mask"),
    "predcls": ("boxes", "object_mask", "labels", "object_scores"),
}
"""The inputs that a model gets in each mode, besides the picture."""


def check_mode(mode: str) -> None:
    if mode not in MODES:
        raise InputError(f"There is no mode {mode!r}. Choose from: {', '.join(MODES)}.")
