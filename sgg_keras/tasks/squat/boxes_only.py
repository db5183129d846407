"""The head for data that has boxes and no relations yet: another model's, over the data's own labels."""

from dataclasses import replace

import numpy as np

from sgg_keras.data.frequency import FrequencyTable
from sgg_keras.detectors.detector import Detector
from sgg_keras.graphs.vocabulary import Vocabulary
from sgg_keras.models.squat.head import Squat
from sgg_keras.models.transfer import transfer_weights
from sgg_keras.tasks.starting import joined


def borrowed_head(lender: Squat, detector: Detector) -> Squat:
    """It relates things as `lender` does, whose habits of answering belong to its own labels."""
    earlier = lender.vocabulary
    vocabulary = joined(Vocabulary(tuple(detector.labels), ()), earlier)
    entries = lender.frequency_table.entries.copy()
    entries[:, :2] = vocabulary.label_ids(earlier.labels)[entries[:, :2]]
    # A label that the data spells otherwise loses its counts.
    entries = entries[(entries[:, :2] >= 0).all(axis=1)]
    table = FrequencyTable(replace(vocabulary, mirrors=earlier.mirrors), entries[np.lexsort(entries.T[::-1])])
    settings = lender.settings.model_copy(update={"habits": False})
    head = Squat(settings, table, detector.feature_width)
    head.read_words()
    transfer_weights(lender, head)
    head.calibration = lender.calibration
    return head
