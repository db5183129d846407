"""Opening pictures as people save them, and sizing them for a model."""
