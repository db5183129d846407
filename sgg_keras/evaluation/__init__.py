"""Scores for scene graphs, canvases and answers. No Keras, no TensorFlow."""

FIGURES = ("R@20", "R@50", "mR@50", "mR@100")
"""Those that a verdict shows."""
