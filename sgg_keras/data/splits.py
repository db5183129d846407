"""The three parts of every dataset."""

from sgg_keras.errors import InputError, suggestion

SPLITS = ("train", "validation", "test")


def check_split(split: str) -> None:
    if split not in SPLITS:
        raise InputError(f"There is no split {split!r}. {suggestion(split, SPLITS)}")
