"""How often the item check declines pictures without items, and real canvases.

`python -m benchmarks.declining DATA`, where DATA holds the folders of `PHOTOS`.
No canvas model of a recipe declines fewer of the first, or loses more accuracy than the share of the second.
"""

import argparse
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from PIL import Image

from benchmarks.itemless import DRAWN, Random, listed_photos, pictures, small_photo
from sgg_keras.cli.terminal import print_table
from sgg_keras.data.synthetic.canvases import CanvasRecipe, Layouts, paint, split_layouts
from sgg_keras.data.synthetic.fashion_mnist import load_items
from sgg_keras.models.canvas.item_check import ItemCheck
from sgg_keras.settings import read_yaml, shipped

RECIPES = ("two_objects", "noisy", "free_placement", "large_canvas")
COUNT = 500
# The check was trained on V-COCO's training photos.
PHOTOS = {
    "validation": ["daquar/questions-train.jsonl"],
    "test": ["vcoco/photos-test.jsonl", "robot/test.jsonl"],
}


def canvases(recipe: CanvasRecipe, split: str, count: int, keep: int | None = None) -> np.ndarray:
    """With only the first `keep` items of each."""
    items = load_items().split(split)
    drawn = split_layouts(recipe, items, split, count)
    kept = Layouts(drawn.items[:, :keep], drawn.labels[:, :keep], drawn.corners[:, :keep])
    return paint(recipe, items, kept, np.random.RandomState(0))


def itemless(
    recipe: CanvasRecipe, split: str, originals: list[Image.Image], random: Random
) -> Iterator[tuple[str, np.ndarray]]:
    side, real = recipe.size, canvases(recipe, split, COUNT)
    yield "the bare background", canvases(recipe, split, COUNT, keep=0)
    for kind, maker in DRAWN.items():
        yield kind, pictures(maker, COUNT, side, random)
    yield "inverted canvases", 255 - real
    yield "shuffled pixels", random.permuted(real.reshape(COUNT, -1), axis=1).reshape(real.shape)
    photos = np.stack([photo.resize((side, side)) for photo in originals])
    yield f"{len(photos)} shrunken photos", photos
    yield "the same, darkened", (255 * (photos / 255) ** 3).astype(np.uint8)
    framed = np.zeros_like(photos)
    framed[:, :28, :28] = framed[:, -28:, -28:] = np.stack([photo.resize((28, 28)) for photo in originals])
    yield "the same, in the place of two items", framed
    small = np.stack([photo.resize((20, 20)) for photo in originals])
    yield "the same, 20 pixels wide on black", np.pad(small, [(0, 0), (4, side - 24), (4, side - 24)])


def verdicts(check: ItemCheck, images: np.ndarray) -> np.ndarray:
    return np.concatenate([check(part) for part in np.array_split(images[..., None], len(images) // 100)])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--split", default="test", choices=list(PHOTOS))
    options = parser.parse_args()
    split, random = options.split, np.random.default_rng(1 + list(PHOTOS).index(options.split))
    paths = [path for name in PHOTOS[split] for path in listed_photos(options.data / name)]
    photos = [small_photo(path) for path in paths]
    rows: dict[str, list[np.ndarray]] = {}
    for name in RECIPES:
        recipe = CanvasRecipe.parse(read_yaml(shipped("synthetic")[name]), name)
        check = ItemCheck(recipe.noise)
        for kind, images in itemless(recipe, split, photos, random):
            rows.setdefault(kind, []).append(~verdicts(check, images)[:, 0])
        lone, real = (verdicts(check, canvases(recipe, split, *how)) for how in ((COUNT, 1), (4000,)))
        rows.setdefault("a lone item: its second", []).append(~lone[:, 1])
        rows.setdefault("a lone item: itself", []).append(~lone[:, 0])
        rows.setdefault("real canvases, wholly or in part", []).append(~real[:, 1])
    table = [(kind, *(f"{100 * share.mean():.2f}" for share in shares)) for kind, shares in rows.items()]
    print_table(f"Declined on {split} data, %", ["", *RECIPES], table)


if __name__ == "__main__":
    main()
