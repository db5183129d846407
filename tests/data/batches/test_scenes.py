from dataclasses import replace

import numpy as np
import pytest

from sgg_keras.data.batches.augmentation import SceneAugmentation, mirror_pairs, unmirrorable
from sgg_keras.data.batches.object_arrays import DROPPED, features_of, object_arrays
from sgg_keras.data.batches.sampling import BiLevelSampler, SamplingSettings
from sgg_keras.data.batches.scenes import BatchForm, Example, SceneBatches, TrainingSceneBatches
from sgg_keras.data.frequency import FrequencyTable
from sgg_keras.errors import InputError
from sgg_keras.graphs.scene_graph import SceneGraph
from sgg_keras.graphs.vocabulary import Vocabulary
from tests.support.tiny_tasks import VOCABULARY, stacked_scenes


def side_by_side(predicate, pairs=((0, 1),)):
    boxes = np.array([[0, 0, 9, 9], [50, 0, 59, 9.0]])
    return SceneGraph(
        ("cup", "table"),
        boxes,
        pairs=np.array(pairs),
        predicates=(predicate,) * len(pairs),
        width=100,
        height=20,
    )


def training(graphs, vocabulary, sampling=None, **augmentation):
    examples, form = [Example(graph, graph) for graph in graphs], BatchForm(vocabulary, 16)
    return TrainingSceneBatches(
        examples, form, SceneAugmentation(**augmentation), sampling or SamplingSettings(), 0
    )


def test_a_batch_of_crowded_images_is_cut_up_and_loses_none():
    counts = [3] * 16 + [60] * 15 + [61]
    graphs = [SceneGraph(("cup",) * n, np.zeros((n, 4)), width=9, height=9) for n in counts]
    taught = training(graphs, VOCABULARY, SamplingSettings(unbiased=True))
    for batches in (SceneBatches(taught.examples, taught.form), taught):
        masks = [batches[index][0]["object_mask"] for index in range(len(batches))]
        assert [len(mask) for mask in masks] == [16, 3, 3, 3, 3, 2, 2]
        assert sorted(np.concatenate([mask.sum(axis=1) for mask in masks])) == counts
    assert len(taught[6][1]["log_gains"]) == 2


@pytest.mark.parametrize(("feature_width", "size"), [(0, 400), (4, 80)])
def test_a_small_dataset_is_repeated_less_often_over_features(feature_width, size):
    graph = SceneGraph(("cup",) * 2, np.zeros((2, 4)), width=9, height=9)
    given = [Example(graph, graph)] * 16, BatchForm(VOCABULARY, 16, feature_width), SceneAugmentation()
    assert TrainingSceneBatches(*given, SamplingSettings(), 0, min_epoch_size=400).size == size


def test_mirroring_swaps_the_predicates_that_name_a_side():
    names = ("on the Left of", "on the right of", "upright on")
    assert mirror_pairs(names) == {names[0]: names[1], names[1]: names[0]}
    vocabulary = Vocabulary(("cup", "table"), names, mirrors=mirror_pairs(names))
    inputs, targets = training([side_by_side(names[0])] * 32, vocabulary, shift=0.2, scale=0.2)[0]
    on_the_right = inputs["boxes"][:, 0, 0] > inputs["boxes"][:, 1, 0]
    assert 0 < on_the_right.sum() < 16
    np.testing.assert_array_equal(targets["true_predicates"][:, 0, 1], 1 + on_the_right)
    np.testing.assert_allclose(inputs["boxes"][:, :2], targets["true_boxes"][:, :2])


@pytest.mark.parametrize(
    ("labels", "predicate", "pairs", "obstacle"),
    [
        (("cup",), "left_of", [(0, 1), (1, 0)], "left_of"),
        (("left hand",), "near", [(0, 1), (1, 0)], "left hand"),
        (("cup",), "links von", [(0, 1)], "links von"),
        (("cup",), "near", [(0, 1), (1, 0)], None),
    ],
)
def test_data_that_cannot_be_mirrored_is_noticed(labels, predicate, pairs, obstacle):
    assert unmirrorable([side_by_side(predicate, pairs)] * 20, Vocabulary(labels, (predicate,))) == obstacle


def test_bi_level_sampling_repeats_rare_images_and_drops_their_common_relations():
    predicates = [np.array([1])] * 98 + [np.array([1, 2])]
    sampler = BiLevelSampler(predicates, SamplingSettings(threshold=0.16, drop_rate=0.8), seed=0)
    assert np.bincount(sampler.epoch()).tolist() == [1] * 98 + [4]  # sqrt(0.16 / 0.01)
    random = np.random.default_rng(0)
    rates = np.mean([sampler.dropped(98, predicates[98], random) for _ in range(2000)], axis=0)
    np.testing.assert_allclose(rates, [0.8 * (1 - 1 / 4), 0], atol=0.03)
    np.testing.assert_allclose(np.exp(sampler.log_gains(3)[1:]), [(98 + 4 * 0.4) / 99, 4], rtol=1e-2)


def test_a_dropped_relation_is_ignored_not_made_background():
    both = replace(side_by_side("above", [(0, 1), (1, 0)]), predicates=("above", "below"))
    batches = training(
        [side_by_side("above")] * 98 + [both], VOCABULARY, SamplingSettings(threshold=1), mirror=False
    )
    targets = np.concatenate([batches[index][1]["true_predicates"][:, 0, 1] for index in range(len(batches))])
    assert set(targets.tolist()) == {1, DROPPED}


@pytest.mark.parametrize("bucketed", [False, True])
def test_batches_group_similar_counts_and_the_first_two_differ_in_size(bucketed):
    examples = [Example(graph, graph) for graph in stacked_scenes(100)]
    batches = SceneBatches(examples, BatchForm(VOCABULARY, 4, bucketed=bucketed))
    masks = [batches[index][0]["object_mask"] for index in range(len(batches))]
    assert masks[0].shape[1] != masks[1].shape[1]
    assert sum(map(len, masks)) == 100
    assert max(np.ptp(mask.sum(axis=1)) for mask in masks) <= 1


def test_stray_boxes_are_clipped_and_unknown_labels_marked():
    graph = SceneGraph(("cup", "yak"), np.array([[-5, 2, 9, 30.0], [1, 1, 2, 2]]), width=100, height=20)
    arrays = object_arrays([graph, SceneGraph()], VOCABULARY, 3)
    assert arrays["boxes"][0, 0].tolist() == [0, 2, 9, 19]
    assert arrays["labels"][0].tolist() == [0, -1, -1]
    assert arrays["object_mask"].tolist() == [[True, True, False], [False] * 3]


@pytest.mark.parametrize(
    ("array", "message"),
    [
        (np.ones((3, 4)), r"shape \(2, 4\), received \(3, 4\)"),
        (np.full((2, 4), np.nan), "NaN"),
        (np.array([{}, {}]), "not a .npy array"),
    ],
)
def test_unusable_features_are_refused(tmp_path, array, message):
    np.save(tmp_path / "f.npy", array)
    with pytest.raises(InputError, match=message):
        features_of(replace(side_by_side("above"), features="f.npy", folder=tmp_path), 4)


def test_the_frequency_table_counts_related_and_unrelated_pairs():
    graphs = [side_by_side("above"), side_by_side("above"), side_by_side("below", [(0, 1), (1, 1)])]
    table = FrequencyTable.count(graphs, VOCABULARY)
    assert table.entries.tolist() == [[0, 1, 1, 2], [0, 1, 2, 1], [1, 0, 0, 3]]
    assert table.seen_triplets() == {("cup", "above", "table"), ("cup", "below", "table")}
