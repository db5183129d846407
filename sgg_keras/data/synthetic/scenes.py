"""Cluttered scenes of Fashion-MNIST items with their scene graphs: a benchmark that anyone can rerun."""

import random
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal, Self

import numpy as np
import pydantic
from PIL import Image, ImageDraw

from sgg_keras.data.splits import check_split
from sgg_keras.data.synthetic.fashion_mnist import LABELS, FashionMnist, Items
from sgg_keras.data.synthetic.scene_relations import CLEARANCE, IN_LINE, TOUCHING, VOCABULARY, relations_of
from sgg_keras.errors import InputError
from sgg_keras.graphs.scene_graph import SceneGraph
from sgg_keras.graphs.vocabulary import Vocabulary
from sgg_keras.pictures.frame import Frame
from sgg_keras.settings import Settings

_INK = 16
_TRIES = 40
_LEAST_HIDDEN = 0.05


class Placements(Settings):
    """The relative odds of each way to place an item."""

    apart: pydantic.PositiveFloat = 5
    resting: pydantic.NonNegativeFloat = 4
    beside: pydantic.NonNegativeFloat = 0.6
    overlapping: pydantic.NonNegativeFloat = 1
    floating: pydantic.NonNegativeFloat = 0.2


class SceneRecipe(Settings):
    kind: Literal["scenes"] = "scenes"
    description: str = ""
    seed: pydantic.NonNegativeInt = 0
    train: pydantic.PositiveInt = 10_000
    validation: pydantic.PositiveInt = 500
    test: pydantic.PositiveInt = 1_000
    side: int = pydantic.Field(144, ge=32, le=2048)
    min_items: int = pydantic.Field(3, ge=1)
    max_items: int = pydantic.Field(12, le=100)
    min_item_size: int = pydantic.Field(24, ge=12)
    max_item_size: int = 40
    max_hidden: float = pydantic.Field(0.25, ge=2 * _LEAST_HIDDEN, le=0.9)
    """The largest share of an item that another may cover."""
    shade: float = pydantic.Field(0.6, gt=0, le=1)
    """The brightness of an item that stands behind another."""
    clutter: int = pydantic.Field(8, ge=0, le=1000)
    """The number of scraps and strokes in the background."""
    placements: Placements = Placements()

    @pydantic.model_validator(mode="after")
    def _ordered(self) -> Self:
        if self.min_items > self.max_items:
            raise ValueError("min_items must not exceed max_items")
        if not self.min_item_size <= self.max_item_size <= self.side:
            raise ValueError("min_item_size, max_item_size and side must be in rising order")
        return self

    @property
    def vocabulary(self) -> Vocabulary:
        return VOCABULARY


@dataclass(slots=True)
class _Item:
    label: str
    pixels: np.ndarray
    silhouette: np.ndarray
    height: int
    width: int
    x: int = 0
    y: int = 0
    depth: int = 0
    """0, unless the item overlaps another: then -1 in front and 1 behind."""

    def gap(self, other: Self) -> int:
        """The empty pixels between the two boxes; negative when they overlap."""
        return max(
            other.x - self.x - self.width,
            self.x - other.x - other.width,
            other.y - self.y - self.height,
            self.y - other.y - other.height,
        )

    def seen_through(self, other: Self) -> np.ndarray:
        """The part of the silhouette that lies in the other's box."""
        x, y = other.x - self.x, other.y - self.y
        return self.silhouette[max(y, 0) : y + other.height, max(x, 0) : x + other.width]


def generate_scenes(
    recipe: SceneRecipe, items: FashionMnist, split: str, count: int | None = None
) -> list[SceneGraph]:
    """The first `count` scenes of a split, made only of that split's items."""
    check_split(split)
    source = items.split(split)
    rng = random.Random(f"{recipe.seed} {split}")
    supply = _supply(recipe, source, rng)
    scenes = []
    for index in range(getattr(recipe, split) if count is None else count):
        placed = _arrange(recipe, supply, rng)
        boxes = np.array([(i.x, i.y, i.x + i.width - 1, i.y + i.height - 1) for i in placed], float)
        pairs, predicates = relations_of(boxes, np.array([i.depth for i in placed]), recipe.max_item_size)
        scene = SceneGraph(
            labels=tuple(item.label for item in placed),
            boxes=boxes,
            pairs=pairs,
            predicates=predicates,
            image=f"{split}/{index:06d}.png",
            width=recipe.side,
            height=recipe.side,
            frame=Frame(_paint(recipe, placed, _clutter(recipe, source.images, rng))),
        )
        scenes.append(scene)
    return scenes


def _supply(recipe: SceneRecipe, items: Items, rng: random.Random) -> Iterator[_Item]:
    """Every item once before any comes again: scaled, mirrored half the time, and cropped to its ink."""
    images = items.images
    while True:
        for index in rng.sample(range(len(images)), len(images)):
            size = rng.randint(recipe.min_item_size, recipe.max_item_size)
            pixels = np.asarray(Image.fromarray(images[index]).resize((size, size), Image.Resampling.BICUBIC))
            pixels = pixels[:, :: rng.choice((1, -1))]
            ink = pixels >= min(_INK, pixels.max())
            rows, columns = np.flatnonzero(ink.any(axis=1)), np.flatnonzero(ink.any(axis=0))
            crop = np.s_[rows[0] : rows[-1] + 1, columns[0] : columns[-1] + 1]
            yield _Item(LABELS[items.labels[index]], pixels[crop], _filled(ink[crop]), *ink[crop].shape)


def _filled(ink: np.ndarray) -> np.ndarray:
    """Pixels with ink on all four sides, so that a dark print is no hole."""
    reached = np.logical_or.accumulate
    return reached(ink, 0) & reached(ink[::-1], 0)[::-1] & reached(ink, 1) & reached(ink[:, ::-1], 1)[:, ::-1]


def _arrange(recipe: SceneRecipe, supply: Iterator[_Item], rng: random.Random) -> list[_Item]:
    wanted = rng.randint(recipe.min_items, recipe.max_items)
    ways, odds = zip(*recipe.placements, strict=True)
    for _ in range(_TRIES):
        placed: list[_Item] = []
        for _ in range(3 * wanted):
            item, way = next(supply), rng.choices(ways, odds)[0] if placed else "apart"
            if any(_try_place(recipe, item, way, placed, rng) for _ in range(_TRIES)):
                placed.append(item)
            if len(placed) == wanted:
                # The order of placing would give away which item rests on which.
                return rng.sample(placed, wanted)
    raise InputError(
        f"{wanted} items do not fit a scene of {recipe.side} pixels: raise `side`, or lower `max_items` "
        "or `max_item_size`."
    )


def _try_place(recipe: SceneRecipe, item: _Item, way: str, placed: list[_Item], rng: random.Random) -> bool:
    anchor = None if way == "apart" else rng.choice(placed)
    item.x, item.y = _position(recipe, item, way, anchor, rng)
    if not (0 <= item.x <= recipe.side - item.width and 0 <= item.y <= recipe.side - item.height):
        return False
    if any(item.gap(other) < CLEARANCE for other in placed if other is not anchor):
        return False
    if anchor is not None and way == "overlapping":
        if anchor.depth or item.gap(anchor) > -CLEARANCE:
            return False
        shared = np.count_nonzero(item.seen_through(anchor) & anchor.seen_through(item))
        # The test is the same whichever is in front, so the boxes say nothing about it.
        if not all(_LEAST_HIDDEN <= shared / i.silhouette.sum() <= recipe.max_hidden for i in (item, anchor)):
            return False
        item.depth, anchor.depth = rng.sample((-1, 1), 2)
    return True


def _position(
    recipe: SceneRecipe, item: _Item, way: str, anchor: _Item | None, rng: random.Random
) -> tuple[int, int]:
    if anchor is None:
        return rng.randint(0, recipe.side - item.width), rng.randint(0, recipe.side - item.height)
    if way == "overlapping":
        x = anchor.x + rng.randint(-item.width, anchor.width)
        return x, anchor.y + rng.randint(-item.height, anchor.height)
    slip = rng.randint(-IN_LINE // 2, IN_LINE // 2)
    gap = rng.randint(CLEARANCE, recipe.max_item_size) if way == "floating" else rng.randint(0, TOUCHING)
    if way == "beside":
        x = rng.choice((anchor.x - item.width - gap, anchor.x + anchor.width + gap))
        return x, anchor.y + (anchor.height - item.height) // 2 + slip
    return anchor.x + (anchor.width - item.width) // 2 + slip, anchor.y - item.height - gap


def _clutter(recipe: SceneRecipe, images: np.ndarray, rng: random.Random) -> np.ndarray:
    """A background of strokes and of scraps torn from other items."""
    background = Image.new("L", (recipe.side, recipe.side))
    pen = ImageDraw.Draw(background)
    for _ in range(recipe.clutter):
        x, y = rng.randrange(recipe.side), rng.randrange(recipe.side)
        if rng.random() < 0.5:
            pen.line((x, y, x + rng.randint(-24, 24), y + rng.randint(-24, 24)), rng.randint(40, 160))
        else:
            top, left, size = rng.randint(2, 16), rng.randint(2, 16), rng.randint(5, 10)
            scrap = rng.choice(images)[top : top + size, left : left + size]
            background.paste(Image.fromarray(scrap), (x, y))
    return np.asarray(background)


def _paint(recipe: SceneRecipe, placed: list[_Item], background: np.ndarray) -> Image.Image:
    """Back to front. Items are opaque and edged in black, and one that stands behind another is in shade."""
    canvas = np.pad(background, 1)
    for item in sorted(placed, key=lambda item: -item.depth):
        for dy, dx in ((0, 1), (1, 0), (1, 2), (2, 1), (1, 1)):
            window = canvas[item.y + dy :, item.x + dx :][: item.height, : item.width]
            window[item.silhouette] = 0
        window[item.silhouette] = item.pixels[item.silhouette] * (recipe.shade if item.depth > 0 else 1)
    return Image.fromarray(canvas[1:-1, 1:-1].copy())
