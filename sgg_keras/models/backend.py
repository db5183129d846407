"""What differs between Keras backends and processors when a model is built or called."""

import gc
import logging
import os
import subprocess
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import keras

from sgg_keras.detectors.precision import cpu_has_bfloat16

logger = logging.getLogger(__name__)


def compiled(function: Callable[..., Any], signature: list[Any]) -> Callable[..., Any]:
    """`function` as one graph over arguments like the `keras.KerasTensor`s of `signature`.

    `Model.predict` costs tens of milliseconds a call and traces again for new shapes; this does neither.
    """
    if keras.backend.backend() == "jax":
        import jax

        return jax.jit(function)
    import tensorflow as tf

    specs = keras.tree.map_structure(lambda tensor: tf.TensorSpec(tensor.shape, tensor.dtype), signature)
    return tf.function(function, input_signature=specs, autograph=False)


def traced_once(model: keras.Model, step: Callable[[Any], Any]) -> Callable[[Iterator[Any]], Any] | None:
    """A train or test function with one graph for all batch shapes, or None where Keras's own must serve.

    Keras traces again until its shapes are general enough, which for SQUAT is several times five seconds.
    """
    if keras.backend.backend() != "tensorflow" or model.run_eagerly or model.jit_compile:
        return None
    if model.steps_per_execution > 1 or model.distribute_strategy.num_replicas_in_sync > 1:
        return None
    import tensorflow as tf

    function = tf.function(step, autograph=False)

    def general(path: tuple[Any, ...], array: Any) -> Any:
        if array is None:
            return None
        declared = model.input.get(path[-1]) if path[0] == 0 else None
        return tf.TensorSpec([None] * len(array.shape) if declared is None else declared.shape, array.dtype)

    def run(iterator: Iterator[Any]) -> Any:
        batch = next(iterator)
        if not function.experimental_get_tracing_count():
            specs = [general(*leaf) for leaf in keras.tree.flatten_with_path(batch)]
            function.get_concrete_function(keras.tree.pack_sequence_as(batch, specs))
        return function(batch)

    return run


def to_numpy(tensors: Mapping[str, Any]) -> dict[str, Any]:
    return {name: keras.ops.convert_to_numpy(tensor) for name, tensor in tensors.items()}


def has_gpu() -> bool:
    if keras.backend.backend() == "jax":
        import jax

        return jax.default_backend() != "cpu"
    import tensorflow as tf

    return bool(tf.config.list_physical_devices("GPU"))


def mention_device() -> None:
    """Says in one line what trains, and how to use a GPU that the backend cannot. Starts no device."""
    if keras.backend.backend() == "jax":
        import jax

        # Without `tf.distribute`, only the first trains.
        gpus = [jax.devices()[0].device_kind] if has_gpu() else []
        library, remedy = "JAX", 'pip install "jax[cuda12]"'
    else:
        import tensorflow as tf

        details = map(tf.config.experimental.get_device_details, tf.config.get_visible_devices("GPU"))
        gpus = [each.get("device_name", "unnamed") for each in details]
        library, remedy = "TensorFlow", 'pip install "tensorflow[and-cuda]"'
    if gpus:
        logger.info("Training on the GPU: %s.", ", ".join(gpus))
    elif not has_gpu() and (unused := _nvidia_gpu()):
        logger.warning(
            "Training on the CPU, since %s cannot use the %s. Run `%s`%s, and check the driver's version.",
            *(library, unused, remedy, " inside WSL2" if sys.platform == "win32" else ""),
        )
    else:
        logger.info("Training on the CPU.")


def _nvidia_gpu() -> str:
    """The name of the driver's first GPU; empty if there is none, or if the user has hidden them."""
    if os.environ.get("CUDA_VISIBLE_DEVICES") in ("", "-1") or os.environ.get("JAX_PLATFORMS") == "cpu":
        return ""
    query = ["nvidia-smi", "--query-gpu=name", "--format=csv,noheader"]
    try:
        names = subprocess.run(query, capture_output=True, text=True, timeout=10, check=True).stdout
    except (OSError, subprocess.SubprocessError):
        return ""
    return names.partition("\n")[0].strip()


def compiles_each_shape() -> bool:
    """Whether XLA runs the model, so that every new batch shape costs seconds."""
    return keras.backend.backend() == "jax" or has_gpu()


def fastest_precision() -> str:
    """bfloat16 where TensorFlow runs on a processor with instructions for it."""
    return "mixed_bfloat16" if cpu_has_bfloat16() and not compiles_each_shape() else "float32"


@contextmanager
def precision(policy: str) -> Iterator[None]:
    """Layers made inside the block compute under this Keras dtype policy; `auto` is the fastest one."""
    before = keras.config.dtype_policy()
    keras.config.set_dtype_policy(fastest_precision() if policy == "auto" else policy)
    try:
        yield
    finally:
        keras.config.set_dtype_policy(before)


@contextmanager
def freeing_graphs() -> Iterator[None]:
    """Frees the block's graphs and datasets, which TensorFlow would keep for good."""
    if keras.backend.backend() == "jax":
        import jax

        yield
        jax.clear_caches()
    else:
        from tensorflow.python.framework import ops

        # Each traced training step registers a gradient, whose closure holds the step's whole graph.
        gradients = ops._gradient_registry._registry
        # And the default graph holds every dataset that `fit` has read.
        graph = ops.get_default_graph()
        readers = graph._py_funcs_used_in_graph = getattr(graph, "_py_funcs_used_in_graph", [])
        before, count = set(gradients), len(readers)
        yield
        del readers[count:]
        for name in set(gradients) - before:
            if name.startswith("CustomGradient-"):
                del gradients[name]
    gc.collect()
