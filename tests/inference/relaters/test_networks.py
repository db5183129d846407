from dataclasses import replace

import numpy as np

import sgg_keras as sgg
from sgg_keras.inference.predictor import Predictor
from sgg_keras.inference.relaters.networks import BoxRelater
from sgg_keras.inference.sources import with_objects
from sgg_keras.pictures.sizing import PictureFormat
from tests.support.predicting import small_squat

OBJECTS = {"boxes": [[10, 10, 30, 30], [0, 25, 99, 79]], "labels": ["zorb", "dining table"]}


class FindsItsOwn(BoxRelater):
    def __init__(self, head):
        super().__init__(head)
        self.modes, self.picture_format = ("sgdet",), PictureFormat(80, 100)

    def analyse(self, scenes, request):
        found = [with_objects(scene, **OBJECTS) for scene in scenes]
        return super().analyse(found, replace(request, mode="predcls"))


def test_a_kind_that_finds_objects_under_any_names_overrides_one_method():
    own, head = Predictor(FindsItsOwn(small_squat())), sgg.load(small_squat())
    picture, question = np.zeros((80, 100, 3), np.uint8), "Where is the zorb?"
    assert own.predict(picture).to_dict() == head.predict(picture, **OBJECTS).to_dict()
    answer = own.ask(picture, question)
    assert (answer.status, answer) == ("answered", head.ask(picture, question, **OBJECTS))
