"""What a model was trained, validated and tested on, as marks of content that name no file."""

import base64
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any, Self

from sgg_keras.data.marks import MARK_BYTES, lasting_marks, possible_marks
from sgg_keras.data.splits import SPLITS
from sgg_keras.graphs.scene_graph import SceneGraph


@dataclass(frozen=True, repr=False)
class Exposure:
    marks: Mapping[str, frozenset[bytes]]
    """Of each part's images."""
    counts: Mapping[str, int]
    """Of each part's images that have relations."""

    @classmethod
    def of(cls, parts: Mapping[str, Sequence[SceneGraph]]) -> Self:
        telling = iter(lasting_marks([graph for graphs in parts.values() for graph in graphs]))
        return cls(
            {name: frozenset().union(*islice(telling, len(graphs))) for name, graphs in parts.items()},
            {name: sum(bool(graph.predicates) for graph in graphs) for name, graphs in parts.items()},
        )

    def part_of(self, graph: SceneGraph) -> str | None:
        """The first part that had this image, or None if it is new."""
        marks = possible_marks(graph)
        return next((name for name in SPLITS if not self.marks[name].isdisjoint(marks)), None)

    def trained_on(self, marks: frozenset[bytes]) -> Self:
        return type(self)({**self.marks, "train": self.marks["train"] | marks}, self.counts)

    def after(self, earlier: Self) -> Self:
        """For a model that starts from one with the `earlier` exposure."""
        return self.trained_on(
            (earlier.marks["train"] | earlier.marks["validation"]) - self.marks["validation"]
        )

    def to_config(self) -> dict[str, Any]:
        return {
            name: {"images": self.counts[name], "marks": base64.b64encode(b"".join(sorted(marks))).decode()}
            for name, marks in self.marks.items()
        }

    @classmethod
    def from_config(cls, config: Mapping[str, Any]) -> Self:
        marks = {}
        for name in SPLITS:
            joined = base64.b64decode(config[name]["marks"])
            marks[name] = frozenset(joined[at : at + MARK_BYTES] for at in range(0, len(joined), MARK_BYTES))
        return cls(marks, {name: config[name]["images"] for name in SPLITS})
