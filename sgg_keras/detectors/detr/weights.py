"""Copies the published `facebook/detr-resnet-50` checkpoint into the Keras layers."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any

import keras
import numpy as np
from safetensors import SafetensorError, safe_open

from sgg_keras.detectors.detr.backbone import BLOCKS_PER_STAGE, Convolution, ResNet
from sgg_keras.detectors.detr.transformer import Attention, FeedForward, Linear, Normalisation, Transformer
from sgg_keras.errors import InputError

if TYPE_CHECKING:
    from sgg_keras.detectors.detr.detector import Detr


def load_checkpoint(detr: Detr, path: Path) -> None:
    try:
        with safe_open(path, "numpy") as tensors:
            checkpoint = _Checkpoint(tensors)
            checkpoint.resnet(detr.backbone, "model.backbone.conv_encoder.model")
            checkpoint.linear(detr.projection, "model.input_projection")
            checkpoint.transformer(detr.transformer)
            checkpoint.linear(detr.classifier, "class_labels_classifier")
            for index, layer in enumerate(detr.box_head):
                checkpoint.linear(layer, f"bbox_predictor.layers.{index}")
        if checkpoint.unread:
            raise ValueError(f"it also holds {min(checkpoint.unread)}")
    except (SafetensorError, ValueError) as error:
        raise InputError(
            f"{path} is damaged or is not the checkpoint of facebook/detr-resnet-50 ({error!s:.200}). "
            "Download that model's file again."
        ) from None


class _Checkpoint:
    """Each method fills one kind of layer from the tensors whose names start with `name`."""

    def __init__(self, tensors: Any) -> None:
        self.tensors = tensors
        self.unread = {name for name in tensors.keys() if "num_batches_tracked" not in name}  # noqa: SIM118

    def read(self, name: str) -> np.ndarray:
        self.unread.discard(name)
        return self.tensors.get_tensor(name)

    def linear(self, layer: Linear | Convolution, name: str) -> None:
        _assign_kernel(layer, self.read(f"{name}.weight"), self.read(f"{name}.bias"))

    def folded(self, layer: Convolution, name: str, norm: str) -> None:
        scale = self.read(f"{norm}.weight") / np.sqrt(self.read(f"{norm}.running_var") + 1e-5)
        bias = self.read(f"{norm}.bias") - self.read(f"{norm}.running_mean") * scale
        _assign_kernel(layer, self.read(f"{name}.weight") * scale[:, None, None, None], bias)

    def resnet(self, resnet: ResNet, name: str) -> None:
        self.folded(resnet.stem, f"{name}.conv1", f"{name}.bn1")
        places = [f"{name}.layer{s}.{b}" for s, count in enumerate(BLOCKS_PER_STAGE, 1) for b in range(count)]
        for block, place in zip(resnet.blocks, places, strict=True):
            for index, layer in enumerate((block.narrow, block.spatial, block.widen), 1):
                self.folded(layer, f"{place}.conv{index}", f"{place}.bn{index}")
            if block.shortcut is not None:
                self.folded(block.shortcut, f"{place}.downsample.0", f"{place}.downsample.1")

    def norm(self, layer: Normalisation, name: str) -> None:
        layer.scale.assign(self.read(f"{name}.weight"))
        layer.bias.assign(self.read(f"{name}.bias"))

    def attention(self, layer: Attention, name: str) -> None:
        for part, linear in {"q": layer.query, "k": layer.key, "v": layer.value, "out": layer.out}.items():
            self.linear(linear, f"{name}.{part}_proj")
        self.norm(layer.norm, f"{name}_layer_norm")

    def feed_forward(self, layer: FeedForward, name: str) -> None:
        self.linear(layer.widen, f"{name}.fc1")
        self.linear(layer.narrow, f"{name}.fc2")
        self.norm(layer.norm, f"{name}.final_layer_norm")

    def transformer(self, transformer: Transformer) -> None:
        for side, layers in {"encoder": transformer.encoder, "decoder": transformer.decoder}.items():
            for index, layer in enumerate(layers):
                self.attention(layer.attention, f"model.{side}.layers.{index}.self_attn")
                self.feed_forward(layer.feed_forward, f"model.{side}.layers.{index}")
        for index, layer in enumerate(transformer.decoder):
            self.attention(layer.cross_attention, f"model.decoder.layers.{index}.encoder_attn")
        transformer.queries.assign(self.read("model.query_position_embeddings.weight"))
        self.norm(transformer.norm, "model.decoder.layernorm")


def _assign_kernel(layer: Linear | Convolution, kernel: np.ndarray, bias: np.ndarray) -> None:
    """PyTorch puts the output and input axes first; Keras puts them last, in the other order."""
    layer.kernel.assign(keras.ops.transpose(kernel, (*range(2, kernel.ndim), 1, 0)))
    layer.bias.assign(bias)
