"""The formats of labelling tools and detectors."""
