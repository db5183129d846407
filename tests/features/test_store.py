from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from sgg_keras.errors import InputError
from sgg_keras.features import store as feature_store
from sgg_keras.features.store import OBJECT, Entry, FeatureStore

KEYS = [bytes([number]) for number in range(40)]


def entry(key):
    """Zero to three objects, whose values all tell the key."""
    objects = np.zeros(key[0] % 4, OBJECT)
    objects["label"] = key[0]
    return Entry(objects, np.full((len(objects), 8), float(key[0])))


def fill(home, keys=KEYS):
    store = FeatureStore(home, 8)
    for key in store.missing(keys):
        store.add({key: entry(key)})
    return store


def assert_whole(store):
    for key, found in zip(KEYS, store.read(KEYS), strict=True):
        np.testing.assert_array_equal(found.objects, entry(key).objects)
        np.testing.assert_array_equal(found.features, entry(key).features)


@pytest.fixture(autouse=True)
def small_shards(monkeypatch):
    monkeypatch.setattr(feature_store, "SHARD_BYTES", 200)


def test_entries_are_read_only_views_of_several_shards(tmp_path):
    store = fill(tmp_path)
    assert_whole(store)
    features = store.read(KEYS)[3].features
    assert features.dtype == np.float16 and not features.flags.owndata and not features.flags.writeable
    assert len(list(store.folder.glob("shard-*"))) > 2


def test_writers_at_once_store_each_entry_once(tmp_path):
    with ThreadPoolExecutor(3) as pool:
        store, *_ = pool.map(fill, [tmp_path] * 3, [KEYS, KEYS[::-1], KEYS])
    assert_whole(store)
    assert sum(path.stat().st_size for path in store.folder.glob("shard-*")) == 60 * store.row_bytes


def test_half_a_write_a_cut_shard_and_a_deleted_one_are_made_good(tmp_path):
    first, second, *_, last = sorted(fill(tmp_path, KEYS[:30]).folder.glob("shard-*"))
    first.write_bytes(first.read_bytes()[:50])
    second.unlink()
    last.write_bytes(last.read_bytes() + b"torn row")
    assert_whole(fill(tmp_path))


def test_a_damaged_index_is_named(tmp_path):
    (fill(tmp_path, KEYS[:2]).folder / "index.sqlite").write_bytes(b"no database" * 20)
    with pytest.raises(InputError, match="delete it if it is damaged"):
        FeatureStore(tmp_path, 8)
