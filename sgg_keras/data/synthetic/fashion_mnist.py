"""Fashion-MNIST's training items (Zalando Research, MIT licence), split before any picture is composed."""

import gzip
import hashlib
import http.client
import logging
import urllib.request
import zlib
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from sgg_keras.cache import cache_folder
from sgg_keras.data.splits import SPLITS
from sgg_keras.errors import InputError
from sgg_keras.files import atomic

LABELS = (
    "t-shirt", "trouser", "pullover", "dress", "coat", "sandal", "shirt", "sneaker", "bag", "ankle boot",
)  # fmt: skip
ITEM_SIZE = 28
DEBIAN_FOLDER = Path("/usr/share/datasets/fashion-mnist")
SAMPLE = Path(__file__).with_name("fashion_mnist_sample.npz")
URL = "http://fashion-mnist.s3-website.eu-central-1.amazonaws.com/"
_IMAGES_FILE, _LABELS_FILE = "train-images-idx3-ubyte", "train-labels-idx1-ubyte"
# Of the unpacked files, since mirrors pack them differently.
DIGESTS = {
    _LABELS_FILE: "bad3541b69d912435c50bb6ba87bec294ff4f6a2e1246121d8633921760443d9",
    _IMAGES_FILE: "c59f468a2f672dc815687fe0f83887768d799fd8a3f3276145d20f83aa44d888",
}

logger = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class Items:
    images: np.ndarray
    """n×28×28 uint8."""
    labels: np.ndarray


@dataclass(frozen=True, eq=False)
class FashionMnist:
    parts: Mapping[str, Items]
    is_sample: bool = False

    def split(self, name: str) -> Items:
        return self.parts[name]


@cache
def load_items(path: str | Path | None = None) -> FashionMnist:
    """From a folder of idx files; without one, from Debian's package, then a download, then the sample."""
    if path is not None:
        return _read_sample() if str(path) == "sample" else _split(_read_idx_folder(Path(path)))
    if DEBIAN_FOLDER.is_dir():
        return _split(_read_idx_folder(DEBIAN_FOLDER))
    try:
        return _split(_downloaded())
    except (OSError, EOFError, zlib.error, http.client.HTTPException) as error:
        logger.warning(
            "Fashion-MNIST is not on this machine and cannot be downloaded (%s), so a small sample stands in "
            "and accuracy will be lower. For all of it, connect to the network, install Debian's "
            "dataset-fashion-mnist, or pass --data with the folder of its four idx files.",
            error,
        )
        return _read_sample()


def _split(items: Items) -> FashionMnist:
    """64% / 16% / 20%. Items are ordered by content first, because TFDS stores them in its own order."""
    content = np.ascontiguousarray(items.images).reshape(len(items.labels), -1).view(f"V{ITEM_SIZE**2}")[:, 0]
    _, distinct = np.unique(content, return_index=True)
    # RandomState's streams are frozen across NumPy releases; Generator's are not.
    order = np.random.RandomState(0).permutation(distinct)
    cuts = np.split(order, [len(order) * 16 // 25, len(order) * 4 // 5])
    parts = [Items(items.images[rows], items.labels[rows].astype(np.int32)) for rows in cuts]
    if any(set(part.labels.tolist()) != set(range(len(LABELS))) for part in parts):
        raise InputError(f"These {len(order)} items do not give each split Fashion-MNIST's ten classes.")
    return FashionMnist(dict(zip(SPLITS, parts, strict=True)))


def _read_sample() -> FashionMnist:
    with np.load(SAMPLE) as arrays:
        parts = {name: Items(arrays[f"{name}_images"], arrays[f"{name}_labels"]) for name in SPLITS}
    return FashionMnist(parts, is_sample=True)


def _read_idx_folder(folder: Path) -> Items:
    images = _read_idx(folder, _IMAGES_FILE, (ITEM_SIZE, ITEM_SIZE))
    labels = _read_idx(folder, _LABELS_FILE, ())
    if len(images) != len(labels):
        raise InputError(f"{folder} has {len(images)} images but {len(labels)} labels. Download both again.")
    return Items(images, labels)


def _read_idx(folder: Path, name: str, item_shape: tuple[int, ...]) -> np.ndarray:
    path = next((path for path in (folder / f"{name}.gz", folder / name) if path.is_file()), None)
    if path is None:
        raise InputError(
            f"{folder} has no {name} or {name}.gz. Pass the folder of Fashion-MNIST's idx files."
        )
    try:
        content = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
        magic, count, *shape = np.frombuffer(content, ">u4", 2 + len(item_shape)).tolist()
        if magic != 0x801 + len(item_shape) or tuple(shape) != item_shape or not count:
            raise ValueError("its header describes other data")
        return np.frombuffer(content, np.uint8, offset=8 + 4 * len(shape)).reshape(count, *shape)
    except (ValueError, EOFError, gzip.BadGzipFile, zlib.error) as error:
        raise InputError(f"{path} is not a whole Fashion-MNIST file ({error}). Download it again.") from None


def _downloaded() -> Items:
    folder = cache_folder() / "fashion-mnist"
    if not all((folder / name).is_file() for name in DIGESTS):
        url = URL
        try:
            builder = _tfds_builder()
            url = builder.URL
            return _read_tfds(builder)
        except Exception as error:  # TFDS fails in many ways, from its import to its checksums.
            logger.debug("tensorflow-datasets failed (%r), so the files are fetched without it.", error)
        _fetch(url, folder)
    return _read_idx_folder(folder)


def _tfds_builder() -> Any:
    # Where protobuf is older than tensorflow-metadata needs, as in Colab, the import logs a long traceback.
    silenced = logging.root.manager.disable
    logging.disable(logging.ERROR)
    try:
        import tensorflow_datasets as tfds
    finally:
        logging.disable(silenced)
    return tfds.builder("fashion_mnist")


def _read_tfds(builder: Any) -> Items:
    import tensorflow_datasets as tfds

    if not builder.is_prepared():
        # Without a network TFDS retries for minutes, so ask the server once first.
        request = urllib.request.Request(f"{builder.URL}{_LABELS_FILE}.gz", method="HEAD")
        urllib.request.urlopen(request, timeout=4).close()
        builder.download_and_prepare(download_config=tfds.download.DownloadConfig(try_download_gcs=False))
    arrays = tfds.as_numpy(builder.as_dataset(split="train", batch_size=-1))
    return Items(arrays["image"][..., 0], arrays["label"])


def _fetch(url: str, folder: Path) -> None:
    for name, digest in DIGESTS.items():
        with urllib.request.urlopen(f"{url}{name}.gz", timeout=6) as reply:
            logger.info("Downloading Fashion-MNIST's %s, once.", name)
            content = gzip.decompress(reply.read())
        if hashlib.sha256(content).hexdigest() != digest:
            raise OSError(f"{url}{name}.gz has other content than Fashion-MNIST's")
        with atomic(folder / name) as partial:
            partial.write_bytes(content)
