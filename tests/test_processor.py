import os

import pytest

from sgg_keras import processor

ONEDNN = "TF_ENABLE_ONEDNN_OPTS"


@pytest.mark.parametrize(
    ("flags", "given", "during"),
    [
        ("avx2 fma", None, "1"),
        ("avx2 fma", "0", "0"),
        ("avx2 avx512_vnni", None, None),
        ("asimd", None, None),
    ],
)
def test_onednn_is_asked_for_only_where_tensorflow_would_leave_it_off(monkeypatch, flags, given, during):
    monkeypatch.setattr(processor, "_description", lambda: flags)
    monkeypatch.delenv(ONEDNN, raising=False)
    if given:
        monkeypatch.setenv(ONEDNN, given)
    with processor.preferring_onednn():
        assert os.environ.get(ONEDNN) == during
    assert os.environ.get(ONEDNN) == given
