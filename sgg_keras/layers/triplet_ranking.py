"""From the relation output to a ranked list of triplets."""

from typing import Any

import keras
from keras import ops

from sgg_keras.layers.indexing import gather, smaller


class TripletRanking(keras.layers.Layer):
    """Ranks (subject, predicate, object) by subject × object × predicate score.

    Args:
        top: How many triplets to keep of an image; None keeps all.
        per_pair: How many predicates a pair may offer. 1 is the graph constraint; None is no limit.
        threshold: The least predicate probability that counts as a relation.

    Takes the relation output. Returns `subjects`, `objects`, `predicates` (ids from 1) and
    `relation_scores`, each B×T, best first and zero on padding, and `num_relations`, B.
    """

    def __init__(
        self, top: int | None = None, per_pair: int | None = 1, threshold: float = 0.0, **kwargs: Any
    ) -> None:
        super().__init__(dtype="float32", **kwargs)
        self.top, self.per_pair, self.threshold = top, per_pair, threshold

    def call(self, outputs: dict[str, Any]) -> dict[str, Any]:
        foreground, pairs = outputs["predicate_probs"][..., 1:], outputs["pairs"]
        batch, pair_count, predicate_count = ops.shape(foreground)
        offered = smaller(self.per_pair or self.top or predicate_count, predicate_count)
        probs, predicates = ops.top_k(foreground, offered)
        ends = gather(outputs["object_scores"], pairs[..., 0]) * gather(
            outputs["object_scores"], pairs[..., 1]
        )
        usable = ops.logical_and(outputs["pair_mask"][..., None], probs >= self.threshold)
        candidates = pair_count * offered

        def flat(values: Any) -> Any:
            return ops.reshape(values, (batch, candidates))

        scores = flat(ops.where(usable, probs * ends[..., None], -1.0))
        scores, best = ops.top_k(scores, smaller(self.top or candidates, candidates))
        kept = ops.cast(scores >= 0, "int32")
        best_pairs = gather(pairs, best // offered)
        return {
            "subjects": best_pairs[..., 0] * kept,
            "objects": best_pairs[..., 1] * kept,
            "predicates": (gather(flat(predicates), best) + 1) * kept,
            "relation_scores": gather(flat(probs), best) * ops.cast(kept, "float32"),
            "num_relations": ops.sum(kept, axis=1),
        }
