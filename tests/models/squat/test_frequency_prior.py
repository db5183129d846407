import tracemalloc

import numpy as np
import pytest
from keras import ops

from sgg_keras.data.frequency import FrequencyTable
from sgg_keras.graphs.vocabulary import Vocabulary
from sgg_keras.models.squat.frequency_prior import FrequencyPrior
from sgg_keras.models.squat.head import Squat
from sgg_keras.models.squat.settings import SquatSettings


def random_table(labels, predicates, size):
    random = np.random.default_rng(size)
    keys = np.unique(random.integers(0, (labels, labels, predicates + 1), (size, 3)), axis=0)
    vocabulary = Vocabulary(tuple(map(str, range(labels))), tuple(map(str, range(predicates))))
    return FrequencyTable(vocabulary, np.column_stack([keys, random.integers(1, 50, len(keys))]))


@pytest.mark.parametrize(("size", "weight"), [(0, 1), (1, 1), (40, 0.3), (150, 1), (2000, 0.3), (40, 0)])
def test_logits_are_those_of_a_dense_table(size, weight):
    table = random_table(8, 4, size)
    dense = np.tile(2 * table.shares, (9, 9, 1))  # The last row and column are the unknown label, -1.
    dense[*table.entries[:, :3].T] += table.entries[:, 3]
    expected = weight * np.log(dense / dense.sum(-1, keepdims=True)) + (1 - weight) * np.log(table.shares)
    labels = np.array([range(-1, 8), range(7, -2, -1)], np.int32)
    pairs = np.tile(np.argwhere(np.ones((9, 9))), (2, 1, 1)).astype(np.int32)
    found = ops.convert_to_numpy(FrequencyPrior(table.entries, 8, table.shares, 2, weight)(labels, pairs))
    for own, logits in zip(labels, found, strict=True):
        np.testing.assert_allclose(logits, expected[*own[pairs[0]].T], atol=1e-5)


@pytest.mark.parametrize("size", [0, 25_000])
def test_the_stored_text_is_the_numbers_with_single_spaces(size):
    table = random_table(300, 9, size)
    assert table.text() == " ".join(map(str, table.entries.ravel()))
    np.testing.assert_array_equal(FrequencyTable.parse(table.text(), table.vocabulary).entries, table.entries)


def test_memory_follows_the_triplets_seen():
    table = random_table(5000, 310, 50_000)
    tracemalloc.start()
    try:
        Squat(SquatSettings(width=8, layers=0, prior_weight=0.3), table)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    # A row for each pair seen would take 62 MB, and an index of all pairs 100 MB.
    assert peak < 30e6
