"""Questions that are beyond a scene graph, or that were not understood."""

from sgg_keras.inference.answers.forms import DECLINED
from sgg_keras.inference.answers.lookup import Lookup
from sgg_keras.language.answer import Answer
from sgg_keras.language.program import Form, Question

_REASONS = {
    "text": "I cannot read text.",
    "distance": "I cannot measure distances or sizes.",
    "state": "I cannot tell what state a thing is in, only what is where.",
    "identity": "I cannot tell who somebody is, or whose a thing is.",
    "other": "I cannot tell that, only what is in the picture and where.",
    None: "I cannot tell, since I have only this one picture.",
}


def decline(question: Question, lookup: Lookup) -> Answer:
    if question.form == Form.NOT_UNDERSTOOD:
        return Answer(f"I do not understand that, so try a question like “{Form.WHAT}”", "not_understood")
    return Answer(_REASONS[question.topic], "cannot_tell")


ANSWERS = dict.fromkeys(DECLINED, decline)
