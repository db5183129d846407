"""Graphs and canvases as batches for `model.fit`."""
