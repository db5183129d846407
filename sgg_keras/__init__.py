"""Say how the things in a picture relate, and answer questions about it."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from sgg_keras.quiet import import_keras

if TYPE_CHECKING:
    from sgg_keras.errors import InputError
    from sgg_keras.exporting.export import export
    from sgg_keras.graphs.scene_graph import SceneGraph
    from sgg_keras.inference.loading import load
    from sgg_keras.language.answer import Answer
    from sgg_keras.memory.memory import Memory
    from sgg_keras.pretrained import SAMPLE_PHOTO
    from sgg_keras.tasks.loading import load_task
    from sgg_keras.training.runs import train

__version__ = "0.3.0"
__all__ = [
    "SAMPLE_PHOTO",
    "Answer",
    "InputError",
    "Memory",
    "SceneGraph",
    "export",
    "load",
    "load_task",
    "train",
    "tune",
]

# Resolved on first use, so that importing the package does not import Keras.
_HOMES = {
    "Answer": "language.answer",
    "InputError": "errors",
    "Memory": "memory.memory",
    "SAMPLE_PHOTO": "pretrained",
    "SceneGraph": "graphs.scene_graph",
    "export": "exporting.export",
    "load": "inference.loading",
    "load_task": "tasks.loading",
    "train": "training.runs",
    "tune": "search.hyperband",
}
# `load` imports it for the models that need it.
_WITHOUT_KERAS = {"Answer", "InputError", "SAMPLE_PHOTO", "SceneGraph", "load"}
_FOR_TRAINING = {"load_task", "train", "tune"}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    if name not in _WITHOUT_KERAS:
        import_keras(to_train=name in _FOR_TRAINING)
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
