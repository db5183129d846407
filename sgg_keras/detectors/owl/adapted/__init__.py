"""OWL-ViT adapted to a dataset's own labels and boxes."""
