"""The forms of question. Each module's `ANSWERS` maps some to a function of the question and a `Lookup`."""

from sgg_keras.language.program import Form

DECLINED = (Form.NOT_UNDERSTOOD, Form.BEYOND, Form.WHEN, Form.BEFORE, Form.MOVED)
"""Those that no picture could answer."""
