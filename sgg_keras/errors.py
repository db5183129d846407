"""The one error that users' input raises."""

import difflib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager


class InputError(ValueError):
    """Bad input. The message names the file, the place and the remedy; commands print it and exit with 2."""


@contextmanager
def faults_in(place: object) -> Iterator[None]:
    """Names `place` at the start of any `InputError` from the block."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{place}: {error}") from None


def suggestion(name: str, options: Iterable[str]) -> str:
    """A sentence that offers the option nearest to `name`, or lists the options when none is near."""
    known = sorted(options)
    if nearest := difflib.get_close_matches(name, known, n=1):
        return f"Did you mean {nearest[0]!r}?"
    return f"Choose from: {', '.join(known[:20])}{', …' if len(known) > 20 else '.'}"
