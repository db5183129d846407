"""Times as people give them, and as they are spoken."""

import math
import re
import time
from contextlib import suppress
from datetime import date, datetime, timedelta
from datetime import time as time_of_day
from typing import NamedTuple

from sgg_keras.errors import InputError
from sgg_keras.language.wording import numeral
from sgg_keras.memory.records import Viewing

# No video lasts three years, so a greater number counts from 1970.
_LONGEST = 1e8
_UNITS = {"s": 1, "m": 60, "h": 3600, "d": 86400}
_UNIT = r"(?:s|secs?|seconds?|m|mins?|minutes?|h|hours?|days?)\b"
_NUMBERS = dict(
    zip(
        ("one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten"),
        range(1, 11),
        strict=True,
    )
) | {"a": 1, "an": 1, "half an": 0.5, "twenty": 20, "thirty": 30}
_SPAN = rf"(\d+(?:\.\d+)? ?|(?:{'|'.join(_NUMBERS)}) )({_UNIT})"
_CLOCK = r"(\d{1,2})(?=:| ?[ap]m| o'clock)(?::(\d\d))?(?::(\d\d))?(\.\d+)? ?(am|pm|o'clock)?"
# Each stands for its end: the days back, and the hour.
_PERIODS = {
    "this morning": (0, 12),
    "this afternoon": (0, 18),
    "last night": (0, 4),
    "yesterday morning": (1, 12),
    "yesterday afternoon": (1, 18),
    "yesterday evening": (1, 24),
    "yesterday": (1, 24),
}
IN_A_QUESTION = re.compile(
    rf"\b(?:(?:yesterday )?at {_CLOCK}(?: yesterday)?|(?:at|after) {_SPAN}(?: in(?:to)? the video)?|"
    rf"{_SPAN} ago|{'|'.join(_PERIODS)}|"
    r"at the (?:start|beginning|end)(?: of the video|(?= *[?.,]| *$)))(?!\w)",
    re.IGNORECASE,
)


class Moment(NamedTuple):
    viewing: Viewing
    time: float
    """The latest of it that counts."""
    covered: bool
    """Whether the moment that was asked about lies within the viewing."""

    def order(self) -> tuple[float, int, float]:
        return self.viewing.order(self.time)


def moments(viewings: list[Viewing], at: float | str | datetime | None, recent: float) -> list[Moment]:
    """How far each viewing had got by then, latest first. Each covers `recent` seconds beyond its end."""
    found: list[Moment] = []
    newest = max(viewings, key=lambda each: each.order(each.length), default=None)
    if at is None or newest is None:
        now = time.time()
        found = [Moment(v, v.length, not v.dated or v.stamp(v.length) > now - recent) for v in viewings]
    elif (seconds := _seconds(at, newest)) < _LONGEST:
        # Into the latest video of each place.
        latest = {each.place: each for each in sorted(viewings, key=lambda each: each.order(0))}
        for each in viewings:
            end = min(seconds, each.length) if latest[each.place] is each else each.length
            found.append(Moment(each, end, not each.dated or seconds <= each.length + recent))
    else:
        for each in viewings:
            if (into := seconds - each.origin) >= 0:
                end = min(into, each.length) if each.dated else each.length
                found.append(Moment(each, end, each.dated and into <= each.length + recent))
    return sorted(found, key=Moment.order, reverse=True)


def spoken(viewing: Viewing, seconds: float) -> str:
    """`at 14:32`, `yesterday at 14:32`, or `2 minutes and 5 seconds into the video`."""
    if viewing.dated:
        moment = datetime.fromtimestamp(viewing.stamp(seconds))
        days, clock = (date.today() - moment.date()).days, f"at {moment:%H:%M}"
        if 0 <= days < 7:
            return ("", "yesterday ", *[f"on {moment:%A} "] * 5)[days] + clock
        return f"on {moment.day} {moment:%B}{f' {moment.year}' * (not 0 < days < 300)} {clock}"
    minutes, rest = divmod(round(seconds), 60)
    parts = [
        numeral(unit, n)
        for unit, n in zip(("hour", "minute", "second"), (*divmod(minutes, 60), rest), strict=True)
        if n
    ]
    return f"{' and '.join(parts[:2])} into the video" if parts else "at the start of the video"


def _seconds(at: float | str | datetime, newest: Viewing) -> float:
    """Into the video, or since 1970."""
    with suppress(ValueError, OverflowError, TypeError):
        if isinstance(at, datetime):
            return at.timestamp()
        seconds = _read(at.strip(), newest) if isinstance(at, str) else float(at)
        if math.isfinite(seconds) and seconds >= 0:
            return seconds
    raise InputError(
        f"{at!r:.60} is no time. Give seconds into the video, a time of day such as 14:32, "
        "a date and time such as 2026-03-01T14:32, or a span such as '10 minutes ago'."
    )


def _read(given: str, newest: Viewing) -> float:
    text = re.sub(r"\b(?:at|after) |(?: in(?:to)?| of) the video", "", given.lower())
    midnight = datetime.combine(date.today(), time_of_day())
    if text in ("the start", "the beginning", "the end"):
        return newest.length if text == "the end" else 0.0
    if text in _PERIODS:
        days, hour = _PERIODS[text]
        return min((midnight + timedelta(-days, hours=hour)).timestamp(), time.time())
    if span := re.fullmatch(rf"{_SPAN}( ago)?", text):
        seconds = float(_NUMBERS.get(span[1].strip(), span[1])) * _UNITS[span[2][0]]
        return max(0, (time.time() if newest.dated else newest.length) - seconds) if span[3] else seconds
    if clock := re.fullmatch(_CLOCK, text.replace("yesterday", "").strip()):
        first, second, third = (int(part or 0) for part in clock.groups()[:3])
        if not newest.dated and not clock[5]:
            whole = 3600 * first + 60 * second + third if clock[3] else 60 * first + second
            return whole + float(clock[4] or 0)
        hours = {"am": [first % 12], "pm": [first % 12 + 12], "o'clock": [first % 12, first % 12 + 12]}
        # The last such time that was watched, or that has passed. A minute stands for its end.
        end = datetime.fromtimestamp(newest.stamp(newest.length)) if newest.dated else datetime.now()
        days_in_question = [midnight - timedelta(1)] if "yesterday" in text else [end, end - timedelta(1)]
        times = [
            datetime.combine(day.date(), time_of_day(hour, second, third)).timestamp()
            for day in days_in_question
            for hour in hours.get(clock[5], [first])
        ]
        return max([each for each in times if each <= time.time()] or times) + 59 * (not clock[3])
    with suppress(ValueError):
        return float(text)
    return datetime.fromisoformat(given).timestamp()
