"""How many steps an epoch of `fit` has, for each kind of input that Keras takes."""

import math
from collections.abc import Iterator
from typing import Any

import keras

from sgg_keras.errors import InputError

_KERAS_BATCH_SIZE = 32
_MOST_HELD_BYTES = 2**30


def with_steps(arguments: dict[str, Any]) -> int:
    """The steps for these arguments of `fit`. A generator that is used up in counting is replaced in them."""
    x = arguments["x"]
    if arguments["steps_per_epoch"]:
        return arguments["steps_per_epoch"]
    if isinstance(x, Iterator):
        batches = _held(x)
        arguments["x"] = (batch for _ in range(arguments["epochs"]) for batch in batches)
        steps = arguments["steps_per_epoch"] = len(batches)
    elif hasattr(x, "cardinality"):
        # tf.data gives -1 for an endless dataset, which Keras refuses, and -2 where it has to be counted.
        steps = sum(1 for _ in x) if x.cardinality() == -2 else int(x.cardinality())
    elif isinstance(x, keras.utils.PyDataset):
        steps = x.num_batches or 1
    elif hasattr(first := keras.tree.flatten(x)[0], "shape"):
        examples = math.floor(first.shape[0] * (1 - (arguments["validation_split"] or 0)))
        steps = math.ceil(examples / (arguments["batch_size"] or _KERAS_BATCH_SIZE))
    else:
        steps = len(x)
    return max(1, steps)


def _held(generator: Iterator[Any]) -> list[Any]:
    batches, size = [], 0
    for batch in generator:
        batches.append(batch)
        size += sum(4 * math.prod(getattr(array, "shape", ())) for array in keras.tree.flatten(batch))
        if size > _MOST_HELD_BYTES:
            raise InputError(
                "The learning-rate schedule needs the length of an epoch, and this generator is too long to "
                "count. Pass `steps_per_epoch` with a new one."
            )
    return batches
