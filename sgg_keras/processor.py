"""What this machine's processor has, and the kernels that TensorFlow should use on it."""

import functools
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

_ONEDNN = "TF_ENABLE_ONEDNN_OPTS"
_imported_with_onednn = False


def core_count() -> int:
    """Those that this process may use."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def cpu_has_bfloat16() -> bool:
    return "avx512_bf16" in _description()


@contextmanager
def preferring_onednn() -> Iterator[None]:
    """Around TensorFlow's import, which by itself uses oneDNN only on processors with VNNI.

    On the others too, its gradients of convolutions and of attention take half the time.
    """
    global _imported_with_onednn
    if _ONEDNN in os.environ or not lacks_vnni():
        yield
        return
    os.environ[_ONEDNN] = "1"
    _imported_with_onednn |= "tensorflow" not in sys.modules
    try:
        yield
    finally:
        del os.environ[_ONEDNN]


def onednn_is_forced() -> bool:
    return lacks_vnni() and (_imported_with_onednn or os.environ.get(_ONEDNN) == "1")


def lacks_vnni() -> bool:
    return "avx2" in _description() and "vnni" not in _description()


@functools.cache
def _description() -> str:
    path = Path("/proc/cpuinfo")
    return path.read_text() if path.exists() else ""
