"""The question grammar: from text to a `Question`. Its forms are listed in `rules.py`."""
