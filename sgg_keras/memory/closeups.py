"""The detector on a whole picture, and on enlarged parts of one, in which it names small things far better."""

import numpy as np
from PIL import Image

from sgg_keras.detectors.owl.picture_tower import SIDE
from sgg_keras.graphs.scene_graph import SceneGraph
from sgg_keras.inference.relaters.open_vocabulary import OpenRelater
from sgg_keras.pictures.frame import Frame

PER_SHEET = 4
_CELL = SIDE // 2
_CONTEXT = 1.3


def objects_in(
    relater: OpenRelater, picture: Image.Image, size: tuple[int, int], boxes: np.ndarray | None = None
) -> SceneGraph:
    """Boxes, found or given, refer to a picture of `size`."""
    labels = () if boxes is None else ("",) * len(boxes)
    scene = SceneGraph(labels, boxes, width=size[0], height=size[1], labelled=False, frame=Frame(picture))
    return relater.objects(scene)


def closeups(relater: OpenRelater, picture: Image.Image, boxes: np.ndarray) -> SceneGraph:
    """What up to `PER_SHEET` boxes of the picture hold. They share one run of the detector."""
    sheet, size, enlarged = Image.new("RGB", (SIDE, SIDE), "gray"), np.array(picture.size), []
    for index, box in enumerate(boxes):
        side = _CONTEXT * max(*(box[2:] - box[:2]), 4)
        sides = np.minimum(side, size)
        corner = np.clip((box[:2] + box[2:] - sides) / 2, 0, size - sides)
        cell, zoom = np.array([index % 2, index // 2]) * _CELL, _CELL / side
        width, height = np.rint(sides * zoom).astype(int).clip(1).tolist()
        sheet.paste(
            picture.resize((width, height), box=(*corner, *np.minimum(corner + sides, size))), tuple(cell)
        )
        enlarged.append((box - np.tile(corner, 2)) * zoom + np.tile(cell, 2))
    return objects_in(relater, sheet, sheet.size, np.array(enlarged))
