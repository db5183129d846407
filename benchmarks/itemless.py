"""Grey pictures that hold no item, of the kinds that the item check is trained to decline."""

import json
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFilter, ImageFont

Random = np.random.Generator
Maker = Callable[[int, Random], np.ndarray]
"""Draws one picture of the given side, with 0 for black and 255 for white."""


def grey(side: int, random: Random) -> np.ndarray:
    return np.full((side, side), random.choice([0, 255, *random.integers(256, size=6)]))


def noise(side: int, random: Random) -> np.ndarray:
    """Uniform, Gaussian or sparse, in grains of up to seven pixels."""
    shape, level = (side, side), random.choice([255, random.uniform(5, 255)])
    kinds = [
        random.uniform(0, level, shape),
        random.normal(random.uniform(-60, 200), level / 2, shape),
        level * (random.random(shape) < random.random() ** 2),
    ]
    cells = np.arange(side) // random.choice([1, 1, 1, 1, 2, 3, 4, 7])
    return kinds[random.integers(3)][cells][:, cells]


def clouds(side: int, random: Random) -> np.ndarray:
    """Smooth noise, often cut off at black so that bright blobs remain."""
    coarse = random.normal(size=random.integers(2, side // 2, 2) // random.integers(1, 4) + 2)
    smooth = Image.fromarray(coarse.astype(np.float32)).resize((side, side), Image.Resampling.BICUBIC)
    return np.asarray(smooth) * random.uniform(30, 250) + random.uniform(-80, 140)


def waves(side: int, random: Random) -> np.ndarray:
    """Gradients, stripes, rings and chequers."""
    y, x = np.indices((side, side)) - random.uniform(0, side, (2, 1, 1))
    angle = random.choice([0, np.pi / 2, random.uniform(0, np.pi)])
    u, v = x * np.cos(angle) + y * np.sin(angle), y * np.cos(angle) - x * np.sin(angle)
    rate = np.exp(random.uniform(-4, 1))
    wave = [np.sin(rate * u), np.cos(rate * np.hypot(u, v)), np.sin(rate * u) * np.sin(rate * v)]
    level = random.choice([255, random.uniform(40, 255)])
    return level * (wave[random.integers(3)] * random.choice([0.5, 1, 50]) + random.choice([0, 0.5])).clip(
        0, 1
    )


def shapes(side: int, random: Random) -> np.ndarray:
    """Boxes, discs, polygons and strokes on black: flat, grainy or blurred."""
    picture = Image.new("L", (side, side))
    draw = ImageDraw.Draw(picture)
    for _ in range(random.integers(1, 2 + side // 14)):
        extent = random.integers(8, 31, 2)
        corner = random.integers(-2, np.maximum(side - extent, 0) + 3)
        box, shade = [*corner, *(corner + extent)], int(random.choice([255, random.integers(50, 256)]))
        points = (corner + random.random((random.integers(3, 7), 2)) * extent).ravel().tolist()
        kind, width = random.integers(6), int(random.integers(1, 5))
        if kind < 4:
            fill = shade if random.random() < 0.75 else None
            (draw.rectangle if kind < 2 else draw.ellipse)(box, fill, shade, width)
        elif kind == 4:
            draw.polygon(points, shade)
        else:
            draw.line(points, shade, width, "curve")
    drawn = np.asarray(picture.filter(ImageFilter.GaussianBlur(float(random.choice([0, 0, 0.6, 1.5])))))
    return drawn * (1 - random.choice([0, 0, 0, 1]) * random.random((side, side)))


def text(side: int, random: Random) -> np.ndarray:
    picture = Image.new("L", (side, side))
    size = int(random.integers(9, 40))
    lines = random.integers(48, 123, (side // size + 1, 2 * side // size + 1))
    ImageDraw.Draw(picture).multiline_text(
        tuple(random.integers(-8, 8, 2)),
        "\n".join("".join(map(chr, line[: random.integers(1, len(line) + 1)])) for line in lines),
        int(random.choice([255, random.integers(90, 256)])),
        ImageFont.load_default(size),
        stroke_width=int(random.integers(2)),
    )
    return np.asarray(picture)


DRAWN: dict[str, Maker] = {maker.__name__: maker for maker in (grey, noise, clouds, waves, shapes, text)}


def crops_of(photos: Sequence[Image.Image]) -> Maker:
    """Parts of photos at any scale, often darkened so that something bright stands on black."""

    def crop(side: int, random: Random) -> np.ndarray:
        photo = photos[random.integers(len(photos))]
        extent = random.uniform(0.25, 1) * min(photo.size)
        corner = random.uniform(0, np.subtract(photo.size, extent))
        part = np.asarray(photo.resize((side, side), box=(*corner, *(corner + extent))), np.float32)
        part = 255 - part if random.random() < 0.2 else part
        floor = random.choice([0, np.quantile(part, random.uniform(0, 0.7))])
        return (part - floor) * 255 / max(255 - floor, 60)

    return crop


def on_black(maker: Maker) -> Maker:
    """A picture shrunk to an item's size, which then has the outline of a bag."""

    def framed(side: int, random: Random) -> np.ndarray:
        extent = random.integers(12, 29, 2)
        before = random.integers(side - extent + 1)
        small = maker(int(extent.max()), random)[: extent[0], : extent[1]]
        return np.pad(small, np.stack([before, side - extent - before], axis=1))

    return framed


def pictures(maker: Maker, count: int, side: int, random: Random) -> np.ndarray:
    return np.stack([maker(side, random).clip(0, 255).astype(np.uint8) for _ in range(count)])


def listed_photos(listing: Path) -> list[Path]:
    """The photos that a `.jsonl` file names."""
    names = {json.loads(line)["image"] for line in listing.read_text(encoding="utf-8").splitlines()}
    return [listing.parent / name for name in sorted(names)]


def small_photo(path: Path, side: int = 128) -> Image.Image:
    with Image.open(path) as photo:
        photo.draft("L", (side, side))
        return photo.convert("L").resize((side, side))
