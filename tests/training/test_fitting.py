import pytest
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from sgg_keras.training.fitting import _log_for_tensorboard


def test_tensorboard_reads_each_epoch_once_and_in_order(tmp_path):
    for epoch in (*range(1, 12), 11):
        _log_for_tensorboard(tmp_path, {"epoch": epoch, "loss": epoch / 4, "validation": {"R@50": 0.5}})
    log = EventAccumulator(str(tmp_path)).Reload()
    assert [(each.step, each.value) for each in log.Scalars("train/loss")] == [
        (n, n / 4) for n in range(1, 12)
    ]
    assert {each.value for each in log.Scalars("validation/R@50")} == {0.5}


def test_a_log_that_cannot_be_written_is_an_error_of_the_system(tmp_path):
    resource = pytest.importorskip("resource")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    with pytest.raises(OSError, match="File too large"):
        resource.setrlimit(resource.RLIMIT_FSIZE, (10, limits[1]))
        try:
            _log_for_tensorboard(tmp_path, {"epoch": 1, "loss": 1.0})
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)
