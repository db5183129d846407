"""Functional Keras models. Importing this package lets `keras.saving.load_model` open their files."""

import sgg_keras.detectors.kinds
import sgg_keras.models.canvas.cnns
import sgg_keras.models.canvas.multitask
import sgg_keras.models.optimizers
import sgg_keras.models.squat.over_detector  # noqa: F401
