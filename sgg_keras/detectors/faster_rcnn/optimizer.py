"""Muon (Jordan et al., 2024) for the hidden layers and Adam for the rest.

Muon makes each matrix's update nearly orthogonal, so that weak directions learn as fast as strong ones.
A short run on a CPU then names objects much better than with Adam alone.
"""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import tensorflow as tf
import tf_keras

from sgg_keras.layers.orthogonal_update import orthogonal_update

_MOMENTUM = 0.9
_WEIGHT_DECAY = 0.1
_MAX_GRADIENT_NORM = 10.0
_PRETRAINED_RATE = 0.02


class Optimizer(tf.Module):
    """As much of an optimiser as Model Garden's `train_step` and a `tf.train.Checkpoint` need.

    Arguments:
        rate: the learning rate at a step.
        hidden: the kernels that Muon trains.
        pretrained: the variables that Adam trains at a fraction of the rate.
    """

    def __init__(self, rate: Callable[[Any], Any], hidden: Sequence[Any], pretrained: Sequence[Any]) -> None:
        super().__init__()
        self.rate, self.hidden, self.pretrained = rate, list(hidden), list(pretrained)
        self.step = tf.Variable(0, trainable=False)
        self.momenta = [tf.Variable(tf.zeros_like(kernel), trainable=False) for kernel in hidden]
        self.adam = tf_keras.optimizers.legacy.Adam(lambda: rate(self.step))
        self.slow_adam = tf_keras.optimizers.legacy.Adam(lambda: _PRETRAINED_RATE * rate(self.step))

    def apply_gradients(self, pairs: Iterable[tuple[Any, Any]]) -> None:
        gradients, variables = zip(*pairs, strict=True)
        gradients, _ = tf.clip_by_global_norm(gradients, _MAX_GRADIENT_NORM)
        left = {variable.ref(): gradient for variable, gradient in zip(variables, gradients, strict=True)}
        rate = self.rate(self.step)
        for kernel, momentum in zip(self.hidden, self.momenta, strict=True):
            gradient = left.pop(kernel.ref())
            velocity = momentum.assign(_MOMENTUM * momentum + gradient)
            update = orthogonal_update(gradient + _MOMENTUM * velocity)
            kernel.assign_sub(rate * (update + _WEIGHT_DECAY * kernel))
        if self.pretrained:
            self.slow_adam.apply_gradients([(left.pop(weight.ref()), weight) for weight in self.pretrained])
        self.adam.apply_gradients([(gradient, key.deref()) for key, gradient in left.items()])
        self.step.assign_add(1)
