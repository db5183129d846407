"""A config turned into data and a compiled model."""
