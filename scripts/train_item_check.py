"""Makes the item check's weights: `python -m scripts.train_item_check DATA/vcoco/photos-train.jsonl`."""

import argparse
import io
from collections.abc import Iterator
from pathlib import Path

import keras
import numpy as np
from keras import layers
from numpy.lib.stride_tricks import sliding_window_view
from PIL import Image

from benchmarks.itemless import DRAWN, Random, crops_of, listed_photos, on_black, pictures, small_photo
from sgg_keras.data.synthetic.canvases import CanvasRecipe, draw_layouts, paint
from sgg_keras.data.synthetic.fashion_mnist import ITEM_SIZE, Items, load_items
from sgg_keras.models.canvas.item_check import STRIDES, WEIGHTS, evidence

FILTERS, KERNELS = (16, 32, 48, 64, 1), (4, 3, 3, 4, 1)
BATCH, STEPS = 256, 9000
SIDE = 40
POOL = {"grey": 300, "noise": 6000, "clouds": 10_000, "waves": 6000, "shapes": 24_000, "text": 5000}
NOISES = np.linspace(0, 1, 11)
# The shares of validation canvases whose best item, and whose second, may go unseen.
MISSED = (0.0004, 0.0004)


def windows(pool: np.ndarray, corners: np.ndarray, random: Random) -> np.ndarray:
    rows = random.integers(len(pool), size=len(corners))
    return sliding_window_view(pool, (ITEM_SIZE, ITEM_SIZE), (1, 2))[rows, corners[:, 0], corners[:, 1]]


def as_jpeg(patches: np.ndarray, quality: int) -> np.ndarray:
    file = io.BytesIO()
    Image.fromarray(patches.reshape(-1, ITEM_SIZE)).save(file, "JPEG", quality=quality)
    return np.asarray(Image.open(file)).reshape(patches.shape)


def batches(items: Items, itemless: np.ndarray, random: Random) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Windows within three pixels of an item, against spoilt items and windows of `itemless` pictures."""
    padded = np.pad(items.images, ((0, 0), (24, 24), (24, 24)))
    shifts = [21, 22, 22, 23, 23, 24, 24, 24, 24, 25, 25, 26, 26, 27]
    while True:
        found = windows(padded, random.choice(shifts, (128, 2)), random)
        inverted, scrambled, filled, found = np.split(found, [12, 16, 24])
        # An item must not count twice, so one that is well off the window's middle does not count.
        corners = random.integers(49, size=(64, 2))
        aside = windows(padded, corners[np.abs(corners - 24).max(axis=1) >= 11][:20], random)
        others = windows(itemless, random.integers(SIDE - ITEM_SIZE + 1, size=(BATCH, 2)), random)
        spoilt = [
            255 - inverted,
            random.permuted(scrambled.reshape(4, -1), axis=1).reshape(scrambled.shape),
            255 - windows(padded, random.integers(49, size=(len(filled), 2)), random),
        ]
        patches = np.concatenate([found, aside, *spoilt, others])[:BATCH]
        mirrored, noisy, saved = (np.flatnonzero(random.random(BATCH) < rate) for rate in (0.5, 0.4, 0.1))
        patches[mirrored] = patches[mirrored, :, ::-1]
        levels = random.random(len(noisy)) * random.choice([150, 150, 150, 256], len(noisy))
        background = levels[:, None, None] * random.random(patches[noisy].shape, np.float32)
        patches[noisy] = np.maximum(patches[noisy], background)
        patches[saved] = as_jpeg(patches[saved], int(random.integers(50, 96)))
        yield patches[..., None] / np.float32(255), (np.arange(BATCH) < len(found)).astype(np.float32)


def trained(items: Items, itemless: np.ndarray, random: Random) -> list[np.ndarray]:
    """Each convolution's kernel and bias, with its batch normalisation folded in."""
    convolutions = [layers.Conv2D(*shape) for shape in zip(FILTERS, KERNELS, STRIDES, strict=True)]
    norms = [layers.BatchNormalization(momentum=0.9) for _ in convolutions[:-1]]
    hidden = [layer for pair in zip(convolutions, norms, strict=False) for layer in (*pair, layers.ReLU())]
    model = keras.Sequential([*hidden, convolutions[-1], layers.Flatten()])
    rate = keras.optimizers.schedules.CosineDecay(0.006, STEPS)
    model.compile(
        keras.optimizers.AdamW(rate, weight_decay=0.05), keras.losses.BinaryCrossentropy(from_logits=True)
    )
    model.fit(
        batches(items, itemless, random), epochs=10, steps_per_epoch=STEPS // 10, shuffle=False, verbose=2
    )
    weights = []
    for convolution, norm in zip(convolutions, norms, strict=False):
        (kernel, bias), (gamma, beta, mean, variance) = convolution.get_weights(), norm.get_weights()
        scale = gamma / np.sqrt(variance + norm.epsilon)
        weights += [kernel * scale, (bias - mean) * scale + beta]
    return weights + convolutions[-1].get_weights()


def thresholds(weights: list[np.ndarray], items: Items, noise: float) -> list[float]:
    """From canvases a little larger than the paper's, so that items lie at every offset from a window."""
    recipe, random = CanvasRecipe(size=60, placement="free", noise=noise), np.random.RandomState(0)
    canvases = paint(recipe, items, draw_layouts(recipe, items, 10_000, random), random)[..., None]
    found = np.concatenate([evidence(batch, weights) for batch in np.split(canvases, 40)])
    return [float(np.quantile(column, share)) for column, share in zip(found.T, MISSED, strict=True)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos", type=Path, help="a .jsonl file that names training photos")
    photos = [small_photo(path) for path in listed_photos(parser.parse_args().photos)]
    keras.utils.set_random_seed(0)
    random, fashion = np.random.default_rng(0), load_items()
    pool = [pictures(DRAWN[kind], count, SIDE, random) for kind, count in POOL.items()]
    pool += [
        pictures(maker, 30_000, SIDE, random) for maker in (crops_of(photos), on_black(crops_of(photos)))
    ]
    weights = trained(fashion.split("train"), np.concatenate(pool), random)
    table = [thresholds(weights, fashion.split("validation"), noise) for noise in NOISES]
    np.savez_compressed(WEIGHTS, *weights, noises=NOISES, thresholds=table)


if __name__ == "__main__":
    main()
