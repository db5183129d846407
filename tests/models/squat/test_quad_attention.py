"""Against a slow, literal version of the paper's equations (3) to (10), one image and one head at a time."""

import math

import keras
import numpy as np
import pytest

from sgg_keras.models.squat.edge_selection import EdgeSelection
from sgg_keras.models.squat.quad_attention import ATTENTIONS, QuadAttentionStack
from tests.support.tiny_tasks import randomise

WIDTH = 12
RATIOS = {"query": 0.5, "edge_to_edge": 0.7, "node_to_edge": 0.3}


def mha(layer, x, y):
    if layer is None:
        return 0
    heads = []
    for head in range(layer.heads):
        own = slice(head * layer.head_width, (head + 1) * layer.head_width)
        q, k = x @ layer.query_kernel.numpy()[:, own], y @ layer.key_kernel.numpy()[:, own]
        weights = np.exp(q @ k.T / math.sqrt(layer.head_width))
        heads.append(weights / weights.sum(axis=1, keepdims=True) @ (y @ layer.value_kernel.numpy()[:, own]))
    return np.hstack(heads) @ layer.output_kernel.numpy()


def ln(layer, x):
    gamma, beta = layer.normalize.get_weights()
    return (x - x.mean(axis=1, keepdims=True)) / np.sqrt(x.var(axis=1, keepdims=True) + 1e-5) * gamma + beta


def mlp(layer, x):
    (w1, b1), (w2, b2) = layer.expand.get_weights(), layer.contract.get_weights()
    return np.maximum(x @ w1 + b1, 0) @ w2 + b2


def by_the_paper(stack, nodes, initial, scores):
    omega = {
        name: np.argsort(-scores[name])[: max(1, int(len(initial) * ratio + 1e-9))]
        for name, ratio in RATIOS.items()
    }
    edges = initial.copy()
    for t in stack.stack:
        e = edges[omega["query"]]
        g = ln(t.norm_5, nodes + mha(t.node_self, nodes, nodes)) if t.node_self else nodes  # (5)
        h = ln(t.norm_6, e + mha(t.edge_self, e, e))  # (6)
        pool = initial.copy()
        pool[omega["query"]] = h
        h2 = ln(
            t.norm_8, h + mha(t.edge_to_node, h, g) + mha(t.edge_to_edge, h, pool[omega["edge_to_edge"]])
        )  # (8)
        edges[omega["query"]] = ln(t.norm_10, h2 + mlp(t.edge_mlp, h2))  # (10)
        if t.update_nodes:
            g2 = ln(
                t.norm_7, g + mha(t.node_to_node, g, g) + mha(t.node_to_edge, g, pool[omega["node_to_edge"]])
            )  # (7)
            nodes = ln(t.norm_9, g2 + mlp(t.node_mlp, g2))  # (9)
    return edges


# Heads wider than 80 take the reordered products.
@pytest.mark.parametrize(
    ("head_width", "removed"), [(4, None), (96, None), *((4, name) for name in ATTENTIONS)]
)
def test_padded_batches_follow_the_equations(head_width, removed):
    random, counts = np.random.default_rng(0), np.array([5, 2, 4])
    attentions = [name for name in ATTENTIONS if name != removed]
    stack = randomise(
        QuadAttentionStack(
            3, width=WIDTH, heads=2, head_width=head_width, hidden_width=7, attentions=attentions
        )
    )
    nodes, edges = (random.normal(size=(3, rows, WIDTH)).astype("float32") for rows in (5, 20))
    scores = {name: random.normal(size=(3, 20)).astype("float32") for name in RATIOS}
    present = np.arange(20) < (counts * (counts - 1))[:, None]
    graph = {name: EdgeSelection(ratio, 1.0)(scores[name], present) for name, ratio in RATIOS.items()}
    graph |= {"nodes": nodes, "edges": edges, "object_mask": np.arange(5) < counts[:, None]}

    result = keras.ops.convert_to_numpy(stack(graph))

    assert [getattr(stack.stack[0], name) is None for name in ATTENTIONS if removed != "edge_to_node"] == [
        name == removed for name in ATTENTIONS if removed != "edge_to_node"
    ]
    for image, count in enumerate(counts):
        own = present[image]
        expected = by_the_paper(
            stack,
            nodes[image, :count],
            edges[image, own],
            {name: s[image, own] for name, s in scores.items()},
        )
        np.testing.assert_allclose(result[image, own], expected, atol=1e-4)


@pytest.mark.parametrize(
    ("pairs", "ratio", "kept"), [(90, 0.7, 63), (2, 0.35, 1), (0, 0.35, 0), (90, 1.0, 90)]
)
def test_selection_keeps_the_top_share_and_at_least_one(pairs, ratio, kept):
    scores = np.random.default_rng(0).permutation(110).astype("float32")[None]
    chosen = keras.tree.map_structure(
        np.asarray, EdgeSelection(ratio, 0.1)(scores, np.arange(110)[None] < pairs)
    )
    assert chosen["indices"].shape == (1, int(110 * ratio + 1e-9))
    assert chosen["indices"][chosen["mask"]].tolist() == np.argsort(-scores[0, :pairs])[:kept].tolist()
    assert chosen["slots"][0, chosen["indices"][chosen["mask"]]].tolist() == list(range(kept))
    assert (chosen["slots"] >= 0).sum() == kept


@pytest.mark.parametrize(("pairs", "training", "kept"), [(90, False, 20), (30, False, 15), (90, True, 20)])
def test_the_share_is_of_the_attended_pairs_at_most(pairs, training, kept):
    scores = np.random.default_rng(0).permutation(110).astype("float32")[None]
    chosen = EdgeSelection(0.5, 0.5, 40)(scores, np.arange(110)[None] < pairs, training=training)
    assert chosen["indices"].shape == (1, 20)
    assert set(np.flatnonzero(np.asarray(chosen["slots"]) >= 0)) == set(np.argsort(-scores[0, :pairs])[:kept])
