"""Scene graphs, vocabularies, and the geometry of boxes. No Keras, no TensorFlow."""
