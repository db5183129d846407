import logging

import pytest

from sgg_keras.compiling import has_gpu
from sgg_keras.training.device import mention_device


@pytest.mark.skipif(has_gpu(), reason="needs a machine whose backend has no GPU")
@pytest.mark.parametrize(
    ("driver", "visible", "remedy"),
    [
        ("echo Tesla T4", "0", True),
        ("echo Tesla T4", "-1", False),
        ("exit 9", "0", False),
        (None, "0", False),
    ],
)
def test_one_line_names_the_device_and_a_gpu_left_unused(
    tmp_path, monkeypatch, caplog, driver, visible, remedy
):
    if driver:
        (tmp_path / "nvidia-smi").write_text(f"#!/bin/sh\n{driver}\n")
        (tmp_path / "nvidia-smi").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", visible)
    with caplog.at_level(logging.INFO, "sgg_keras"):
        mention_device()
    (line,) = caplog.messages
    assert line.startswith("Training on the CPU")
    assert ("cannot use the Tesla T4. Run `pip install" in line) == remedy
