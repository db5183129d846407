import keras
import numpy as np
import pytest
import tensorflow as tf

from sgg_keras.models.canvas import fast_layers


def outputs_and_gradients(layer, inputs, **options):
    inputs = tf.constant(inputs)
    with tf.GradientTape() as tape:
        tape.watch(inputs)
        outputs = layer(inputs, **options)
        loss = tf.reduce_sum(tf.sin(outputs))
    return [outputs, *tape.gradient(loss, [inputs, *layer.trainable_weights]), *layer.non_trainable_weights]


def assert_alike(ours, stock, shape, **options):
    random = np.random.default_rng(0)
    inputs = random.normal(1, 2, shape).astype("float32")
    ours.build(shape)
    stock.build(shape)
    weights = [random.uniform(0.1, 1, weight.shape) / np.prod(weight.shape[:-1]) for weight in stock.weights]
    for layer in (ours, stock):
        layer.set_weights(weights)
    results = (outputs_and_gradients(layer, inputs, **options) for layer in (ours, stock))
    for found, expected in zip(*results, strict=True):
        np.testing.assert_allclose(found, expected, rtol=1e-3, atol=1e-3)


@pytest.mark.parametrize(
    ("size", "kernel", "stride"),
    [
        (14, 11, 1),
        (15, 11, 1),
        (7, 11, 1),
        (3, 11, 1),
        (14, 10, 1),
        (14, 7, 7),
        (15, 7, 7),
        (6, 1, 1),
        (8, 3, 1),
    ],
)
def test_convolutions_and_their_gradients_are_those_of_keras(size, kernel, stride):
    ours, stock = (kind.Conv2D(4, kernel, stride, "same") for kind in (fast_layers, keras.layers))
    assert_alike(ours, stock, (2, size, size, 3))


@pytest.mark.parametrize("training", [True, False])
def test_normalisation_and_its_statistics_are_those_of_keras(training):
    ours, stock = (kind.BatchNormalization(momentum=0.9) for kind in (fast_layers, keras.layers))
    assert_alike(ours, stock, (8, 12, 12, 3), training=training)


def test_dropout_keeps_the_mean_and_draws_anew_in_training_only():
    layer, ones = fast_layers.Dropout(0.3, seed=0), np.ones((301, 333), "float32")
    first, second = (layer(ones, training=True).numpy() for _ in range(2))
    assert ((first == 0).mean(), first.mean()) == pytest.approx((0.3, 1), abs=0.01)
    assert (first != second).mean() == pytest.approx(2 * 0.3 * 0.7, abs=0.01)
    np.testing.assert_array_equal(layer(ones), ones)


@pytest.mark.parametrize("rate", [0.001, 0.0039, 0.0077, 0.02, 0.1, 0.999])
def test_dropout_does_not_round_a_rate_away(rate):
    outputs = fast_layers.Dropout(rate, seed=0)(np.ones((2000, 2000), "float32"), training=True).numpy()
    assert (outputs == 0).mean() == pytest.approx(rate, rel=0.06)
    assert outputs.mean() == pytest.approx(1, abs=0.05)
