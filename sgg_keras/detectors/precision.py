"""Faster arithmetic for predictions made on this machine, which never reaches a saved or exported model."""

from sgg_keras.compiling import has_gpu
from sgg_keras.processor import cpu_has_bfloat16


def native_dtype() -> str:
    """The fastest `precision` here. A bfloat16 trace fails on other CPUs: never export it.

    A GPU may lack bfloat16 whatever the processor has, and its float32 is fast.
    """
    return "bfloat16" if cpu_has_bfloat16() and not has_gpu() else "float32"
