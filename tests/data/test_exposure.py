from dataclasses import replace

import numpy as np
import pytest

from sgg_keras.data.exposure import Exposure
from tests.support.tiny_tasks import stacked_scenes

EDITS = {
    "relabelled": lambda s: replace(s, labels=tuple(map(str.upper, s.labels))),
    "far corners outside": lambda s: replace(s, boxes=np.rint(s.boxes) + np.array([0, 0, 1, 1])),
    "an object added": lambda s: replace(
        s, labels=(*s.labels, "cat"), boxes=np.vstack([s.boxes, [1, 2, 3, 4]])
    ),
    "relations removed": lambda s: replace(s, pairs=s.pairs[:0], predicates=()),
}


@pytest.mark.parametrize("edit", EDITS)
def test_an_image_without_its_picture_is_known_after_an_edit(edit):
    scenes = stacked_scenes(60)
    parts = {"train": scenes[:40], "validation": scenes[40:50], "test": scenes[50:]}
    exposure = Exposure.from_config(Exposure.of(parts).to_config())
    for name, graphs in (parts | {None: stacked_scenes(200, seed=1)}).items():
        assert {exposure.part_of(replace(EDITS[edit](graph), image="new.png")) for graph in graphs} == {name}
