"""Copies the published `facebook/detr-resnet-50` checkpoint into the Keras layers."""

import numpy as np

from sgg_keras.detectors.detr.backbone import BLOCKS_PER_STAGE, Convolution, ResNet
from sgg_keras.detectors.detr.transformer import Attention, Transformer
from sgg_keras.detectors.parts import Checkpoint, assign_kernel


def _folded(checkpoint: Checkpoint, layer: Convolution, name: str, norm: str) -> None:
    scale = checkpoint.read(f"{norm}.weight") / np.sqrt(checkpoint.read(f"{norm}.running_var") + 1e-5)
    bias = checkpoint.read(f"{norm}.bias") - checkpoint.read(f"{norm}.running_mean") * scale
    assign_kernel(layer, checkpoint.read(f"{name}.weight") * scale[:, None, None, None], bias)


def load_resnet(checkpoint: Checkpoint, resnet: ResNet, name: str) -> None:
    _folded(checkpoint, resnet.stem, f"{name}.conv1", f"{name}.bn1")
    places = [f"{name}.layer{s}.{b}" for s, count in enumerate(BLOCKS_PER_STAGE, 1) for b in range(count)]
    for block, place in zip(resnet.blocks, places, strict=True):
        for index, layer in enumerate((block.narrow, block.spatial, block.widen), 1):
            _folded(checkpoint, layer, f"{place}.conv{index}", f"{place}.bn{index}")
        if block.shortcut is not None:
            _folded(checkpoint, block.shortcut, f"{place}.downsample.0", f"{place}.downsample.1")


def _attention(checkpoint: Checkpoint, layer: Attention, name: str) -> None:
    for part, linear in {"q": layer.query, "k": layer.key, "v": layer.value, "out": layer.out}.items():
        checkpoint.linear(linear, f"{name}.{part}_proj")
    checkpoint.norm(layer.norm, f"{name}_layer_norm")


def load_transformer(checkpoint: Checkpoint, transformer: Transformer) -> None:
    for side, layers in {"encoder": transformer.encoder, "decoder": transformer.decoder}.items():
        for index, layer in enumerate(layers):
            name = f"model.{side}.layers.{index}"
            _attention(checkpoint, layer.attention, f"{name}.self_attn")
            checkpoint.linear(layer.feed_forward.widen, f"{name}.fc1")
            checkpoint.linear(layer.feed_forward.narrow, f"{name}.fc2")
            checkpoint.norm(layer.feed_forward.norm, f"{name}.final_layer_norm")
    for index, layer in enumerate(transformer.decoder):
        _attention(checkpoint, layer.cross_attention, f"model.decoder.layers.{index}.encoder_attn")
    transformer.queries.assign(checkpoint.read("model.query_position_embeddings.weight"))
    checkpoint.norm(transformer.norm, "model.decoder.layernorm")
