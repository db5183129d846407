"""Model Garden's Faster R-CNN and its training."""
