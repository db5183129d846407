import numpy as np
import pytest
import safetensors.numpy

from sgg_keras.detectors.faster_rcnn.preparation import trained_detector
from sgg_keras.detectors.faster_rcnn.settings import FasterRCNNSettings
from sgg_keras.detectors.hub import hub_file
from sgg_keras.errors import InputError
from tests.support.tiny_detector import LABELS, build_detector, tiny_config, tiny_scenes

pytest.importorskip("official")
tf = pytest.importorskip("tensorflow")

ANIMALS = ("cat", "dog", "emu")


# The length of each cell of the last stage, from timm and from transformers on PyTorch.
@pytest.mark.parametrize(
    ("source", "depth", "lengths"),
    [
        ("timm/resnet18.a1_in1k", 18, [9.13454, 11.87924, 11.06802, 13.30613]),
        ("timm/resnet50.a1_in1k", 50, [3.52536, 12.34395, 6.21264, 18.83886]),
        ("facebook/detr-resnet-50", 50, [8.99131, 8.41978, 10.63727, 10.82876]),
    ],
)
def test_backbones_give_the_features_of_their_source(source, depth, lengths):
    try:
        hub_file(source, "model.safetensors")
    except InputError as error:
        pytest.skip(str(error))
    detector = build_detector(FasterRCNNSettings(backbone=source, depth=depth, picture_size=64), ANIMALS)
    image = np.random.default_rng(0).standard_normal((1, 64, 64, 3)).astype("float32")
    # Rebuilt, since the padding is not part of the weights.
    rebuilt = type(detector).from_config(detector.get_config()) if depth == 18 else detector
    rebuilt.set_weights(detector.get_weights())
    features = rebuilt.network.model.backbone(image)["5"]
    np.testing.assert_allclose(np.linalg.norm(features, axis=-1).ravel(), lengths, atol=1e-4)


@pytest.mark.parametrize(
    ("convolutions", "message"), [(0, "no ResNet"), (16, r"set detector\.depth=18"), (8, r"conv1\.weight")]
)
def test_a_backbone_that_does_not_fit_is_refused(tmp_path, convolutions, message):
    tensors = {f"layer1.{block}.conv1.weight": np.zeros(1, "float32") for block in range(convolutions)}
    safetensors.numpy.save_file(tensors, tmp_path / "model.safetensors")
    with pytest.raises(InputError, match=message):
        build_detector(tiny_config(backbone=str(tmp_path), grey=False), ANIMALS)


@pytest.fixture(scope="module")
def garden(tmp_path_factory):
    """A whole Mask R-CNN that Model Garden built by itself, and a checkpoint in its trainer's layout."""
    from official.vision.configs import maskrcnn
    from official.vision.tasks.maskrcnn import MaskRCNNTask

    config = maskrcnn.MaskRCNNTask()
    config.model.override(
        {
            "num_classes": 4,
            "input_size": [64, 64, 3],
            "backbone": {"resnet": {"model_id": 10, "depth_multiplier": 0.25}},
            "decoder": {"fpn": {"num_filters": 16}},
            "rpn_head": {"num_filters": 16},
            "detection_head": {"num_convs": 2, "num_filters": 16, "fc_dims": 32},
            "mask_head": {"num_convs": 1, "num_filters": 4},
            "roi_generator": {"use_batched_nms": True},
            "detection_generator": {"nms_version": "batched"},
        }
    )
    model = MaskRCNNTask(config).build_model()
    folder = tmp_path_factory.mktemp("garden")
    tf.train.CheckpointManager(tf.train.Checkpoint(model=model, **model.checkpoint_items), folder, 1).save()
    settings = {"min_level": 2, "max_level": 6, "crop_size": 7, "head_convolutions": 2, "grey": False}
    return model, settings | {"checkpoint": str(folder), "checkpoint_labels": ANIMALS, "epochs": 0}


def test_a_checkpoints_classes_go_to_the_labels_of_the_same_name(garden):
    from official.vision.ops.preprocess_ops import normalize_image

    model, settings = garden
    detector = build_detector(tiny_config(**settings), ("emu", "cat", "dog"))
    inputs = detector.picture_format.prepare(tiny_scenes(1))
    pyramid = model.decoder(model.backbone(normalize_image(inputs["image"])))
    logits, _ = model.detection_head[0](model.roi_aligner(pyramid, tf.constant([[[8.0, 4, 48, 36]]])))
    probs = detector(**inputs, boxes=np.array([[[4, 8, 35, 47]]], "float32"))["object_probs"]
    np.testing.assert_allclose(probs, tf.nn.softmax(logits).numpy()[..., [3, 1, 2]], rtol=1e-6)
    theirs, ours = model.detection_head[0]._box_regressor.kernel, detector.network.head._box_regressor.kernel
    np.testing.assert_array_equal(ours[:, 4:8], theirs[:, 12:16])


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"head_convolutions": 1}, "variables where the settings make"),
        ({"head_width": 48}, "does not fit"),
        ({"checkpoint_labels": ()}, "lacks 'cat'"),
        ({"checkpoint_labels": (*ANIMALS, "fox")}, "has 3 classes"),
        ({"checkpoint": "no/such/folder"}, "no checkpoint on this machine"),
    ],
)
def test_a_checkpoint_that_does_not_fit_is_refused(garden, changes, message):
    with pytest.raises(InputError, match=message):
        build_detector(tiny_config(**garden[1] | changes), ANIMALS)


def test_training_on_new_labels_moves_a_pretrained_backbone_gently_and_not_its_statistics(garden, tmp_path):
    model, settings = garden
    config = tiny_config(**settings | {"epochs": 1, "freeze_backbone": False})
    backbone = trained_detector(config, LABELS, tiny_scenes(8), tmp_path, 0).network.model.backbone
    (stem, norm), (old_stem, old_norm) = backbone.layers[1:3], model.backbone.layers[1:3]
    assert 0 < np.abs(stem.kernel - old_stem.kernel).max() < 0.05 * config.learning_rate
    np.testing.assert_array_equal(norm.moving_mean, old_norm.moving_mean)


def test_one_checkpoint_of_the_model_alone_is_restored(garden, tmp_path):
    model, settings = garden
    prefix = tf.train.Checkpoint(model=model).save(tmp_path / "ckpt")
    detector = build_detector(tiny_config(**settings | {"checkpoint": f"{prefix}.index"}), ANIMALS)
    np.testing.assert_array_equal(
        detector.network.head._fcs[0].kernel, model.detection_head[0]._fcs[0].kernel
    )
