"""Say how the things in a picture relate, and answer questions about it."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from sgg_keras.errors import InputError
    from sgg_keras.exporting.export import export
    from sgg_keras.graphs.scene_graph import SceneGraph
    from sgg_keras.inference.loading import load
    from sgg_keras.language.answer import Answer
    from sgg_keras.memory.memory import Memory
    from sgg_keras.tasks.loading import load_task
    from sgg_keras.training.runs import train

__version__ = "0.3.0"
__all__ = ["Answer", "InputError", "Memory", "SceneGraph", "export", "load", "load_task", "train", "tune"]

# Resolved on first use, so that importing the package does not import Keras.
_HOMES = {
    "Answer": "language.answer",
    "InputError": "errors",
    "Memory": "memory.memory",
    "SceneGraph": "graphs.scene_graph",
    "export": "exporting.export",
    "load": "inference.loading",
    "load_task": "tasks.loading",
    "train": "training.runs",
    "tune": "search.hyperband",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
