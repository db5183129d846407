"""The line that names the device that trains."""

import logging
import os
import subprocess
import sys

import keras

from sgg_keras.compiling import has_gpu

logger = logging.getLogger(__name__)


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
