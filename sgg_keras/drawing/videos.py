"""A changing scene graph on and beside the frames of a video."""

from dataclasses import replace
from itertools import count

from PIL import Image, ImageOps

from sgg_keras.drawing.graphs import draw_boxes, draw_graph
from sgg_keras.errors import InputError
from sgg_keras.graphs.scene_graph import SceneGraph
from sgg_keras.pictures.frame import Frame

_SIDE, _PANEL, _NAMES_KEPT = 960, 560, 64


class Painter:
    """Figures are slow to draw, so each is kept until what it shows changes."""

    def __init__(self, size: tuple[int, int]) -> None:
        width, height = (max(2, 2 * round(side * _SIDE / max(size) / 2)) for side in size)
        self._size = width, height
        self._sheet = Image.new("RGB", (width + _PANEL, max(height, _PANEL * 3 // 4)), "white")
        self._boxes: Image.Image | None = None
        self._told: object = None
        self._names: dict[tuple[int, str], str] = {}

    def show(self, graph: SceneGraph | None) -> None:
        graph = graph and replace(graph, labels=tuple(map(self._name, graph.data["track"], graph.labels)))
        self._boxes = draw_boxes(graph.scaled(*self._size)) if graph else None
        if (told := graph and (graph.labels, graph.rows())) != self._told:
            self._told, room = told, (_PANEL, self._sheet.height)
            panel = (
                draw_graph(replace(graph, boxes=None, frame=None))
                if graph
                else Image.new("RGB", room, "white")
            )
            panel.thumbnail(room)
            panel = ImageOps.expand(panel, max(room), "white")
            left, top = (panel.width - room[0]) // 2, (panel.height - room[1]) // 2
            self._sheet.paste(panel.crop((left, top, left + room[0], top + room[1])), (self._size[0], 0))

    def _name(self, track: int, label: str) -> str:
        """A thing keeps its number when others of its kind come and go."""
        free = (f"{label} {number}" if number > 1 else label for number in count(1))
        name = self._names.pop((track, label), None) or next(n for n in free if n not in self._names.values())
        self._names = dict([*self._names.items(), ((track, label), name)][-_NAMES_KEPT:])
        return name

    def paint(self, frame: Frame) -> Image.Image:
        """The result is drawn over by the next call. A frame that cannot be read shows the one before."""
        try:
            picture = frame.open(self._size).convert("RGB").resize(self._size)
        except InputError:
            return self._sheet
        if self._boxes:
            picture.paste(self._boxes, mask=self._boxes)
        self._sheet.paste(picture, (0, (self._sheet.height - picture.height) // 2))
        return self._sheet
