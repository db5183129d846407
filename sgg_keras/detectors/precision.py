"""Faster arithmetic for predictions made on this machine, which never reaches a saved or exported model."""

import functools
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path

_working_dtype = ContextVar("working_dtype", default="float32")


def working_dtype() -> str:
    """The type in which a detector's large products run. Weights and outputs are always float32."""
    return _working_dtype.get()


@contextmanager
def native_precision() -> Iterator[None]:
    """Detectors that are called or traced inside use bfloat16, if this CPU has instructions for it.

    Such a trace fails on other CPUs, so export outside this block.
    """
    token = _working_dtype.set("bfloat16" if cpu_has_bfloat16() else "float32")
    try:
        yield
    finally:
        _working_dtype.reset(token)


def native_dtype() -> str:
    """The fastest `precision` for a detector here. A bfloat16 trace fails on other CPUs: never export it."""
    return "bfloat16" if cpu_has_bfloat16() else "float32"


@functools.cache
def cpu_has_bfloat16() -> bool:
    description = Path("/proc/cpuinfo")
    return description.exists() and "avx512_bf16" in description.read_text()
