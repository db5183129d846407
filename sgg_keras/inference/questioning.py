"""`evaluate --questions`: a model's answers to a question file, scored."""

import logging
from pathlib import Path
from typing import Any

from sgg_keras.data.formats.parsing import read_json
from sgg_keras.data.questions import read_questions
from sgg_keras.errors import InputError
from sgg_keras.evaluation.questions import QuestionScorer
from sgg_keras.inference.loading import load
from sgg_keras.language.parsing.grammar import parse_question
from sgg_keras.language.parsing.known import Known
from sgg_keras.progress import progress
from sgg_keras.tasks.squat.held_out import exposure_of

logger = logging.getLogger(__name__)

SAME_NAMES = "same-names.json"


def evaluate_questions(
    model: Any, questions: str | Path, same_names: str | Path | None = None
) -> dict[str, Any]:
    """Asks as `ask` does. Pictures that the model was trained or validated on are left out.

    `same_names` is a JSON table of names that count alike: by default `same-names.json` beside the file.
    """
    photos, beside = read_questions(questions), Path(questions).expanduser().with_name(SAME_NAMES)
    table = Path(same_names).expanduser() if same_names else beside if beside.is_file() else None
    scorer, predictor = QuestionScorer(read_json(table, dict[str, str]) if table else {}), load(model)
    exposure = predictor.model and exposure_of(predictor.model)
    new = [p for p in photos if not exposure or exposure.part_of(p.scene) in (None, "test")]
    if not new:
        raise InputError(
            f"The model was trained or validated on every picture of {questions}. Pass other questions."
        )
    if left_out := len(photos) - len(new):
        logger.warning(
            "Left out %d of %d pictures, which the model was trained or validated on.", left_out, len(photos)
        )
    # With no model's own words, so that every model's questions fall into the same kinds.
    known = Known()
    for scene, asked in progress(new, "Asking", len(new)):
        for text, answers in asked:
            scorer.add(scene.image, parse_question(text, known), answers, predictor.ask(scene, text))
    setting = {"held_out": True if exposure else None, "left_out": left_out, "same_names": bool(table)}
    return scorer.result() | setting | {"pictures": len(new)}
