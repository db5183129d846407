import logging

from sgg_keras import progress


def test_without_a_terminal_a_long_stage_logs_lines_and_a_short_one_none(monkeypatch, caplog):
    with caplog.at_level(logging.INFO, "sgg_keras"):
        assert list(progress.progress(range(4), "Quick")) == [0, 1, 2, 3]
        monkeypatch.setattr(progress, "SECONDS_BETWEEN_LINES", 0)
        list(progress.progress(range(2), "Slow"))
        list(progress.progress(iter("a"), "Endless"))
    lines = [message.partition(",")[0] for message in caplog.messages]
    assert lines == ["Slow: 50%", "Slow: 100%", "Endless: 1 so far"]
