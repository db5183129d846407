"""Puts VRD's and V-COCO's scenes into the words of the `photos` model, by the table `photos_names.yaml`."""

from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Self

import numpy as np

from sgg_keras.detectors.detr.coco import COCO_LABELS
from sgg_keras.graphs.scene_graph import SceneGraph
from sgg_keras.graphs.vocabulary import Vocabulary
from sgg_keras.settings import Settings, read_yaml

IGNORED = "(ignored)"
"""A relation that the model has no word for. The loss counts it neither for nor against any predicate."""
_STAND_IN_SHARE = 0.4


class Rule(Settings):
    predicates: frozenset[str]
    objects: frozenset[str]
    subjects: frozenset[str] | None = None
    becomes: str | None


class PhotoNames(Settings):
    labels: dict[str, str]
    left_out: frozenset[str]
    stand_ins: dict[str, tuple[str, ...]]
    actions: dict[str, tuple[str, ...]]
    places: dict[str, tuple[str, ...]]
    inverses: dict[str, str]
    vague: frozenset[str]
    supports: tuple[str, ...]
    rules: tuple[Rule, ...]

    @classmethod
    def read(cls) -> Self:
        table = Path(__file__).with_suffix(".yaml")
        return cls.parse(read_yaml(table), table)

    @cached_property
    def vocabulary(self) -> Vocabulary:
        inverses = self.inverses | {inverse: name for name, inverse in self.inverses.items()}
        return Vocabulary(COCO_LABELS, tuple(sorted(self.actions | self.places)), inverses)

    @cached_property
    def _synonyms(self) -> dict[str, str]:
        return {other: name for name, others in (self.actions | self.places).items() for other in others}

    def translate(self, graph: SceneGraph, random: np.random.Generator | None = None) -> SceneGraph:
        """The scene in the model's words. With `random`, some of its things are replaced by stand-ins."""
        assert graph.boxes is not None
        kept = [index for index, label in enumerate(graph.labels) if label not in self.left_out]
        own = [self.labels.get(label, label) for label in graph.labels]
        labels = list(own)
        for index, label in enumerate(graph.labels):
            if random is not None and label in self.stand_ins and random.random() < _STAND_IN_SHARE:
                labels[index] = str(random.choice(self.stand_ins[label]))

        areas = (graph.boxes[:, 2:] - graph.boxes[:, :2] + 1).prod(axis=1)
        rows = set()
        for s, name, o in graph.rows():
            if s == o or s not in kept or o not in kept:
                continue
            predicate = self._predicate(labels[s], name, labels[o])
            if labels[o] != own[o] and predicate in self.actions.keys() - {"hold", "carry"}:
                predicate = IGNORED  # Nobody rides the sheep that stands in for a horse.
            if predicate in self.vocabulary.inverses and areas[s] > areas[o]:
                s, o = o, s
                predicate = self._predicate(labels[s], self.vocabulary.inverses[predicate], labels[o])
            rows.add((kept.index(s), predicate, kept.index(o)))

        told = {frozenset((s, o)) for s, name, o in rows if name != IGNORED and name not in self.vague}
        final = sorted(row for row in rows if row[1] not in self.vague or {row[0], row[2]} not in told)
        return replace(
            graph,
            labels=tuple(labels[index] for index in kept),
            boxes=graph.boxes[kept],
            object_scores=graph.object_scores[kept],
            data={},
            pairs=np.array([(s, o) for s, _, o in final], np.int64).reshape(-1, 2),
            predicates=tuple(name for _, name, _ in final),
            relation_scores=np.ones(len(final)),
        )

    def _predicate(self, subject: str, name: str, target: str) -> str:
        name = self._synonyms.get(name, name)
        for rule in self.rules:
            allowed = rule.subjects or (("person",) if rule.becomes in self.actions else (subject,))
            if name in rule.predicates and target in rule.objects and subject in allowed:
                return rule.becomes or IGNORED
        return name if name in self.places or (name in self.actions and subject == "person") else IGNORED
