"""A task's settings: its data, its model and its training."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import (
    BeforeValidator,
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    SerializeAsAny,
    field_validator,
)

from sgg_keras.data.batches.augmentation import SceneAugmentation
from sgg_keras.data.batches.sampling import SamplingSettings
from sgg_keras.data.synthetic.canvases import CanvasRecipe
from sgg_keras.data.synthetic.item_augmentation import ItemAugmentation
from sgg_keras.data.synthetic.scenes import SceneRecipe
from sgg_keras.detectors.auto import AutoSettings
from sgg_keras.detectors.detector import DetectorSettings
from sgg_keras.detectors.kinds import DEFAULT_KIND, as_section, detector_settings
from sgg_keras.detectors.owl.settings import OwlSettings
from sgg_keras.errors import InputError
from sgg_keras.graphs.modes import Mode
from sgg_keras.models.canvas.settings import CanvasSettings, Stages, listed_blocks
from sgg_keras.models.squat.settings import SquatSettings
from sgg_keras.pretrained import PRETRAINED
from sgg_keras.settings import Settings, locate, read_yaml

_LOCAL: dict[str, Any] = {"search": None, "start": None}


def _recipe_values(recipe: Any) -> Any:
    return read_yaml(locate(recipe, "synthetic", "recipe")) if isinstance(recipe, str | Path) else recipe


def _absolute(path: Any) -> Any:
    return (
        str(Path(path).expanduser().absolute()) if isinstance(path, str | Path) and path != "sample" else path
    )


def _model_name(name: Any) -> Any:
    return name if isinstance(name, str) and name in PRETRAINED else _absolute(name)


Place = Annotated[str | None, BeforeValidator(_absolute)]


class Training(Settings):
    epochs: PositiveInt
    batch_size: PositiveInt
    batch_parts: PositiveInt = 1
    """Each batch goes through the model in this many parts, whose gradients make one update."""
    epoch_size: PositiveInt | None = None
    """Training examples in an epoch; by default all."""
    min_epoch_size: PositiveInt = 1
    """For SQUAT without an `epoch_size`: a smaller dataset is repeated, so that it gets enough steps. Over
    features it is repeated at most five times."""
    validation_size: PositiveInt | None = None
    """Validation examples scored during training; by default all."""
    validate_every: PositiveInt = 1
    monitor: Annotated[tuple[str, ...], Field(min_length=1)]
    """The validation figures whose mean picks the best epoch, and the best trial of a search."""
    min_attention_images: NonNegativeInt = 0
    """For SQUAT: with fewer training images, attention memorises them and is left out."""
    choose_attention: bool = False
    """For SQUAT: train the head with and without attention, and keep the better on validation data."""
    balance_cost: Annotated[float, Field(ge=0, le=1)] = 1.0
    """For SQUAT: the largest share of validation R@50 that the default balance may give up for F@50.
    Whatever this is, it keeps half of the model's lead over the frequency table."""
    patience: PositiveInt | None = None
    """Validations without a gain after which training stops, or the learning rate halves."""
    halvings: NonNegativeInt = 0
    """How often running out of patience halves the learning rate before it stops training."""
    optimizer: Literal["adam", "sgd", "muon"] = "adam"
    learning_rate: PositiveFloat
    schedule: Literal["cosine", "linear", "exponential", "constant"] = "cosine"
    decay: Annotated[float, Field(gt=0, le=1)] = 0.97
    """The exponential schedule's factor for each epoch."""
    warmup_steps: NonNegativeInt = 0
    weight_decay: NonNegativeFloat = 0.0
    clip_norm: PositiveFloat | None = None
    precision: Literal["auto", "float32", "mixed_bfloat16", "mixed_float16"] = "float32"
    seed: Annotated[int, Field(ge=0, lt=2**31)] = 0


class TaskConfig(Settings):
    name: str = "task"
    description: str = ""
    duration: str = ""
    """The rough training time that `list` shows."""
    search: str | None = None
    """The search space that `tune` uses: a name from `tuning/` or a YAML path."""
    start: Annotated[str | None, BeforeValidator(_model_name)] = None
    """The model to fine-tune: a pretrained name, a run folder or a `.keras` file."""
    training: Training

    def with_overrides(self, overrides: Mapping[str, Any]) -> Self:
        values = self.model_dump(mode="json")
        override(values, overrides)
        return self.parse(values, self.name)

    def shareable(self) -> Self:
        """Without the paths of this machine, to go into a model file."""
        raise NotImplementedError


class CanvasData(Settings):
    recipe: Annotated[CanvasRecipe, BeforeValidator(_recipe_values)]
    path: Place = None
    """The folder of Fashion-MNIST's idx files, or `sample`; by default it is found or downloaded."""
    augmentation: ItemAugmentation = ItemAugmentation()
    fresh_canvases: bool = True
    every_question: bool = True
    single_items: Annotated[int, Field(ge=0, le=256, multiple_of=4)] = 0
    """How many items come with each training canvas, for the trunk to name on their own."""
    free_share: Annotated[float, Field(ge=0, le=1)] = 0.0
    """For `multitask`: the share of training canvases that have one or two items anywhere instead."""


class CanvasConfig(TaskConfig):
    kind: Literal["canvases"] = "canvases"
    data: CanvasData
    model: CanvasSettings

    def shareable(self) -> Self:
        return self.with_overrides(_LOCAL | {"data.path": "sample" if self.data.path == "sample" else None})


class SquatData(Settings):
    path: Place = None
    """The dataset. With a `recipe`, the folder of Fashion-MNIST's idx files instead."""
    recipe: Annotated[SceneRecipe | None, BeforeValidator(_recipe_values)] = None
    detections: Place = None
    """A scene-graph file with the objects that the user's own detector found in every image."""
    pictures: Literal["required", "optional"] = "required"
    """With a detector. If `optional` and no picture is there, SQUAT learns from boxes and labels alone."""
    true_box_share: Annotated[float, Field(ge=0, le=1)] = 1.0
    """Over a detector: the share of images that also train with their true objects, which it may miss."""
    augmentation: SceneAugmentation = SceneAugmentation()
    sampling: SamplingSettings = SamplingSettings()


class SquatConfig(TaskConfig):
    kind: Literal["squat"] = "squat"
    mode: Mode | None = None
    """By default `sgdet` if there is a detector or `detections`, and otherwise `predcls`."""
    data: SquatData = SquatData()
    detector: Annotated[SerializeAsAny[DetectorSettings] | None, BeforeValidator(detector_settings)] = None
    model: SquatSettings = SquatSettings()

    @field_validator("model")
    @classmethod
    def _has_no_questions(cls, model: SquatSettings) -> SquatSettings:
        if model.habits:
            raise ValueError("`habits` are learnt from questions, by the task `photos`")
        return model

    def shareable(self) -> Self:
        path = "sample" if self.data.path == "sample" else None
        return self.with_overrides(_LOCAL | {"data.path": path, "data.detections": None, "detector": None})


class RelationData(Settings):
    path: str
    tells: Literal["places", "actions"] = "places"
    """`actions` if it boxes only people and the things that they act on, as V-COCO does."""


class PhotosData(Settings):
    path: Place = None
    """The folder that the other paths are relative to."""
    relations: tuple[RelationData, ...] = ()
    questions: Annotated[tuple[str, ...], Field(min_length=1)]
    validation_share: Annotated[float, Field(gt=0, lt=1)] = 0.1
    """Of the pictures."""
    augmentation: SceneAugmentation = SceneAugmentation()


class PhotosConfig(TaskConfig):
    kind: Literal["photos"] = "photos"
    data: PhotosData
    detector: OwlSettings = OwlSettings()
    model: SquatSettings
    answered_share: Annotated[float, Field(gt=0, le=1)] = 0.36
    """The surest answers to this share of the validation questions are `answered`, and the rest `unsure`."""

    @field_validator("model")
    @classmethod
    def _reads_questions(cls, model: SquatSettings) -> SquatSettings:
        if not model.habits or model.labels != "words":
            raise ValueError("this task needs `habits: true` and `labels: words`")
        return model

    def shareable(self) -> Self:
        relations = [entry.model_dump() | {"path": Path(entry.path).name} for entry in self.data.relations]
        data = {
            "data.relations": relations,
            "data.questions": [Path(name).name for name in self.data.questions],
        }
        return self.with_overrides(_LOCAL | {"data.path": None} | data)


_KINDS: dict[Any, type[TaskConfig]] = {"canvases": CanvasConfig, "squat": SquatConfig, "photos": PhotosConfig}


def parse_config(values: Mapping[str, Any], source: str | Path) -> TaskConfig:
    if str(kind := values.get("kind")) not in _KINDS:
        raise InputError(f"{source}: `kind` must be canvases, squat or photos, received {kind!r:.60}.")
    return _KINDS[kind].parse(values, source)


def override(values: dict[str, Any], overrides: Mapping[str, Any]) -> None:
    """Sets dotted keys. Another `detector.kind` starts from its own defaults, whenever it is given."""
    section = as_section(values.get("detector"))
    if "detector.kind" in overrides and "detector" not in overrides:
        if not isinstance(section, dict) or section.get("kind", DEFAULT_KIND) != overrides["detector.kind"]:
            values["detector"] = {}
    elif isinstance(section, dict) and section.get("kind") == "auto":
        # A key that it lacks asks for Faster R-CNN.
        keys = {key.split(".")[1] for key in overrides if key.startswith("detector.")}
        values["detector"] = section if keys <= AutoSettings.model_fields.keys() else {"kind": DEFAULT_KIND}
    for key, value in overrides.items():
        assign(values, key, value)


def differences(before: Any, now: Any, prefix: str = "") -> Iterator[tuple[str, Any]]:
    """The overrides that turn one dump of a config into another."""
    if isinstance(before, list) and isinstance(now, list) and len(before) == len(now):
        before, now = dict(enumerate(before)), dict(enumerate(now))
    if isinstance(before, dict) and isinstance(now, dict):
        for key, value in now.items():
            yield from differences(before.get(key), value, f"{prefix}{key}.")
    elif before != now:
        yield prefix[:-1], now


def assign(values: dict[str, Any], key: str, value: Any) -> None:
    """Sets a dotted key such as `model.blocks.2.kernel`, going inside a recipe that is given by name."""
    *parents, last = key.split(".")
    node: Any = values
    for depth, part in enumerate((*parents, last)):
        if isinstance(node, list) and part.isascii() and part.isdigit() and int(part) < len(node):
            place: Any = int(part)
        elif isinstance(node, dict):
            place = part
            node.setdefault(part, None)
        else:
            raise InputError(f"Cannot set {key}: {'.'.join(parents[:depth])} has no part {part!r}.")
        if depth == len(parents):
            node[place] = value
        elif node[place] is None:
            node[place] = {}
        elif part == "detector":
            node[place] = as_section(node[place]) or {}
        elif part == "recipe":
            node[place] = _recipe_values(node[place])
        elif part == "blocks" and last in Stages.model_fields and depth == len(parents) - 1:
            node[place] = node[place] if isinstance(node[place], dict) else {}
        elif part == "blocks":
            node[place] = listed_blocks(node[place])
        node = node[place]
