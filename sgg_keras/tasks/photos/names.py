"""Puts the scenes of other datasets into the words of `photos`, by the table `names.yaml`."""

from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Self

import numpy as np

from sgg_keras.data.batches.augmentation import mirror_pairs
from sgg_keras.graphs.boxes import area
from sgg_keras.graphs.scene_graph import SceneGraph
from sgg_keras.graphs.vocabulary import Vocabulary
from sgg_keras.language.things import everyday_things
from sgg_keras.settings import Settings, read_yaml

IGNORED = "(ignored)"
"""A relation that the model has no word for. The loss counts it neither for nor against any predicate."""


class Rule(Settings):
    predicates: frozenset[str]
    objects: frozenset[str]
    subjects: frozenset[str] | None = None
    becomes: str | None


class PhotoNames(Settings):
    labels: dict[str, str]
    left_out: frozenset[str]
    actions: dict[str, tuple[str, ...]]
    places: dict[str, tuple[str, ...]]
    inverses: dict[str, str]
    vague: frozenset[str]
    mentioned: dict[str, dict[str, float]]
    supports: tuple[str, ...]
    rules: tuple[Rule, ...]

    @classmethod
    def read(cls) -> Self:
        table = Path(__file__).with_suffix(".yaml")
        return cls.parse(read_yaml(table), table)

    @cached_property
    def vocabulary(self) -> Vocabulary:
        inverses = self.inverses | {inverse: name for name, inverse in self.inverses.items()}
        predicates = tuple(sorted(self.actions | self.places))
        return Vocabulary(tuple(everyday_things()), predicates, inverses, mirror_pairs(predicates))

    def mention_rates(self, tells: str) -> np.ndarray:
        """R+1, with one for "no relation"."""
        rates, names = self.mentioned[tells], self.vocabulary.predicates
        own = (rates.get(name, rates["actions" if name in self.actions else "places"]) for name in names)
        return np.array([1, *own], np.float32)

    def translate(self, graph: SceneGraph) -> SceneGraph:
        graph = graph.select(np.array([label not in self.left_out for label in graph.labels]))
        assert graph.boxes is not None
        labels, areas = tuple(self._labels.get(label, label) for label in graph.labels), area(graph.boxes)
        rows = set()
        for s, name, o in graph.rows():
            predicate = self._predicate(labels[s], name, labels[o])
            if predicate in self.vocabulary.inverses and areas[s] > areas[o]:
                s, o = o, s
                predicate = self._predicate(labels[s], self.vocabulary.inverses[predicate], labels[o])
            if s != o:
                rows.add((s, predicate, o))
        told = {frozenset((s, o)) for s, name, o in rows if name != IGNORED and name not in self.vague}
        final = sorted(row for row in rows if row[1] not in self.vague or {row[0], row[2]} not in told)
        return replace(graph, labels=labels).with_relations(final)

    @cached_property
    def _labels(self) -> dict[str, str]:
        return {
            name: label for label, entry in everyday_things().items() for name in entry.names
        } | self.labels

    @cached_property
    def _synonyms(self) -> dict[str, str]:
        return {other: name for name, others in (self.actions | self.places).items() for other in others}

    def _predicate(self, subject: str, name: str, target: str) -> str:
        name = self._synonyms.get(name, name)
        for rule in self.rules:
            allowed = rule.subjects or (("person",) if rule.becomes in self.actions else (subject,))
            if name in rule.predicates and target in rule.objects and subject in allowed:
                return rule.becomes or IGNORED
        return name if name in self.places or (name in self.actions and subject == "person") else IGNORED
