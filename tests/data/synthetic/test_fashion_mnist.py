import contextlib
import functools
import gzip
import hashlib
import http.server
import socket
import threading

import numpy as np
import pytest

from sgg_keras.data.splits import SPLITS
from sgg_keras.data.synthetic import fashion_mnist
from sgg_keras.data.synthetic.fashion_mnist import SAMPLE, load_items
from sgg_keras.errors import InputError

COUNT = 400


def write_idx(folder, order=slice(None), suffix=".gz"):
    items = load_items("sample").split("validation")
    images, labels = items.images[:COUNT][order], items.labels[:COUNT][order].astype(np.uint8)
    for prefix in ("train", "t10k"):
        files = {
            f"{prefix}-images-idx3-ubyte": np.array([0x803, COUNT, 28, 28], ">u4").tobytes()
            + images.tobytes(),
            f"{prefix}-labels-idx1-ubyte": np.array([0x801, COUNT], ">u4").tobytes() + labels.tobytes(),
        }
        for name, content in files.items():
            folder.mkdir(exist_ok=True)
            (folder / f"{name}{suffix}").write_bytes(gzip.compress(content) if suffix else content)
    return folder


def assert_same(first, second):
    for split in SPLITS:
        np.testing.assert_array_equal(first.split(split).images, second.split(split).images)
        np.testing.assert_array_equal(first.split(split).labels, second.split(split).labels)


@pytest.fixture
def tfds_at(monkeypatch, tmp_path):
    """Hides Debian's copy and points every download at a loopback port."""
    import tensorflow_datasets as tfds
    from tensorflow_datasets.image_classification import mnist

    def point(port):
        monkeypatch.setattr(mnist.FashionMNIST, "URL", f"http://127.0.0.1:{port}/")
        monkeypatch.setattr(fashion_mnist, "URL", mnist.FashionMNIST.URL)

    monkeypatch.setattr(fashion_mnist, "DEBIAN_FOLDER", tmp_path / "absent")
    monkeypatch.setattr(tfds, "builder", functools.partial(tfds.builder, data_dir=tmp_path / "tfds"))
    monkeypatch.setattr(mnist, "_TRAIN_EXAMPLES", COUNT)
    monkeypatch.setattr(mnist, "_TEST_EXAMPLES", COUNT)
    monkeypatch.setattr(mnist.FashionMNIST, "url_infos", {})
    monkeypatch.setattr(
        tfds.download,
        "DownloadConfig",
        functools.partial(tfds.download.DownloadConfig, force_checksums_validation=False),
    )
    monkeypatch.setenv("SGG_KERAS_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    return point


@pytest.mark.skipif(not fashion_mnist.DEBIAN_FOLDER.is_dir(), reason="needs Debian's dataset-fashion-mnist")
def test_no_item_is_in_two_splits_and_the_sample_keeps_them():
    contents = {split: {image.tobytes() for image in load_items().split(split).images} for split in SPLITS}
    assert [len(contents[split]) for split in SPLITS] == [38_400, 9_600, 12_000]
    assert len(set().union(*contents.values())) == 60_000
    for split in SPLITS:
        assert {image.tobytes() for image in load_items("sample").split(split).images} <= contents[split]
    for name, digest in fashion_mnist.DIGESTS.items():
        content = gzip.decompress((fashion_mnist.DEBIAN_FOLDER / f"{name}.gz").read_bytes())
        assert hashlib.sha256(content).hexdigest() == digest
    assert SAMPLE.stat().st_size < 2_000_000


def test_splits_depend_on_neither_order_nor_compression(tmp_path):
    unpacked = write_idx(tmp_path / "b", slice(None, None, -1), suffix="")
    assert_same(load_items(write_idx(tmp_path / "a")), load_items(unpacked))


@contextlib.contextmanager
def serving(folder):
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=folder)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server.server_port
        server.shutdown()


def break_tfds(monkeypatch, how):
    import tensorflow_datasets as tfds

    def fail(*_, **__):
        raise tfds.download.DownloadError("HTTP code: 503")

    if how == "import":  # What its import leaves with protobuf 5.29 and tensorflow-metadata 1.21.
        monkeypatch.delattr(tfds, "builder")
    elif how == "download":
        monkeypatch.setattr(tfds.core.DatasetBuilder, "download_and_prepare", fail)


@pytest.mark.parametrize("broken", [None, "import", "download"])
def test_downloads_through_tfds_or_without_it(tmp_path, tfds_at, monkeypatch, broken):
    served = write_idx(tmp_path / "served")
    break_tfds(monkeypatch, broken)
    for name in fashion_mnist.DIGESTS if broken else ():
        content = gzip.decompress((served / f"{name}.gz").read_bytes())
        monkeypatch.setitem(fashion_mnist.DIGESTS, name, hashlib.sha256(content).hexdigest())
    with serving(served) as port:
        tfds_at(port)
        downloaded = load_items.__wrapped__()
    assert not downloaded.is_sample
    assert_same(downloaded, load_items(served))
    assert_same(load_items.__wrapped__(), downloaded)  # From the disk, with the server gone.


@pytest.mark.parametrize("damage", [lambda b: b, lambda b: b[:-40], lambda b: b"<html>"])
def test_a_download_of_something_else_is_neither_used_nor_kept(tmp_path, tfds_at, monkeypatch, damage):
    file = write_idx(tmp_path / "served") / "train-labels-idx1-ubyte.gz"
    file.write_bytes(damage(file.read_bytes()))
    break_tfds(monkeypatch, "download")
    with serving(file.parent) as port:
        tfds_at(port)
        assert load_items.__wrapped__().is_sample
    assert not list(tmp_path.glob("cache/*/*"))


@pytest.mark.parametrize("broken", [None, "import"])
def test_without_a_network_the_sample_stands_in(tfds_at, monkeypatch, broken):
    break_tfds(monkeypatch, broken)
    warnings = []
    monkeypatch.setattr(fashion_mnist.logger, "warning", lambda message, *_: warnings.append(message))
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        tfds_at(deaf.getsockname()[1])
        assert load_items.__wrapped__().is_sample
    assert "dataset-fashion-mnist" in warnings[0]


@pytest.mark.parametrize(
    "damage", [lambda b: b[:-40], lambda b: b"<html>", lambda b: gzip.compress(b"x" * 99)]
)
def test_a_damaged_file_is_named(tmp_path, damage):
    file = write_idx(tmp_path) / "train-images-idx3-ubyte.gz"
    file.write_bytes(damage(file.read_bytes()))
    with pytest.raises(InputError, match=r"train-images-idx3-ubyte\.gz is not a whole"):
        load_items(tmp_path)


def test_a_folder_without_the_files_is_refused(tmp_path):
    with pytest.raises(InputError, match="has no train-images"):
        load_items(tmp_path)
