"""The pretrained `photos`: the head that ships with the package, over DETR."""

import os
from pathlib import Path

from sgg_keras.detectors.detr.detector import REPOSITORY, Detr
from sgg_keras.errors import InputError
from sgg_keras.models.squat.head import Squat
from sgg_keras.models.squat.over_detector import DetectorSquat
from sgg_keras.models.storage import read_model

HEAD = Path(__file__).parent / "weights" / "photos.keras"
FOLDER_VARIABLE = "SGG_KERAS_DETR"


def load_photos(head_file: Path = HEAD) -> DetectorSquat:
    """DETR comes from the folder that `SGG_KERAS_DETR` names, or else from the hub, once."""
    head = read_model(head_file)
    assert isinstance(head, Squat)
    folder = os.environ.get(FOLDER_VARIABLE)
    try:
        # The head then relates just the objects that count as seen.
        detr = Detr.pretrained(
            Path(folder) if folder else REPOSITORY, score_threshold=head.calibration.seen_threshold
        )
    except InputError as error:
        raise InputError(f"{error} The environment variable {FOLDER_VARIABLE} names the folder.") from None
    return DetectorSquat(detr, head)
