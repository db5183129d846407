"""The weights that a Faster R-CNN starts from: a PyTorch ResNet, or a Model Garden checkpoint."""

import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import safetensors
import safetensors.numpy
import tensorflow as tf

from sgg_keras.detectors.faster_rcnn.network import NORM_PARTS, Network, output_layers, pytorch_names
from sgg_keras.detectors.faster_rcnn.recipe import Recipe
from sgg_keras.detectors.hub import hub_file
from sgg_keras.errors import InputError
from sgg_keras.evaluation.spelling import Names

_DETR_PREFIX = "model.backbone.conv_encoder.model."
_CLASS_BIAS = re.compile(r"detection_head/.*_classifier/bias/")
_CHECKPOINT_VARIABLE = re.compile(
    r"(model/(_config_dict/)?)?(backbone|decoder|rpn_head|detection_head)/(?!.*OPTIMIZER_SLOT).*"
)


def load_backbone(network: Network, source: str) -> None:
    """Copies a ResNet with timm's names, alone or inside DETR."""
    path = hub_file(source, "model.safetensors")
    try:
        tensors = safetensors.numpy.load_file(path)
    except (safetensors.SafetensorError, TypeError) as error:
        raise InputError(f"{path} cannot be read: {error}. Replace it with a whole float32 copy.") from None
    tensors = {name.removeprefix(_DETR_PREFIX): tensor for name, tensor in tensors.items()}
    settings = network.architecture
    depth = 2 + sum(bool(re.fullmatch(r"layer\d\.\d+\.conv\d\.weight", name)) for name in tensors)
    if depth == 2:
        raise InputError(
            f"{source} holds no ResNet with timm's names. Use one such as timm/resnet50.a1_in1k."
        )
    if depth != settings.depth:
        raise InputError(
            f"{source} is a ResNet-{depth}, not a ResNet-{settings.depth}: set detector.depth={depth}."
        )
    if settings.grey:
        raise InputError(
            f"{source} takes three channels. Set detector.grey=false, which reads grey pictures too."
        )
    if "layer1.0.downsample.0.weight" not in tensors:
        tensors |= _identity_projection(64)
    for name, variable in pytorch_names(network.model.backbone):
        tensor = tensors.get(name, np.empty(0))
        tensor = tensor.transpose(2, 3, 1, 0) if tensor.ndim == 4 else tensor
        if tensor.shape != tuple(variable.shape):
            raise InputError(
                f"{source} does not fit: {name} should have the shape {tuple(variable.shape)}, but has "
                f"{tensor.shape}. Use a plain ResNet, with detector.width=1."
            )
        variable.assign(tensor.astype(np.float32))


def _identity_projection(width: int) -> dict[str, np.ndarray]:
    """Model Garden projects the first block's shortcut even where PyTorch's ResNet passes it through."""
    norm = zip(NORM_PARTS, (1, 0, 0, 1 - 1e-5), strict=True)
    tensors = {f"layer1.0.downsample.1.{part}": np.full(width, value) for part, value in norm}
    return tensors | {"layer1.0.downsample.0.weight": np.eye(width)[..., None, None]}


def load_checkpoint(network: Network, config: Recipe, labels: Sequence[str]) -> None:
    """Restores everything; the rows of each class go to the label of the same name."""
    names = config.checkpoint_labels
    if not config.epochs and (untrained := [label for label in labels if label not in names]):
        raise InputError(
            f"detector.checkpoint_labels lacks {untrained[0]!r}, which the data has. List the names of the "
            "checkpoint's classes there in order, or let detector.epochs train the new ones."
        )
    donor = _restored(config)
    if names and len(names) != donor.config.num_classes - 1:
        raise InputError(
            f"{config.checkpoint} has {donor.config.num_classes - 1} classes besides the background, but "
            f"detector.checkpoint_labels names {len(names)}. Name each class id from 1, even an unused one."
        )
    copy_network(donor, names, network, labels)


def copy_network(donor: Network, names: Sequence[str], network: Network, labels: Sequence[str]) -> None:
    """`names` are those of the donor's classes."""
    spelt = enumerate(map(Names(names).__getitem__, labels), 1)
    known = [(0, 0)] + [(ours, names.index(name) + 1) for ours, name in spelt if name in names]
    ours, theirs = np.array(known).T
    per_class = {variable.ref() for layer in output_layers(network.head) for variable in layer.variables}
    shapes = [
        (own.shape, other.shape) for own, other in zip(network.variables, donor.variables, strict=False)
    ]
    if len(network.variables) != len(donor.variables) or any(
        own != other and variable.ref() not in per_class
        for variable, (own, other) in zip(network.variables, shapes, strict=True)
    ):
        raise InputError("The starting model's detector has other layers. Keep its depth, levels and widths.")
    for variable, source in zip(network.variables, donor.variables, strict=True):
        value = source.numpy()
        if variable.ref() in per_class:
            rows = variable.numpy().reshape(*value.shape[:-1], len(labels) + 1, -1)
            rows[..., ours, :] = value.reshape(*value.shape[:-1], -1, rows.shape[-1])[..., theirs, :]
            value = rows.reshape(variable.shape)
        variable.assign(value)


def _restored(config: Recipe) -> Network:
    """A network with the checkpoint's own classes."""
    # An absolute local path, which TensorFlow cannot take for an address such as gs://.
    path = Path(str(config.checkpoint).removesuffix(".index")).expanduser().absolute()
    prefix = tf.train.latest_checkpoint(path) if path.is_dir() else str(path)
    if prefix is None or "://" in prefix or not Path(f"{prefix}.index").is_file():
        raise InputError(
            f"{config.checkpoint} is no checkpoint on this machine. Give a local folder that Model Garden "
            "trained in, or the path of a ckpt-N.index file."
        )
    try:
        stored = tf.train.list_variables(prefix)
        shapes = {key: shape for key, shape in stored if _CHECKPOINT_VARIABLE.fullmatch(key)}
        classes = [shape[0] for key, shape in shapes.items() if _CLASS_BIAS.search(key)]
        if len(classes) != 1:
            raise ValueError(f"it has {len(classes)} box heads, and a Faster R-CNN has one")
        donor = Network(config.architecture, classes[0] - 1, pytorch_backbone=False)
        # Restoring alone would accept a checkpoint with more layers than the network.
        if len(shapes) != len(donor.variables):
            raise ValueError(f"it has {len(shapes)} variables where the settings make {len(donor.variables)}")
        by_part = any(key.startswith("backbone/") for key in shapes)
        roots = donor.model.checkpoint_items if by_part else {"model": donor.model}
        tf.train.Checkpoint(**roots).read(prefix).expect_partial().assert_existing_objects_matched()
    except (ValueError, AssertionError, RuntimeError, tf.errors.OpError) as error:
        raise InputError(
            f"{config.checkpoint} does not fit the detector: {str(error).strip():.300}. Check that it is "
            "whole, and set the detector's depth, levels, widths and head to those it was trained with."
        ) from None
    return donor
