"""SQUAT's quad attention (section 4.3 of the paper)."""

from collections.abc import Collection
from typing import Any

from keras import KerasTensor, layers, ops

from sgg_keras.layers.indexing import gather
from sgg_keras.models.squat.attention import Attention

ATTENTIONS = ("node_to_node", "node_to_edge", "edge_to_node", "edge_to_edge")


def pooled(updated: Any, initial: Any, slots: Any, indices: Any) -> Any:
    """The pairs at `indices` B×K: from `updated` B×Q×D where `slots` B×P has a place, else from `initial`."""
    own = gather(slots, indices)
    rows = ops.where(own >= 0, own, indices + ops.shape(updated)[1])
    return gather(ops.concatenate([updated, initial], axis=1), rows)


class AddAndNormalize(layers.Layer):
    """LN(x + the sum of `branches`), with dropout on the branches."""

    def __init__(self, width: int, dropout: float, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.dropout = layers.Dropout(dropout)
        self.normalize = layers.LayerNormalization(epsilon=1e-5)
        self.normalize.build((None, None, width))
        self.built = True

    def call(self, x: Any, *branches: Any, training: bool = False) -> Any:
        if branches:
            x = x + self.dropout(sum(branches[1:], branches[0]), training=training)
        return self.normalize(x)


class FeedForward(layers.Layer):
    def __init__(self, width: int, hidden_width: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.expand = layers.Dense(hidden_width, "relu")
        self.contract = layers.Dense(width)
        self.expand.build((None, None, width))
        self.contract.build((None, None, hidden_width))
        self.built = True

    def call(self, x: Any) -> Any:
        return self.contract(self.expand(x))


class QuadAttention(layers.Layer):
    """One layer of equations (5) to (10).

    Args:
        attentions: Which of `ATTENTIONS` are in use.
        update_nodes: False for the last layer, whose nodes nothing reads.

    Call arguments:
        nodes: B×N×D. edges: B×Q×D, the edges that the `query` selection kept.
        graph: `initial_edges` B×P×D, `object_mask` B×N, and the `EdgeSelection` outputs `query`,
            `edge_to_edge` and `node_to_edge`.

    Returns the new nodes and edges.
    """

    def __init__(
        self,
        width: int,
        heads: int,
        head_width: int,
        hidden_width: int,
        dropout: float = 0.0,
        attentions: Collection[str] = ATTENTIONS,
        update_nodes: bool = True,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)

        def attention(wanted: bool, few: Any = None) -> Attention | None:
            return Attention(width, heads, head_width, few) if wanted else None

        def norm(wanted: bool = True) -> Any:
            return AddAndNormalize(width, dropout) if wanted else None

        # Nodes reach the classifier only through edge-to-node attention.
        reads_nodes = "edge_to_node" in attentions
        self.update_nodes = update_nodes = update_nodes and reads_nodes
        self.node_self, self.norm_5 = attention(reads_nodes), norm(reads_nodes)
        self.edge_self, self.norm_6 = Attention(width, heads, head_width), norm()
        self.node_to_node = attention(update_nodes and "node_to_node" in attentions)
        self.node_to_edge = attention(update_nodes and "node_to_edge" in attentions, "queries")
        self.edge_to_node = attention(reads_nodes, "keys")
        self.edge_to_edge = attention("edge_to_edge" in attentions)
        self.norm_7, self.norm_8, self.norm_9, self.norm_10 = (
            norm(update_nodes),
            norm(),
            norm(update_nodes),
            norm(),
        )
        self.node_mlp: Any = FeedForward(width, hidden_width) if update_nodes else None
        self.edge_mlp = FeedForward(width, hidden_width)
        self.built = True

    def call(self, nodes: Any, edges: Any, graph: dict[str, Any], training: bool = False) -> tuple[Any, Any]:
        objects, query = graph["object_mask"], graph["query"]

        def to_nodes(attention: Attention | None, queries: Any, keys: Any) -> list[Any]:
            return [attention(queries, keys, objects)] if attention else []

        def to_edges(attention: Attention | None, queries: Any, updated: Any, selection: str) -> list[Any]:
            if not attention:
                return []
            keys = pooled(updated, graph["initial_edges"], query["slots"], graph[selection]["indices"])
            return [attention(queries, keys, graph[selection]["mask"])]

        g = (
            self.norm_5(nodes, *to_nodes(self.node_self, nodes, nodes), training=training)
            if self.node_self
            else nodes
        )  # (5)
        h = self.norm_6(edges, self.edge_self(edges, edges, query["mask"]), training=training)  # (6)

        if self.update_nodes:
            messages = to_nodes(self.node_to_node, g, g) + to_edges(self.node_to_edge, g, h, "node_to_edge")
            nodes = self.norm_7(g, *messages, training=training)  # (7)
            nodes = self.norm_9(nodes, self.node_mlp(nodes), training=training)  # (9)

        messages = to_nodes(self.edge_to_node, h, g) + to_edges(self.edge_to_edge, h, h, "edge_to_edge")
        edges = self.norm_8(h, *messages, training=training)  # (8)
        return nodes, self.norm_10(edges, self.edge_mlp(edges), training=training)  # (10)


class QuadAttentionStack(layers.Layer):
    """SQUAT's context: `depth` layers update the query edges, and pruned edges keep their initial features.

    Takes the dict that `Squat` gives any context layer, and returns edges B×P×D.
    """

    def __init__(self, depth: int, **settings: Any) -> None:
        super().__init__()
        self.stack = [QuadAttention(**settings, update_nodes=index < depth - 1) for index in range(depth)]
        self.built = True

    def call(self, graph: dict[str, Any], training: bool = False) -> Any:
        nodes, initial, query = graph["nodes"], graph["edges"], graph["query"]
        edges = gather(initial, query["indices"])
        for layer in self.stack:
            nodes, edges = layer(nodes, edges, {**graph, "initial_edges": initial}, training=training)
        every_pair = ops.cumsum(ops.ones_like(query["slots"]), axis=1) - 1
        return pooled(edges, initial, query["slots"], every_pair)

    def compute_output_spec(self, graph: dict[str, Any], training: bool = False) -> Any:
        return KerasTensor(graph["edges"].shape, self.compute_dtype)
