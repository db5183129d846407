"""What the predictor needs of a model, whatever its kind."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from sgg_keras.errors import InputError
from sgg_keras.graphs.boxes import check_boxes
from sgg_keras.graphs.scene_graph import SceneGraph
from sgg_keras.graphs.vocabulary import Vocabulary
from sgg_keras.inference.answers.observation import Observation
from sgg_keras.language.parsing.known import split_words
from sgg_keras.language.program import Question
from sgg_keras.pictures.sizing import PictureFormat

if TYPE_CHECKING:
    from sgg_keras.models.relation_model import RelationModel

TOP = 100
"""The most relations that a graph has, unless more are asked for."""
MOST_WORDS = 1000
FOR_BOXES = "For boxes and labels alone, use `squat_vrd` or `geometry`."


@dataclass(frozen=True)
class Request:
    """The options of one call, as `Predictor.predict` describes them."""

    top: int | None = None
    balance: float | None = None
    mode: str | None = None
    find: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        if self.top is not None and self.top < 1:
            raise InputError(f"top must be at least 1, received {self.top}.")
        if self.balance is not None and not 0 <= self.balance <= 2:
            raise InputError(f"balance must lie between 0 and 2, received {self.balance}.")
        if len(self.find) > MOST_WORDS:
            raise InputError(f"find: there are {len(self.find):,} words, and the limit is {MOST_WORDS:,}.")
        for word in self.find:
            if not (isinstance(word, str) and split_words(word) and len(word) <= 100):
                raise InputError(f"find: expected a name of 1 to 100 characters, received {word!r:.80}.")


class Relater(ABC):
    """Turns scenes into graphs, and a scene into what questions are put to.

    Attributes:
        model: The Keras model, if there is one.
        picture_format: How it wants pictures; None if it reads no pixels.
        modes: Those that it offers. The first serves a scene that suits none.
        any_label: It has no labels of its own, so a thing that it is not given is not seen.
        finds_words: Whether it can look for any word.
        selects_edges: Whether it has `edges`.
    """

    vocabulary: Vocabulary
    model: RelationModel | None = None
    picture_format: PictureFormat | None = None
    modes: tuple[str, ...] = ("predcls",)
    any_label = False
    finds_words = False
    selects_edges = False

    @abstractmethod
    def graphs(self, scenes: Sequence[SceneGraph], request: Request) -> list[SceneGraph]:
        """A graph for each of the scenes, which `fitted` gave this request for."""

    @abstractmethod
    def observe(self, scene: SceneGraph, request: Request) -> Observation:
        """The scene's relation output, as the question head reads it."""

    def edges(self, scene: SceneGraph, request: Request) -> tuple[SceneGraph, np.ndarray, np.ndarray]:
        """The graph, the P×2 pairs that were weighed, and whether each was kept."""
        raise NotImplementedError

    def check_request(self, request: Request) -> None:
        """Refuses a request for graphs that no scene could make good."""
        if request.mode is not None and request.mode not in self.modes:
            raise InputError(f"This model has no mode {request.mode!r}. It has: {', '.join(self.modes)}.")
        self.check_find(request)

    def check_find(self, request: Request) -> None:
        if request.find and not self.finds_words:
            raise InputError("This model finds only its own labels. To look for any word, use `photos`.")

    def check_question(self, question: Question) -> None:  # noqa: B027
        """Refuses a question that the model cannot answer of any picture."""

    def fitted(self, scene: SceneGraph, request: Request) -> Request:
        """The request with the mode that suits the scene. Refuses a scene that lacks what that needs."""
        given = "sgdet" if scene.boxes is None else "predcls" if all(scene.labels) else "sgcls"
        mode = request.mode or (given if given in self.modes else self.modes[0])
        if mode != "sgdet":
            if given not in (mode, "predcls"):
                raise InputError(
                    "This model needs boxes and labels: give them in a .jsonl file, or as `boxes=` and "
                    "`labels=`. To find the objects of a picture, use `photos`."
                )
            check_boxes(scene)
        if self.picture_format and scene.frame is None and scene.image is None:
            raise InputError(f"This model needs the picture too. {FOR_BOXES}")
        return replace(request, mode=mode)
