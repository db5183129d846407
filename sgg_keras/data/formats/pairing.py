"""Finds the true graph that a prediction is for, wherever the two files lie."""

import filecmp
import unicodedata
from collections.abc import Sequence
from pathlib import Path

from sgg_keras.data.formats.dataset import identity
from sgg_keras.errors import InputError
from sgg_keras.files import is_file
from sgg_keras.graphs.scene_graph import SceneGraph
from sgg_keras.pictures.opening import SUFFIXES


class TruthIndex:
    """Pairs by equal `image`, or else by the file it leads to, or else by one path being the other's end."""

    def __init__(self, truths: Sequence[SceneGraph], source: Path) -> None:
        self._truths = truths
        self._by_name: dict[str, int] = {}
        self._by_file: dict[str | int, int] = {}
        self._by_path: dict[tuple[str, ...], list[int]] = {}
        self._by_end: dict[tuple[str, ...], list[int]] = {}
        for index, truth in enumerate(truths):
            if truth.image is None:
                raise InputError(
                    f"{source}: graph {index + 1} has no `image`, which pairs it with a prediction."
                )
            if self._by_name.setdefault(truth.image, index) != index:
                raise InputError(f"{source} has the image {truth.image} twice. Merge the two into one line.")
            self._by_file[identity(truth)] = index
            *ends, whole = _ends(truth)
            self._by_path.setdefault(whole, []).append(index)
            for end in ends:
                self._by_end.setdefault(end, []).append(index)

    def find(self, prediction: SceneGraph) -> int | None:
        if prediction.image is None:
            raise InputError("a prediction has no `image`, which pairs it with the truth.")
        if (index := self._by_name.get(prediction.image)) is not None:
            return index
        if (index := self._by_file.get(identity(prediction))) is not None:
            return index
        ends = _ends(prediction)
        shorter = [index for end in ends for index in self._by_path.get(end, ())]
        alike, picture = sorted(shorter + self._by_end.get(ends[-1], [])), prediction.image_path
        found = [index for index in alike if not _different_files(picture, self._truths[index].image_path)]
        if len(found) > 1:
            options = " or ".join(str(self._truths[index].image) for index in found[:2])
            raise InputError(f"the image {prediction.image} could be {options}. Name it as the truth does.")
        return found[0] if found else None


def _ends(graph: SceneGraph) -> list[tuple[str, ...]]:
    """Every end of the image's path, from the file's stem alone to the whole."""
    path = unicodedata.normalize("NFC", graph.image or "")
    if path.lower().endswith(SUFFIXES):
        path = path.rpartition(".")[0]
    steps = tuple(step for step in path.split("/") if step not in ("", ".", "..")) or ("",)
    return [steps[start:] for start in reversed(range(len(steps)))]


def _different_files(first: Path | None, second: Path | None) -> bool:
    """Only a copy of the same picture may stand in for it."""
    if first is None or second is None or not (is_file(first) and is_file(second)):
        return False
    return not filecmp.cmp(first, second, shallow=False)
