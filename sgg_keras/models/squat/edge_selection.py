"""SQUAT's edge selection (section 4.2 of the paper), and the warm-up that trains it alone."""

from typing import Any

from keras import KerasTensor, layers, ops

from sgg_keras.layers.indexing import larger, smaller

_RATIO_STEPS = 1000


class EdgeScoring(layers.Layer):
    """s_ij, the logit that a pair is related: `edges` B×P×D and `present` B×P → B×P.

    Half of the first hidden layer is replaced by its mean over the image, so that a pair is judged
    against the others.
    """

    def __init__(self, width: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.half = max(1, width // 2)
        self.first = layers.Dense(2 * self.half, "gelu")
        self.own = layers.Dense(self.half)
        self.shared = layers.Dense(self.half, use_bias=False)
        self.third = layers.Dense(max(1, width // 4), "gelu")
        self.score = layers.Dense(1, dtype="float32")

    def build(self, edges_shape: tuple[int | None, ...]) -> None:
        self.first.build(edges_shape)
        for layer in (self.own, self.shared, self.third):
            layer.build((None, None, self.half))
        self.score.build((None, None, self.third.units))

    def call(self, edges: Any, present: Any) -> Any:
        own, shared = ops.split(self.first(edges), 2, axis=-1)
        weights = ops.cast(present, "float32")[:, None]
        weights = weights / ops.maximum(ops.sum(weights, axis=-1, keepdims=True), 1.0)
        mean = ops.matmul(ops.cast(weights, shared.dtype), shared)
        return self.score(self.third(ops.gelu(self.own(own) + self.shared(mean))))[..., 0]

    def compute_output_spec(self, edges: Any, present: Any) -> Any:
        return KerasTensor(present.shape, "float32")


class EdgeSelection(layers.Layer):
    """Ω: each image's top `keep_ratio` of pairs, and at least one. No gradient crosses it.

    Takes `scores` and `present`, B×P. Returns `indices` B×K into the pairs, best first, where K suits an
    image without padding; `mask` B×K, which cuts that down to each image's own count; and `slots` B×P,
    each pair's position in `indices`, or -1 if it is pruned.

    The ratio is taken of at most `attended_pairs`.
    """

    def __init__(
        self, keep_ratio: float, training_keep_ratio: float, attended_pairs: int | None = None, **kwargs: Any
    ) -> None:
        super().__init__(dtype="float32", **kwargs)
        self.keep_ratio, self.training_keep_ratio = keep_ratio, training_keep_ratio
        self.attended_pairs = attended_pairs

    def call(self, scores: Any, present: Any, training: bool = False) -> dict[str, Any]:
        # In integers, because in floating point floor(90 × 0.7) is 62.
        steps = round(_RATIO_STEPS * (self.training_keep_ratio if training else self.keep_ratio))
        pair_count = ops.shape(scores)[1]
        attended = smaller(pair_count, self.attended_pairs) if self.attended_pairs else pair_count
        most = larger(attended * steps // _RATIO_STEPS, 1)
        own = ops.sum(ops.cast(present, "int32"), axis=1, keepdims=True)
        kept = ops.minimum(ops.clip(own * steps // _RATIO_STEPS, 1, most), own)
        _, order = ops.top_k(ops.where(present, ops.stop_gradient(scores), -1e30), pair_count)
        _, ranks = ops.top_k(-ops.cast(order, "float32"), pair_count)
        return {
            "indices": order[:, :most],
            "mask": ops.arange(most, dtype="int32")[None] < kept,
            "slots": ops.where(ranks < kept, ranks, -1),
        }

    def compute_output_spec(
        self, scores: Any, present: Any, training: bool = False
    ) -> dict[str, KerasTensor]:
        kept = (scores.shape[0], None)
        return {
            "indices": KerasTensor(kept, "int32"),
            "mask": KerasTensor(kept, "bool"),
            "slots": KerasTensor(scores.shape, "int32"),
        }


class WarmUpClock(layers.Layer):
    """Counts training steps, so that plain `fit` warms up. Gives B×1×1: 0 for the first `steps`, then 1."""

    def __init__(self, steps: int, **kwargs: Any) -> None:
        super().__init__(dtype="float32", **kwargs)
        self.steps = steps
        self.step = self.add_weight(
            (), "zeros", "float32", trainable=False, aggregation="only_first_replica", name="step"
        )

    def call(self, image_size: Any, training: bool = False) -> Any:
        ones = ops.ones_like(image_size)[:, :1, None]
        if not training:
            return ones
        over = ops.cast(self.step >= self.steps, "float32")
        self.step.assign(self.step + 1 - over)
        return ones * over


class GradientGate(layers.Layer):
    """Returns `values` unchanged, and lets their gradient through only where `gate` is 1."""

    def call(self, values: Any, gate: Any, training: bool = False) -> Any:
        if not training:
            return values
        frozen = ops.stop_gradient(values)
        return frozen + gate * (values - frozen)
