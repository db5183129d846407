"""Model Garden's Faster R-CNN, built from our settings and run so that it gives each box's features."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import tensorflow as tf
import tf_keras
from official.vision.configs import maskrcnn
from official.vision.modeling import backbones, decoders, factory
from official.vision.ops import anchor, box_ops, preprocess_ops

from sgg_keras.detectors.faster_rcnn.recipe import Architecture
from sgg_keras.processor import onednn_is_forced

NORM_PARTS = ("weight", "bias", "running_mean", "running_var")
_FIRST_STAGE = "2"
_BOX_WEIGHTS = [10.0, 10.0, 5.0, 5.0]


class Network:
    """Holds the Keras 2 model. Being a plain object, it is hidden from Keras 3's and TensorFlow's saving.

    Its backbone and pyramid compute in `dtype`. Weights, and everything about boxes, stay in float32.
    """

    def __init__(
        self, architecture: Architecture, label_count: int, pytorch_backbone: bool, dtype: str = "float32"
    ) -> None:
        self.architecture = architecture
        self.config = config = _model_config(architecture, label_count)
        inputs = tf_keras.layers.InputSpec(shape=[None, *config.input_size])
        with _computing_in(dtype):
            resnet = backbones.factory.build_backbone(inputs, config.backbone, config.norm_activation)
            # Stages above the pyramid feed nothing, but would be saved, and run to update their statistics.
            last = min(config.max_level, architecture.last_stage or config.max_level)
            stages = {level: end for level, end in resnet.output.items() if int(level) <= last}
            backbone = tf_keras.Model(resnet.input, stages)
            backbone.output_specs = {level: end.shape for level, end in stages.items()}
            pyramid = decoders.factory.build_decoder(backbone.output_specs, config)
        if pytorch_backbone:
            _follow_pytorch(backbone)
        self.model = factory.build_maskrcnn(inputs, config, backbone=backbone, decoder=pyramid)
        if onednn_is_forced():
            for layer in self.model.submodules:
                if isinstance(layer, tf_keras.layers.BatchNormalization):
                    _fuse_only_to_learn(layer)
        self.head = self.model.detection_head[0]
        crop = architecture.crop_size
        self.head(tf.zeros((1, 1, crop, crop, architecture.pyramid_width)))
        self.feature_width = architecture.head_width + stages[_FIRST_STAGE].shape[-1]
        # Listed once, because freezing a part changes the order.
        parts = backbone, self.model.decoder, self.model.rpn_head, self.head
        self.variables = [variable for part in parts for variable in part.variables]

    def __call__(self, image: Any, extent: Any, size: Any, boxes: Any = None) -> dict[str, Any]:
        """As `Detector`. Inside, boxes are Model Garden's: y1, x1, y2, x2 between the scaled pixels."""
        extent, size = tf.cast(extent, tf.float32), tf.cast(size, tf.float32)
        stages = self.model.backbone(self._normalised(image, extent), training=False)
        pyramid = self.model.decoder(stages, training=False)
        scale, shape = tf.tile(extent / size, [1, 2])[:, None], extent[:, ::-1]
        if boxes is not None:
            boxes = tf.cast(boxes, tf.float32)
            regions = box_ops.clip_boxes(_swap_axes((boxes + [0, 0, 1, 1]) * scale), shape[:, None])  # noqa: RUF005
            # A spare row, because the aligner cannot take none.
            features, probs = self._describe(stages, pyramid, tf.pad(regions, [[0, 0], [0, 1], [0, 0]]))
            features, probs = features[:, :-1], probs[:, :-1]
            mask = tf.ones_like(boxes[..., 0], tf.bool)
        else:
            regions, found = self._detect(pyramid, shape)
            # Pooled again at the refined box, so that a box is described alike whether found or given.
            features, probs = self._describe(stages, pyramid, regions)
            scores = tf.where(found, tf.reduce_max(probs, -1), -1.0)
            scores, order = tf.math.top_k(scores, self.architecture.max_objects)
            mask = scores >= self.architecture.score_threshold
            start, end = tf.split(_swap_axes(regions) / scale, 2, -1)
            start = tf.minimum(start, size[:, None] - 1)
            boxes = tf.concat([start, tf.clip_by_value(end - 1, start, size[:, None] - 1)], -1)
            boxes, probs, features = (
                tf.where(mask[..., None], tf.gather(rows, order, batch_dims=1), 0.0)
                for rows in (boxes, probs, features)
            )
        outputs = {"boxes": boxes, "object_probs": probs, "object_mask": mask, "features": features}
        return tf.nest.map_structure(tf.stop_gradient, outputs)

    def _normalised(self, image: Any, extent: Any) -> Any:
        """Model Garden pads with zeros after normalising, not with black."""
        side, _, channels = self.config.input_size
        image = tf.image.pad_to_bounding_box(tf.cast(image, tf.float32) / 255, 0, 0, side, side)
        image = preprocess_ops.normalize_scaled_float_image(image)[..., :channels]
        inside = tf.sequence_mask(tf.cast(extent, tf.int32), side, tf.float32)
        image *= inside[:, 0, None, :, None] * inside[:, 1, :, None, None]
        return tf.ensure_shape(image, [None, side, side, channels])

    def _describe(self, stages: Any, pyramid: Any, regions: Any) -> tuple[Any, Any]:
        """The box head learns to ignore what does not bear on the label, such as shade, and relations may
        depend on just that. So the features also hold the backbone's first stage, averaged over the box."""
        hidden, probs = self._classify(pyramid, regions)
        surface = self.model.roi_aligner({_FIRST_STAGE: stages[_FIRST_STAGE]}, regions)
        features = tf.concat([hidden, tf.reduce_mean(surface, [2, 3])], -1)
        return tf.ensure_shape(features, [None, None, self.feature_width]), probs

    def _classify(self, pyramid: Any, regions: Any) -> tuple[Any, Any]:
        """B×N×F hidden features, which the box head itself does not return, and B×N×C probabilities."""
        head, crop, width = self.head, self.architecture.crop_size, self.architecture.pyramid_width
        hidden = tf.reshape(self.model.roi_aligner(pyramid, regions), [-1, crop, crop, width])
        for convolution, norm in zip(head._convs, head._conv_norms, strict=True):
            hidden = head._activation(norm(convolution(hidden), training=False))
        hidden = tf.reshape(hidden, [tf.shape(regions)[0], tf.shape(regions)[1], crop * crop * width])
        for dense, norm in zip(head._fcs, head._fc_norms, strict=True):
            hidden = head._activation(norm(dense(hidden), training=False))
        return hidden, tf.nn.softmax(head._classifier(hidden))[..., 1:]

    def _detect(self, pyramid: Any, shape: Any) -> tuple[Any, Any]:
        """B×N×4 regions, and which are no padding. Model Garden's own last step would suppress class by
        class, and so report one object under several labels."""
        config, settings = self.config, self.architecture
        anchors = anchor.Anchor(
            config.min_level, config.max_level, image_size=config.input_size[:2], **config.anchor.as_dict()
        ).multilevel_boxes
        objectness, shifts = self.model.rpn_head(pyramid, training=False)
        proposals, _ = self.model.roi_generator(shifts, objectness, anchors, shape, training=False)
        hidden, probs = self._classify(pyramid, proposals)
        shifts = tf.reshape(self.head._box_regressor(hidden), [-1, proposals.shape[1], config.num_classes, 4])
        shifts = tf.gather(shifts, tf.argmax(probs, -1) + 1, batch_dims=2)
        regions = box_ops.clip_boxes(box_ops.decode_boxes(shifts, proposals, _BOX_WEIGHTS), shape[:, None])
        solid = tf.reduce_all(regions[..., 2:] - regions[..., :2] >= 1, -1, keepdims=True)
        regions, _, _, count = tf.image.combined_non_max_suppression(
            regions[:, :, None],
            tf.where(solid, tf.reduce_max(probs, -1, keepdims=True), -1.0),
            max_output_size_per_class=settings.max_objects,
            max_total_size=settings.max_objects,
            iou_threshold=settings.max_overlap,
            score_threshold=settings.score_threshold,
            clip_boxes=False,
        )
        return regions, tf.sequence_mask(count, settings.max_objects)


def output_layers(head: Any) -> tuple[Any, Any]:
    """The layers that give the classes and the boxes, of the proposal head or of the box head."""
    return head._classifier, head._box_regressor


def pytorch_names(backbone: Any) -> Iterator[tuple[str, Any]]:
    """The ResNet's variables, each with its name in timm."""
    stem, stem_norm, *blocks = (layer for layer in backbone.layers if layer.weights)
    pairs = [("conv1", stem, "bn1", stem_norm)]
    stage = index = 0
    for block in blocks:
        stage, index = (stage + 1, 0) if block._use_projection else (stage, index + 1)
        at = f"layer{stage}.{index}."
        if block._use_projection:
            pairs.append((f"{at}downsample.0", block._shortcut, f"{at}downsample.1", block._norm0))
        pairs += [
            (f"{at}conv{n}", getattr(block, f"_conv{n}"), f"{at}bn{n}", getattr(block, f"_norm{n}"))
            for n in (1, 2, 3)
            if hasattr(block, f"_conv{n}")
        ]
    for name, convolution, norm_name, norm in pairs:
        yield f"{name}.weight", convolution.kernel
        yield from zip((f"{norm_name}.{part}" for part in NORM_PARTS), norm.weights, strict=True)


@contextmanager
def _computing_in(dtype: str) -> Iterator[None]:
    before = tf_keras.mixed_precision.global_policy()
    tf_keras.mixed_precision.set_global_policy(dtype if dtype == "float32" else f"mixed_{dtype}")
    try:
        yield
    finally:
        tf_keras.mixed_precision.set_global_policy(before)


def _swap_axes(boxes: Any) -> Any:
    return tf.gather(boxes, [1, 0, 3, 2], axis=-1)


def _model_config(settings: Architecture, label_count: int) -> maskrcnn.MaskRCNN:
    counts = ("num_proposals", "test_num_proposals", "pre_nms_top_k", "test_pre_nms_top_k")
    norm = {"use_sync_bn": False, "norm_momentum": 0.95, "norm_epsilon": settings.norm_epsilon}
    changes = {
        "num_classes": label_count + 1,
        "input_size": [settings.picture_size, settings.picture_size, 1 if settings.grey else 3],
        "min_level": settings.min_level,
        "max_level": settings.max_level,
        "anchor": {"anchor_size": settings.anchor_size, "aspect_ratios": list(settings.aspect_ratios)},
        "backbone": {"resnet": {"model_id": settings.depth, "depth_multiplier": settings.width}},
        "decoder": {"fpn": {"num_filters": settings.pyramid_width}},
        "rpn_head": {"num_convs": settings.proposal_convolutions, "num_filters": settings.pyramid_width},
        "roi_generator": dict.fromkeys(counts, settings.proposals) | {"use_batched_nms": True},
        "roi_aligner": {"crop_size": settings.crop_size},
        "detection_head": {
            "num_convs": settings.head_convolutions,
            "num_filters": settings.pyramid_width,
            "num_fcs": settings.head_layers,
            "fc_dims": settings.head_width,
        },
        "norm_activation": norm,
    }
    config = maskrcnn.MaskRCNN(include_mask=False, mask_head=None, mask_sampler=None, mask_roi_aligner=None)
    config.override(changes)
    return config


def _follow_pytorch(backbone: tf_keras.Model) -> None:
    """At stride 2, TensorFlow's SAME pads one side more; PyTorch's weights expect both padded alike."""
    for layer in backbone.submodules:
        if isinstance(layer, tf_keras.layers.BatchNormalization):
            layer.epsilon = 1e-5
        elif isinstance(layer, tf_keras.layers.Conv2D) and layer.strides[0] == 2 and layer.kernel_size[0] > 1:
            layer.convolution_op = _halving_convolution
        elif isinstance(layer, tf_keras.layers.MaxPool2D):
            layer.pool_function = _halving_pool


def _fuse_only_to_learn(norm: tf_keras.layers.BatchNormalization) -> None:
    """oneDNN would merge the fused kernel with its convolution, which on AVX2 takes eight times as long."""
    call = norm.call

    def choosing(inputs: Any, training: bool | None = None) -> Any:
        norm.fused = bool(training) and norm.trainable and inputs.shape.rank == 4
        return call(inputs, training=training)

    norm.call = choosing


def _padded(image: Any, margin: int) -> Any:
    return tf.pad(image, [[0, 0], [margin, margin], [margin, margin], [0, 0]])


def _halving_convolution(image: Any, kernel: Any) -> Any:
    return tf.nn.conv2d(_padded(image, kernel.shape[0] // 2), kernel, 2, "VALID")


def _halving_pool(image: Any, **_: Any) -> Any:
    # It follows a ReLU, so padding with zeros changes no maximum.
    return tf.nn.max_pool2d(_padded(image, 1), 3, 2, "VALID")
