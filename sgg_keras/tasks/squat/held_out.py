"""Which images a SQUAT model is scored on, and whether they are held out from it."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from sgg_keras.data.digests import graphs_digest
from sgg_keras.data.exposure import Exposure
from sgg_keras.data.formats.dataset import UNSPLIT
from sgg_keras.data.splits import SPLITS
from sgg_keras.errors import InputError
from sgg_keras.graphs.scene_graph import SceneGraph
from sgg_keras.models.relation_model import RelationModel
from sgg_keras.tasks.squat.source import SquatSource
from sgg_keras.tasks.starting import exposure_after, head_of

logger = logging.getLogger(__name__)

_USED = ("train", "validation")


@dataclass(frozen=True)
class ScoredPart:
    graphs: Sequence[SceneGraph]
    split: str
    held_out: bool | None
    """Whether the model was neither trained nor validated on any of them. None if that is not known."""
    left_out: int = 0


def exposure_of(model: RelationModel) -> Exposure | None:
    """A model over a detector keeps it in its head."""
    return head_of(model).exposure


def own_part(source: SquatSource, split: str, exposure: Exposure | None) -> ScoredPart:
    """The task's own part."""
    if exposure is None and source.data.recipe:
        # Each split of generated scenes has items of its own.
        return ScoredPart(source.part(split), split, split == "test")
    return _screened(source.part(split), split, exposure)


def check_testable(source: SquatSource, start: str) -> None:
    """Refuses before training what could not be tested after it."""
    exposure, related = (
        exposure_after(start, source.exposure),
        [g for g in source.part("test") if g.predicates],
    )
    if exposure and related and all(exposure.part_of(graph) != "test" for graph in related):
        raise InputError(
            f"{start} was trained or validated on every test image that has relations. "
            "Add a test split of images that it has not seen."
        )


def kept_part(
    source: SquatSource, split: str, exposure: Exposure | None, run: Path, record: Mapping[str, Any]
) -> ScoredPart:
    """The very images that the run had in this part, however the data has been renamed or extended."""
    if exposure and _is_unchanged(source, split, record):
        return own_part(source, split, exposure)
    kept = [graph for graph in source.dataset.graphs() if exposure and exposure.part_of(graph) == split]
    if exposure is None or sum(bool(graph.predicates) for graph in kept) != exposure.counts[split]:
        remedy = "that the model has not seen" if exposure else "that you know to be new to the model"
        raise InputError(
            f"{source.dataset.path} has changed since {run} was trained, and its {split} images cannot "
            f"all be found again. Restore it, or score images {remedy}: "
            f"evaluate {run / 'model.keras'} --data DATA."
        )
    return _screened(kept, split, exposure)


def other_part(source: SquatSource, split: str | None, exposure: Exposure | None) -> ScoredPart:
    """A part of any dataset. By default its test split, or else validation, or else all that is new."""
    dataset = source.dataset
    name = split or dataset.split_names[-1]
    if name in dataset.split_names and (split or name == "test"):
        return _screened(dataset.split(name), name, exposure)
    pool = dataset.training_split()
    parts = [exposure and exposure.part_of(graph) for graph in pool]
    if split and not any(parts):
        return own_part(source, split, exposure)
    if split in _USED:
        used = [graph for graph, part in zip(pool, parts, strict=True) if part == split]
        return _screened(used, str(split), exposure)
    if name == "validation" and not split:
        published = _screened(dataset.split(name), name, exposure)
        if published.held_out is not False:
            return published
    scored = _screened(pool, "test", exposure)
    is_test = any(parts) or (exposure and name == UNSPLIT)
    return scored if is_test else replace(scored, split=dataset.split_names[0])


def recovered_exposure(record: Mapping[str, Any], *sources: SquatSource) -> Exposure | None:
    """For a model from before format 3: from the first of `sources` that has its run's fingerprints."""
    for source in sources:
        try:
            earlier = source.as_before_format_3()
            if all(_is_unchanged(earlier, split, record) for split in SPLITS):
                return earlier.exposure
        except InputError:
            continue
    return None


def _is_unchanged(source: SquatSource, split: str, record: Mapping[str, Any]) -> bool:
    pixels = record["settings"].get("detector") is not None
    return graphs_digest(source.split(split), pixels) == record["data"].get(f"the {split} images")


def _screened(graphs: Sequence[SceneGraph], split: str, exposure: Exposure | None) -> ScoredPart:
    """Without the images that served the model in a part before `split`."""
    if exposure is None:
        logger.warning(
            "This model does not record what it was trained on, so these images may not be held out from it."
        )
        return ScoredPart(graphs, split, None)
    earlier = SPLITS[: SPLITS.index(split)]
    parts = [exposure.part_of(graph) for graph in graphs]
    kept = [graph for graph, part in zip(graphs, parts, strict=True) if part not in earlier]
    if left_out := len(graphs) - len(kept):
        used = "trained or validated" if split == "test" else "trained"
        if not kept or any(g.predicates for g in graphs) > any(g.predicates for g in kept):
            raise InputError(
                f"The model was {used} on every one of these images that has relations, so none can be "
                f"scored as {split}. Pass other data, or --split train for figures that are not held out."
            )
        logger.warning("Left out %d of %d images, which the model was %s on.", left_out, len(graphs), used)
    held_out = not any(part in _USED for part in parts if part not in earlier)
    return ScoredPart(kept, split, held_out, left_out)
