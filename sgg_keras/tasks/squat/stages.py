"""Chooses the stage with which a SQUAT task begins."""

import logging

from sgg_keras.detectors.auto import AutoSettings
from sgg_keras.detectors.owl.settings import OwlSettings
from sgg_keras.errors import InputError
from sgg_keras.tasks.config import SquatConfig
from sgg_keras.tasks.squat.detector_stage import BoxesStage, DetectorStage
from sgg_keras.tasks.squat.head_task import HeadTask
from sgg_keras.tasks.squat.source import SquatSource
from sgg_keras.tasks.squat.task import SquatTask

logger = logging.getLogger(__name__)

_OPEN_VOCABULARY = AutoSettings | OwlSettings


def squat_task(config: SquatConfig, source: SquatSource | None = None) -> SquatTask:
    """A detector stage where the config asks for one and the data allows it, and otherwise a head alone."""
    source = source or SquatSource(config.data, config.name)
    if config.detector and not config.data.detections and _detector_applies(config, source):
        is_related = any(graph.predicates for graph in source.split("train"))
        stage = (
            DetectorStage if is_related or not isinstance(config.detector, _OPEN_VOCABULARY) else BoxesStage
        )
        return stage(config, source, squat_task, config.detector)
    return HeadTask(config.model_copy(update={"detector": None}), source, squat_task, detector=None)


def _detector_applies(config: SquatConfig, source: SquatSource) -> bool:
    train = source.split("train")
    if any(graph.features for graph in train):
        logger.info("The data brings its own features, so no detector is trained.")
        return False
    if source.has_pictures:
        return True
    path = next((graph.image_path for graph in train if graph.image_path), None)
    where = f"they were looked for in {path.parent}, such as {path}" if path else "no line has an `image`"
    if config.data.pictures == "required" or config.mode in ("sgcls", "sgdet"):
        raise InputError(
            f"{config.name} needs pictures for its detector, and none was found: {where}. "
            "Put them there, or learn from boxes alone with --set detector=none."
        )
    logger.warning(
        "The data's pictures are not there, so SQUAT learns from boxes and labels alone: %s.", where
    )
    return False
