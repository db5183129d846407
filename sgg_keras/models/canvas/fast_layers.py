"""Keras's layers with the same weights and results, computed faster.

They keep Keras's class names, under which a `.keras` file stores weights. The times are those of one
training step in bfloat16 on one core, of `spatial_two_objects_paper` unless another task is named.
"""

from typing import Any

import keras
from keras import layers, ops

from sgg_keras.models.canvas.spectral_convolution import spectral_convolution

# The share of a dropout rate that rounding may take away.
_MOST_ROUNDING = 0.05


class Conv2D(layers.Conv2D):
    """For square kernels and maps."""

    def convolution_op(self, inputs: Any, kernel: Any) -> Any:
        size, side, stride = inputs.shape[1], kernel.shape[0], self.strides[0]
        if stride == 1 and self.padding == "same" and side >= 9 and size <= 2 * side:
            # 43 ms against Keras's 104. On larger maps it loses: its cost grows with size⁴.
            return spectral_convolution(inputs, kernel)
        if stride == side and size % side == 0:
            # Patches that do not overlap are the rows of one matrix product.
            # 61 ms against Keras's 76 in `spatial_two_objects`.
            count, row = size // side, side * inputs.shape[-1]
            patches = ops.transpose(ops.reshape(inputs, (-1, side, count, row)), (0, 2, 1, 3))
            products = ops.reshape(patches, (-1, side * row)) @ ops.reshape(kernel, (side * row, -1))
            return ops.reshape(products, (-1, count, count, self.filters))
        return super().convolution_op(inputs, kernel)


class BatchNormalization(layers.BatchNormalization):
    """Trains maps by TensorFlow's fused kernel: 43 ms against 63 for Keras's dozen passes in float32."""

    def call(self, inputs: Any, training: bool | None = None) -> Any:
        if (
            keras.backend.backend() != "tensorflow"
            or len(inputs.shape) != 4
            or not (training and self.trainable)
        ):
            return super().call(inputs, training)
        import tensorflow as tf

        outputs, *moments = tf.compat.v1.nn.fused_batch_norm(
            inputs, self.gamma.value, self.beta.value, epsilon=self.epsilon
        )
        for moving, moment in zip((self.moving_mean, self.moving_variance), moments, strict=True):
            moving.assign(self.momentum * moving + (1 - self.momentum) * moment)
        return outputs


class Dropout(layers.Dropout):
    """Draws a byte for each value where Keras draws four: 43 ms against 56.

    That rounds the rate down to 256ths, so a rate that would suffer from it is left to Keras.
    """

    def call(self, inputs: Any, training: bool = False) -> Any:
        dropped = int(256 * self.rate)
        near_enough = dropped / 256 > (1 - _MOST_ROUNDING) * self.rate
        if keras.backend.backend() != "tensorflow" or not (training and near_enough):
            return super().call(inputs, training)
        import tensorflow as tf

        count, seed = tf.size(inputs), tf.cast(self.seed_generator.next(), "int32")
        words = tf.random.stateless_uniform([(count + 3) // 4], seed, None, None, tf.int32)
        draws = tf.reshape(tf.reshape(tf.bitcast(words, tf.uint8), [-1])[:count], tf.shape(inputs))
        return inputs * (tf.cast(draws >= dropped, inputs.dtype) * (256 / (256 - dropped)))
