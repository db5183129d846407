"""Faster arithmetic for predictions made on this machine, which never reaches a saved or exported model."""

import functools
from pathlib import Path


def native_dtype() -> str:
    """The fastest `precision` for a detector here. A bfloat16 trace fails on other CPUs: never export it."""
    return "bfloat16" if cpu_has_bfloat16() else "float32"


@functools.cache
def cpu_has_bfloat16() -> bool:
    description = Path("/proc/cpuinfo")
    return description.exists() and "avx512_bf16" in description.read_text()
