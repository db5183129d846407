"""Tracing functions into graphs on either Keras backend, and the devices that run them."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import partial
from typing import Any

import keras

from sgg_keras.errors import InputError


def compiled(function: Callable[..., Any], signature: list[Any]) -> Callable[..., Any]:
    """`function` as one graph over arguments like the `keras.KerasTensor`s of `signature`.

    `Model.predict` costs tens of milliseconds a call and traces again for new shapes; this does neither.
    """
    if keras.backend.backend() == "jax":
        import jax

        return jax.jit(function)
    import tensorflow as tf

    specs = keras.tree.map_structure(lambda tensor: tf.TensorSpec(tensor.shape, tensor.dtype), signature)

    def with_tensors(*arguments: Any) -> Any:
        # Under `untraced`, TensorFlow hands arrays on as they are.
        if tf.executing_eagerly():
            arguments = tf.nest.map_structure(
                lambda given, spec: tf.convert_to_tensor(given, spec.dtype), list(arguments), specs
            )
        return function(*arguments)

    # TensorFlow counts traces by a function's code, and would warn of these as of one that is traced again.
    return tf.function(partial(with_tensors), input_signature=specs, autograph=False)


@contextmanager
def untraced() -> Iterator[None]:
    """TensorFlow runs the block op by op, which for a single picture is quicker than tracing first."""
    if keras.backend.backend() == "jax":
        yield
        return
    import tensorflow as tf

    before = tf.config.functions_run_eagerly()
    tf.config.run_functions_eagerly(True)
    try:
        yield
    finally:
        tf.config.run_functions_eagerly(before)


def outside_traces() -> AbstractContextManager[Any]:
    """Variables that are made in the block are real ones, even while a function is being traced."""
    if keras.backend.backend() == "jax":
        import jax

        return jax.ensure_compile_time_eval()
    import tensorflow as tf

    return tf.init_scope()


def has_gpu() -> bool:
    return gpu_count() > 0


def gpu_count() -> int:
    if keras.backend.backend() == "jax":
        import jax

        return 0 if jax.default_backend() == "cpu" else jax.local_device_count()
    import tensorflow as tf

    return len(tf.config.list_physical_devices("GPU"))


@contextmanager
def explaining_lack_of_memory(remedy: str) -> Iterator[None]:
    import tensorflow as tf

    try:
        yield
    except (MemoryError, tf.errors.ResourceExhaustedError, RuntimeError) as error:
        # JAX tells it only in the message.
        if isinstance(error, RuntimeError) and "RESOURCE_EXHAUSTED" not in str(error):
            raise
        raise InputError(f"Training ran out of memory. {remedy}") from None
