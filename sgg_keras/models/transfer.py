"""Fine-tuning: one model's weights put into another, as far as they fit and mean the same."""

import re
from collections import defaultdict
from collections.abc import Iterator

import keras
import numpy as np
from keras import layers

from sgg_keras.evaluation.spelling import Names
from sgg_keras.models.relation_model import RelationModel
from sgg_keras.models.squat.head import Squat

_Kind = tuple[str, bool]


def transfer_weights(start: RelationModel, model: RelationModel) -> float:
    """Returns the share of the model's trainable weights that now come from `start`."""
    given, own, taken = _layers_by_kind(start), _layers_by_kind(model), 0
    for kind, targets in own.items():
        if kind[0] == "habits" and start.vocabulary != model.vocabulary:
            continue
        for source, target in zip(given[kind], targets, strict=False):
            pairs = zip(_learnt(source), _learnt(target), strict=False)
            for old, variable in ((source_weight.numpy(), variable) for source_weight, variable in pairs):
                if isinstance(model, Squat):
                    new = _for_squat(old, variable, target, own, start, model)
                else:
                    new = old if old.shape == variable.shape else None
                if new is not None:
                    variable.assign(new)
                    taken += min(old.size, new.size) * variable.trainable
    return taken / sum(int(np.prod(weight.shape)) for weight in model.trainable_weights)


def _for_squat(
    old: np.ndarray,
    variable: keras.Variable,
    layer: layers.Layer,
    own: dict[_Kind, list[layers.Layer]],
    start: RelationModel,
    model: RelationModel,
) -> np.ndarray | None:
    new, before, now = variable.numpy().copy(), start.vocabulary, model.vocabulary
    if isinstance(layer, layers.Embedding) and old.shape[1:] == new.shape[1:]:
        # A new label starts around the unknown one, row 0. Were they alike, they would be slow to part.
        spelt = Names(before.labels)
        rows = before.label_ids(spelt[name] for name in now.labels) + 1
        return np.vstack([old[:1], old[rows] + 2 * new[1:] * (rows == 0)[:, None]])
    if layer is own["dense", False][-1] and old.shape[:-1] == new.shape[:-1]:
        spelt = Names(before.predicates)
        columns = np.array([0, *before.predicate_ids(spelt[name] for name in now.predicates)])
        new[..., columns >= 0] = old[..., columns[columns >= 0]]
        return new
    if layer in own["dense", False] and old.ndim == 2 and old.shape[1] == new.shape[1]:
        # What visual features add to a layer's input comes last. Where they are new, they begin unheard.
        return np.pad(old[: len(new)], ((0, max(0, len(new) - len(old))), (0, 0)))
    return old if old.shape == new.shape else None


def _learnt(layer: layers.Layer) -> list[keras.Variable]:
    return layer.weights if isinstance(layer, layers.BatchNormalization) else layer.trainable_weights


def _layers_by_kind(model: RelationModel) -> defaultdict[_Kind, list[layers.Layer]]:
    """In the order in which they were made, which Keras's numbered names tell.

    Those that read only visual features are a kind apart, since one of two heads may lack them.
    """
    visual, numbered = set(map(id, _visual_layers(model))), []
    for layer in model.layers:
        if layer.trainable_weights:
            name, number = re.findall(r"^(.*?)(?:_(\d+))?$", layer.name)[0]
            numbered.append((int(number or 0), (name, id(layer) in visual), layer))
    kinds = defaultdict(list)
    for _, kind, layer in sorted(numbered, key=lambda entry: entry[0]):
        kinds[kind].append(layer)
    return kinds


def _visual_layers(model: RelationModel) -> Iterator[keras.Operation]:
    tensors = {id(model.input["features"])} if model.takes("features") else set()
    for operation in model.operations:
        if (inputs := set(map(id, keras.tree.flatten(operation.input)))) and inputs <= tensors:
            tensors.update(map(id, keras.tree.flatten(operation.output)))
            yield operation
