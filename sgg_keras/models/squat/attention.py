"""Multi-head attention over padded sets."""

from typing import Any, Literal

from keras import layers, ops

# Far below any real score, and still finite in float16.
_MASKED = -30_000.0
# About the most nodes that an image has. Wider heads than this make the reordered products cheaper.
_FEW = 80


class Attention(layers.Layer):
    """Equations (3) and (4): `queries` B×Q×D attend to `keys` B×K×D, where `present` B×K is true.

    The output projection starts at zero, so a new model begins as one without attention. With no key
    present the result is zero.

    Args:
        few: Which side is the nodes, if the other is the edges. Wide heads then fold the edges'
            projections into the few nodes, which gives the same result for less arithmetic.
    """

    def __init__(
        self,
        width: int,
        heads: int,
        head_width: int,
        few: Literal["queries", "keys"] | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.heads, self.head_width = heads, head_width
        self.few = few if head_width > _FEW else None
        inner = heads * head_width
        # A bias on the keys would shift all of a query's scores alike, and one on the values is the output's.
        self.query_kernel = self.add_weight((width, inner), "glorot_uniform", name="query_kernel")
        self.key_kernel = self.add_weight((width, inner), "glorot_uniform", name="key_kernel")
        self.value_kernel = self.add_weight((width, inner), "glorot_uniform", name="value_kernel")
        self.output_kernel = self.add_weight((inner, width), "zeros", name="output_kernel")
        self.built = True

    def call(self, queries: Any, keys: Any, present: Any) -> Any:
        present = ops.cast(present, queries.dtype)[:, None, :, None]
        attend = {None: self._attend, "keys": self._attend_to_few, "queries": self._attend_from_few}[self.few]
        return attend(queries, keys, present)

    def _attend(self, queries: Any, keys: Any, present: Any) -> Any:
        q = self._project(queries, self.query_kernel * self.head_width**-0.5)
        k = self._project(keys, self.key_kernel)
        v = self._project(keys, self.value_kernel) * present
        # The mask rides along as one more channel of the product, which spares a pass over the Q×K scores.
        q = ops.concatenate([q, ops.ones_like(q[..., :1])], axis=-1)
        k = ops.concatenate([k, ops.zeros_like(k[..., :1]) + (1 - present) * _MASKED], axis=-1)
        weights = ops.softmax(ops.matmul(q, ops.swapaxes(k, -1, -2)))
        return self._output(ops.matmul(weights, v))

    def _attend_to_few(self, queries: Any, keys: Any, present: Any) -> Any:
        batch, count, width = ops.shape(keys)
        k = self._project(keys, self.key_kernel * self.head_width**-0.5)
        v = self._project(keys, self.value_kernel) * present
        k = ops.einsum("bhke,dhe->bdhk", k, self._by_head(self.query_kernel))
        v = ops.einsum(
            "bhke,hed->bhkd", v, ops.reshape(self.output_kernel, (self.heads, self.head_width, width))
        )
        scores = ops.matmul(queries, ops.reshape(k, (batch, width, self.heads * count)))
        scores = (
            ops.reshape(scores, (batch, -1, self.heads, count))
            + (1 - ops.swapaxes(present, -1, -2)) * _MASKED
        )
        weights = ops.reshape(ops.softmax(scores), (batch, -1, self.heads * count))
        return ops.matmul(weights, ops.reshape(v, (batch, self.heads * count, width)))

    def _attend_from_few(self, queries: Any, keys: Any, present: Any) -> Any:
        batch, count, width = ops.shape(queries)
        q = self._project(queries, self.query_kernel * self.head_width**-0.5)
        q = ops.reshape(ops.einsum("bhqe,dhe->bhqd", q, self._by_head(self.key_kernel)), (batch, -1, width))
        columns = ops.swapaxes(present[:, 0], -1, -2)
        weights = ops.softmax(ops.matmul(q, ops.swapaxes(keys, -1, -2)) + (1 - columns) * _MASKED) * columns
        mixed = ops.reshape(ops.matmul(weights, keys), (batch, self.heads, count, width))
        return self._output(ops.einsum("bhqd,dhe->bhqe", mixed, self._by_head(self.value_kernel)))

    def _by_head(self, kernel: Any) -> Any:
        return ops.reshape(kernel, (-1, self.heads, self.head_width))

    def _project(self, values: Any, kernel: Any) -> Any:
        """B×n×D → B×heads×n×head_width."""
        batch, count, _ = ops.shape(values)
        return ops.swapaxes(
            ops.reshape(ops.matmul(values, kernel), (batch, count, self.heads, self.head_width)), 1, 2
        )

    def _output(self, mixed: Any) -> Any:
        batch, _, count, _ = ops.shape(mixed)
        joined = ops.reshape(ops.swapaxes(mixed, 1, 2), (batch, count, self.heads * self.head_width))
        return ops.matmul(joined, self.output_kernel)
