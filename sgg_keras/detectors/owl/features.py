"""What each part of an object's row of features holds."""

from sgg_keras.detectors.owl.patch_heads import WORD_WIDTH
from sgg_keras.layers.colours import SWATCH_COLOURS

EMBEDDING = slice(0, WORD_WIDTH + 1)
"""Its patch's embedding, which gives the logit of any word."""
RIVAL = slice(EMBEDDING.stop, EMBEDDING.stop + 1)
"""The logit of its best everyday word."""
SWATCHES = slice(RIVAL.stop, RIVAL.stop + len(SWATCH_COLOURS))
FEATURE_WIDTH = SWATCHES.stop
