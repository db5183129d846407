"""A Faster R-CNN and scenes small enough to train in seconds."""

from sgg_keras.data.synthetic.fashion_mnist import load_items
from sgg_keras.data.synthetic.scenes import SceneRecipe, generate_scenes
from sgg_keras.detectors.faster_rcnn.preparation import load_starting_weights, random_detector
from sgg_keras.detectors.faster_rcnn.settings import FasterRCNNSettings

RECIPE = SceneRecipe(side=64, min_items=2, max_items=3, min_item_size=20, max_item_size=28, clutter=2)
LABELS = RECIPE.vocabulary.labels
SETTINGS = {
    "picture_size": 64,
    "grey": True,
    "backbone": None,
    "depth": 10,
    "width": 0.25,
    "min_level": 3,
    "max_level": 3,
    "pyramid_width": 16,
    "anchor_size": 3.0,
    "crop_size": 4,
    "head_layers": 1,
    "head_width": 32,
    "proposals": 16,
    "sampled_boxes": 12,
    "foreground_share": 0.6,
    "max_objects": 6,
    "epochs": 1,
    "batch_size": 8,
    "learning_rate": 0.01,
    "scale_jitter": 0.0,
}


def tiny_config(**changes):
    return FasterRCNNSettings(**SETTINGS | changes)


def build_detector(config, labels):
    """With its starting weights, untrained."""
    detector = random_detector(config, labels)
    load_starting_weights(detector, config)
    return detector


def tiny_scenes(count, split="train"):
    return generate_scenes(RECIPE, load_items(), split, count)
