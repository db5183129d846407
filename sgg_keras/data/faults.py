"""What is wrong in a dataset's graphs, and what training does about it."""

import logging
from collections import Counter
from collections.abc import Collection, Sequence

from sgg_keras.errors import InputError
from sgg_keras.graphs.boxes import outside
from sgg_keras.graphs.scene_graph import SceneGraph

logger = logging.getLogger(__name__)


def repairable(graph: SceneGraph) -> dict[str, int]:
    """Counts of what training clips or leaves out."""
    rows = graph.rows()
    return {
        "boxes_outside_the_picture": len(outside(graph, slack=0)),
        "relations_of_an_object_to_itself": sum(s == o for s, _, o in rows),
        "duplicate_relations": len(rows) - len(set(rows)),
    }


def mention_repairs(graphs: Sequence[SceneGraph]) -> None:
    totals = list(map(sum, zip(*(repairable(graph).values() for graph in graphs), strict=True)))
    if any(totals):
        logger.info(
            "Training clips %d boxes to their pictures and leaves out %d relations of an object to itself "
            "and %d repeated ones.",
            *totals,
        )


def without_repeats(graph: SceneGraph) -> SceneGraph:
    rows = [row for row in dict.fromkeys(graph.rows()) if row[0] != row[2]]
    return graph if len(rows) == len(graph.predicates) else graph.with_relations(rows)


def check_findable(
    train: Sequence[SceneGraph], known: Collection[str], finder: str, remedy: str, most_lost: float
) -> None:
    """Refuses if over the share `most_lost` of the relations have an end whose label is not `known`."""
    ends = [{graph.labels[s], graph.labels[o]}.difference(known) for graph in train for s, o in graph.pairs]
    if lost := sum(map(bool, ends)):
        labels = [label for label, _ in Counter(label for end in ends for label in sorted(end)).most_common()]
        listed = ", ".join(map(repr, labels[:12])) + (f" and {len(labels) - 12} more" if labels[12:] else "")
        message = (
            f"{finder} has no label {listed}, so {lost:,} of {len(ends):,} training relations could never be "
            f"found. {remedy}"
        )
        if lost > most_lost * len(ends):
            raise InputError(message)
        logger.warning("%s", message)
