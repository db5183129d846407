from dataclasses import replace

import keras
import numpy as np
import pytest

import sgg_keras as sgg
from sgg_keras.data.batches.scenes import BatchForm, Example, SceneBatches
from sgg_keras.errors import InputError
from sgg_keras.graphs.scene_graph import SceneGraph
from sgg_keras.models.decoding import predicted_graphs
from sgg_keras.models.preparing import inputs_for
from sgg_keras.models.squat.head import Squat
from sgg_keras.models.squat.settings import SquatSettings
from tests.support.tiny_tasks import HEAD, VOCABULARY, randomise, stacked_scene, stacked_table


def squat(context=None, **changes):
    keras.utils.set_random_seed(0)
    return Squat(SquatSettings(**HEAD | changes), stacked_table(), context=context)


def scene(count, seed=0):
    return stacked_scene(count, np.random.default_rng(seed))


def batch(*scenes, reveal_truth=False):
    form = BatchForm(VOCABULARY, len(scenes), reveal_truth=reveal_truth)
    return SceneBatches([Example(graph, graph) for graph in scenes], form)[0]


def scores(graph, names=None):
    names = names if names is not None else range(len(graph.labels))
    rows = zip(graph.rows(), graph.relation_scores, strict=True)
    return {(names[s], predicate, names[o]): score for (s, predicate, o), score in rows}


def gradients(model, inputs, targets):
    import tensorflow as tf

    with tf.GradientTape() as tape:
        loss = model.compute_loss(
            inputs, targets := keras.tree.map_structure(tf.constant, targets), model(inputs, training=True)
        )
    found = tape.gradient(loss, model.trainable_weights, unconnected_gradients="zero")
    return float(loss), {
        w.path: np.abs(tf.convert_to_tensor(g)).max()
        for w, g in zip(model.trainable_weights, found, strict=True)
    }


@pytest.fixture(scope="module")
def model():
    return randomise(squat())


def test_padding_batch_neighbours_and_object_order_change_nothing(model):
    own = scene(5)
    alone = scores(predicted_graphs(model, [own])[0])
    assert len(alone) == 20
    assert scores(predicted_graphs(model, [scene(11, 1), own, scene(2, 2)])[1]) == pytest.approx(
        alone, abs=1e-5
    )
    order = [3, 0, 4, 2, 1]
    shuffled = SceneGraph(tuple(own.labels[i] for i in order), own.boxes[order], width=200, height=100)
    assert scores(predicted_graphs(model, [shuffled])[0], order) == pytest.approx(alone, abs=1e-5)


def test_context_reaches_the_kept_edges_only(model):
    own = scene(6)
    other = replace(own, labels=(*own.labels[:5], "lamp" if own.labels[5] != "lamp" else "cup"))
    first, second = (
        keras.tree.map_structure(np.asarray, model.run(inputs_for(model, [s]))) for s in (own, other)
    )
    apart = (first["pairs"][0] != 5).all(axis=1)
    moved = np.abs(first["predicate_probs"] - second["predicate_probs"])[0].max(axis=1) > 1e-6
    kept = first["kept_edges"][0] | second["kept_edges"][0]
    assert first["kept_edges"].sum() == int(30 * model.settings.keep_ratios.query)
    np.testing.assert_array_equal(moved[apart], kept[apart])


def test_context_dropout_skips_attention_for_some_edges_in_training_only():
    model, inputs = (
        randomise(squat(context_dropout=0.5, dropout=0, message_passing="all")),
        batch(scene(8))[0],
    )
    first, second = (np.asarray(model(inputs, training=True)["predicate_logits"]) for _ in range(2))
    assert 0.25 < (first != second).any(axis=-1).mean() < 0.75
    np.testing.assert_array_equal(*(model(inputs)["predicate_logits"] for _ in range(2)))


def test_no_object_or_one_gives_an_empty_graph_and_a_finite_loss(model):
    graphs = predicted_graphs(model, [scene(0), scene(1)])
    assert [(len(graph.labels), graph.triplets()) for graph in graphs] == [(0, []), (1, [])]
    loss, sizes = gradients(model, *batch(scene(0), scene(1)))
    assert loss == 0
    assert np.isfinite(list(sizes.values())).all()


def test_ids_and_unknown_labels_pass_through(model):
    given = replace(scene(3), labels=("yak", "cup", "<b>"), data={"id": np.array(["a", None, 7])})
    (graph,) = predicted_graphs(model, [given])
    assert (graph.labels, graph.data, len(graph.predicates)) == (given.labels, given.data, 6)
    assert graph.triplet_scores().min() > 0


def test_too_many_pairs_are_cut_down_with_a_note(monkeypatch):
    notes = []
    monkeypatch.setattr(
        "sgg_keras.inference.relaters.networks.logger.warning", lambda *note: notes.append(note)
    )
    assert len(sgg.load(squat(max_pairs=12, layers=0)).predict(scene(9)).predicates) == 12
    assert notes[0][1:] == (9, 12)


def test_after_two_steps_every_kernel_gets_a_gradient():
    model, data = squat(), batch(scene(7), scene(6, 1))
    model.compile(keras.optimizers.Adam(0.01), run_eagerly=True)
    for _ in range(2):
        model.train_on_batch(*data)
    assert [path for path, size in gradients(model, *data)[1].items() if size == 0] == []


def test_the_warm_up_trains_edge_selection_alone():
    model, data = randomise(squat(selection_warmup_steps=1)), batch(scene(7))
    during, after = ({path for path, size in gradients(model, *data)[1].items() if size} for _ in range(2))
    assert during == {path for path in after if "_scoring" in path} != set()
    assert len(after) == len(model.trainable_weights)


@pytest.mark.parametrize(
    ("changes", "modules", "kept"),
    [
        ({"selection": {"query": "none"}}, 2, 30),
        ({"selection": {"edge_to_edge": "none", "node_to_edge": "none"}}, 1, 21),
        ({"selection": {"edge_to_edge": "query", "node_to_edge": "query"}}, 1, 21),
        ({"selection": {"node_to_edge": "edge_to_edge"}}, 2, 21),
        ({"attention": {"edge_to_node": False, "edge_to_edge": False}}, 1, 21),
        ({"attention": {"node_to_node": False, "node_to_edge": False}}, 2, 21),
        ({"message_passing": "all"}, 0, 30),
        ({"message_passing": "truth"}, 0, len(scene(6).predicates)),
        ({"message_passing": "none"}, 0, None),
    ],
)
def test_the_ablations_switch_what_they_name(changes, modules, kept):
    model = squat(keep_ratios={"query": 0.7, "key": 0.7}, **changes)
    outputs = model(batch(scene(6), reveal_truth=model.takes("true_boxes"))[0])
    assert sum(layer.name.endswith("_scoring") for layer in model.layers) == modules
    assert (np.sum(outputs["kept_edges"]) if "kept_edges" in outputs else None) == kept
    if model.takes("true_boxes"):
        with pytest.raises(InputError, match="only be evaluated"):
            predicted_graphs(model, [scene(6)])


@keras.saving.register_keras_serializable("tests")
class MeanContext(keras.layers.Layer):
    def call(self, graph):
        weights = keras.ops.cast(graph["pair_mask"], "float32")[..., None]
        return graph["edges"] + keras.ops.sum(graph["edges"] * weights, axis=1, keepdims=True)


def test_a_context_of_ones_own_is_used_and_saved(tmp_path):
    model = squat(MeanContext())
    model.save(tmp_path / "own.keras")
    loaded = keras.saving.load_model(tmp_path / "own.keras")
    assert isinstance(loaded.context, MeanContext)
    assert not any("quad" in layer.name for layer in loaded.layers)
    assert scores(predicted_graphs(loaded, [scene(4)])[0]) == pytest.approx(
        scores(predicted_graphs(model, [scene(4)])[0])
    )
