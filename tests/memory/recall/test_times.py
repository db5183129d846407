import time
from contextlib import suppress
from datetime import date, datetime, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sgg_keras.errors import InputError
from sgg_keras.memory.recall.times import IN_A_QUESTION, moments, spoken
from sgg_keras.memory.records import Viewing

VIDEO = Viewing(1, "", time.time(), False, 640, 480, 5000.0)
YESTERDAY = datetime.combine(date.today() - timedelta(1), datetime.min.time())
CAMERA = Viewing(1, "", (YESTERDAY + timedelta(hours=12)).timestamp(), True, 640, 480, 6 * 3600.0)


@pytest.mark.parametrize(
    ("viewing", "at", "seconds"),
    [
        *((VIDEO, at, 65) for at in (65, "65", "65s", "1:05", "0:01:05", "at 65 seconds into the video")),
        (VIDEO, "a minute ago", 4940),
        (VIDEO, "at the start", 0),
        (VIDEO, 9e6, 5000),
        *((CAMERA, at, 2 * 3600 + 59) for at in ("14:00", "2 pm", "yesterday at 2:00 PM", "2 o'clock")),
        (CAMERA, (YESTERDAY + timedelta(hours=13)).astimezone().isoformat(), 3600),
        (CAMERA, CAMERA.origin + 7, 7),
        (CAMERA, "yesterday morning", 0),
    ],
)
def test_times_are_read(viewing, at, seconds):
    assert moments([viewing], at, 0)[0].time == pytest.approx(seconds)


@pytest.mark.parametrize("at", ["", "soon", "25:61 pm", -1, float("nan"), "inf", [3]])
def test_what_is_no_time_is_refused(at):
    with pytest.raises(InputError, match="is no time"):
        moments([CAMERA], at, 0)


@given(st.from_regex(IN_A_QUESTION, fullmatch=True) | st.text(max_size=20), st.sampled_from([VIDEO, CAMERA]))
def test_any_text_is_a_time_within_the_viewing_or_is_refused(at, viewing):
    with suppress(InputError):
        assert all(0 <= moment.time <= viewing.length for moment in moments([viewing], at, 0))


def test_times_are_spoken():
    assert [spoken(VIDEO, each) for each in (0.2, 61, 7325)] == [
        "at the start of the video",
        "one minute and one second into the video",
        "2 hours and 2 minutes into the video",
    ]
    assert spoken(CAMERA, 9120) == "yesterday at 14:32"
