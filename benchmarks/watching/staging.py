"""Videos in which things cut from photos are put down, moved, hidden and removed in real rooms."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
import yaml
from PIL import Image, ImageDraw, ImageFilter

from sgg_keras.data.formats import read_dataset
from sgg_keras.graphs.boxes import area, intersection
from sgg_keras.graphs.scene_graph import SceneGraph
from sgg_keras.pictures.filming import filming
from sgg_keras.pictures.opening import open_picture

PARTS = ("validation", "test")
RATE, THINGS, TURN = 10, 3, 4.0
FATES = ("left", "moved", "removed", "moved and removed", "hidden", "moved and hidden")
# How far down its box a piece of furniture bears things.
SUPPORTS = {"dining table": 0.2, "coffee table": 0.25, "countertop": 0.5, "nightstand": 0.15} | dict.fromkeys(
    ("sofa", "bed", "chair"), 0.55
)
# The flat has none of the first ten, by its data's notes, and nobody boxed any of the rest in it.
NEVER_THERE = (
    *("dog", "cat", "guitar", "piano", "bicycle", "toilet", "bathtub", "pizza", "skateboard", "ladder"),
    *("umbrella", "hammer", "walking stick", "banana", "scissors", "harmonica", "stethoscope", "violin"),
)
_LARGE = ("backpack", "suitcase", "laptop", "tennis racket")
_ALIKE = ({"backpack", "handbag", "suitcase"}, {"bottle", "tin can"})


class Spot(NamedTuple):
    box: np.ndarray
    support: np.ndarray
    start: float
    end: float


@dataclass
class Prop:
    label: str
    picture: Image.Image
    fate: str
    spots: list[Spot]
    glides: bool
    """It is carried from spot to spot in a second. Otherwise it jumps, as between two stills."""


@dataclass
class Play:
    room: SceneGraph
    props: list[Prop]
    passer: Image.Image
    seed: int
    length: float = (3 * THINGS + 2) * TURN

    def write(self, path: Path) -> None:
        random, room = np.random.default_rng(self.seed), open_picture(self.room.image_path).convert("RGB")
        grain = random.normal(0, 2, (7, room.height, room.width, 1)).astype(np.float32)
        with filming(path, RATE) as add:
            for index in range(round(self.length * RATE)):
                time = index / RATE
                pixels = np.asarray(shaken(self._picture(room, time), random, 1), np.float32)
                pixels = pixels * np.float32(1 + 0.04 * np.sin(time / 5)) + grain[index % len(grain)]
                add(Image.fromarray(pixels.clip(0, 255).astype(np.uint8)), time)

    def _picture(self, room: Image.Image, time: float) -> Image.Image:
        picture = room.copy()
        for prop in self.props:
            if (corner := _corner(prop, time)) is not None:
                picture.paste(prop.picture, corner, prop.picture)
            last = prop.spots[-1]
            if "hidden" in prop.fate and time >= last.end:
                _cover(picture, last.box)
        if 0 <= (share := (time - (THINGS + 1) * TURN + 1) / 2) <= 1:
            left = round(share * (room.width + self.passer.width)) - self.passer.width
            picture.paste(self.passer, (left, room.height - self.passer.height), self.passer)
        return picture


def rooms(data: Path, part: str) -> list[SceneGraph]:
    return list(read_dataset(data / "rooms" / "boxes.jsonl").graphs())[PARTS.index(part) :: 2]


def shaken(picture: Image.Image, random: np.random.Generator, most: int) -> Image.Image:
    across, down = random.integers(0, 2 * most + 1, 2)
    padded = np.pad(np.asarray(picture), ((most, most), (most, most), (0, 0)), "edge")
    return Image.fromarray(padded[down : down + picture.height, across : across + picture.width])


def plays(data: Path, part: str) -> Iterator[Play]:
    """One for each of the part's rooms that has furniture for it, and then round again, without end."""
    cutouts = yaml.safe_load(Path(__file__).with_name("cutouts.yaml").read_text())[part]
    people = [
        (graph.image_path, box)
        for graph in read_dataset(data / "vcoco" / "photos-train.jsonl").graphs()
        for label, box in zip(graph.labels, graph.boxes, strict=True)
        if label == "person" and box[3] - box[1] > max(150, 2.3 * (box[2] - box[0]))
    ][PARTS.index(part) :: 2]
    own = rooms(data, part)
    for count in range(10**6):
        seed, room = 10**6 * PARTS.index(part) + count, own[count % len(own)]
        random, props, taken = np.random.default_rng(seed), [], set(room.labels)
        for label, photo, box in (cutouts[index] for index in random.permutation(len(cutouts))):
            kin = next((group for group in _ALIKE if label in group), {label})
            if len(props) < THINGS and not kin & taken:
                side = random.uniform(95, 140) if label in _LARGE else random.uniform(55, 90)
                if prop := _cast(label, _cut(data / photo, box, side), room, props, random):
                    props.append(prop)
                    taken |= kin
        if len(props) == THINGS:
            yield Play(room, props, _cut(*people[random.integers(len(people))], 420), seed)


def _cut(photo: Path, box: Sequence[float], side: float) -> Image.Image:
    """With its longer side at `side`."""
    picture = _silhouette(photo, tuple(round(edge) for edge in box))
    return picture.resize([round(each * side / max(picture.size)) for each in picture.size], Image.LANCZOS)


@cache
def _silhouette(photo: Path, box: tuple[int, ...]) -> Image.Image:
    """By GrabCut. With its own background round it, a thing would be a postcard of that thing."""
    picture, (left, top, right, bottom) = open_picture(photo).convert("RGB"), box
    width, height, margin = right - left, bottom - top, 16
    picture = picture.crop((left - margin, top - margin, right + margin, bottom + margin))
    mask = np.full((picture.height, picture.width), cv2.GC_BGD, np.uint8)
    mask[margin:-margin, margin:-margin] = cv2.GC_PR_FGD
    middle = (picture.width // 2, picture.height // 2)
    cv2.ellipse(mask, middle, (width // 5, height // 5), 0, 0, 360, cv2.GC_FGD, -1)
    cv2.setRNGSeed(0)
    cv2.grabCut(np.asarray(picture), mask, None, None, None, 3, cv2.GC_INIT_WITH_MASK)
    outlines = cv2.findContours(mask & 1, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)[0]
    solid = cv2.drawContours(np.zeros_like(mask), [max(outlines, key=cv2.contourArea)], -1, 255, -1)
    picture.putalpha(Image.fromarray(solid).filter(ImageFilter.GaussianBlur(0.6)))
    return picture.crop(Image.fromarray(solid).getbbox())


def _cast(
    label: str, picture: Image.Image, room: SceneGraph, others: list[Prop], random: np.random.Generator
) -> Prop | None:
    """The first is there from the start. Each has a turn to come, to move and to go, and somebody passes."""
    fate, turn = str(random.choice(FATES)), len(others)
    times = [(0.5 + turn) * TURN if turn else 0.0] + [(THINGS + 1.75 + turn) * TURN] * ("moved" in fate)
    times.append((2 * THINGS + 1.75 + turn * 0.75) * TURN if fate.endswith(("removed", "hidden")) else np.inf)
    supports = [
        (box, SUPPORTS[name]) for name, box in zip(room.labels, room.boxes, strict=True) if name in SUPPORTS
    ]
    spots, (width, height) = [], picture.size
    for _ in range(60 * bool(supports)):
        support, depth = supports[random.integers(len(supports))]
        x, y = support[:2] + (support[2:] - support[:2]) * (random.uniform(0.2, 0.8), depth)
        box = np.rint([x - width / 2, y - height, x + width / 2, y])
        used = [spot.box for spot in (*spots, *(spot for prop in others for spot in prop.spots))]
        is_free = not any(area(intersection(box + np.array([-30, -30, 30, 30]), other)) for other in used)
        is_inside = box.min() >= 0 and box[2] < room.width and box[3] < room.height
        if is_free and is_inside and support[2] - support[0] > width:
            spots.append(Spot(box, support, times[len(spots)], times[len(spots) + 1]))
            if len(spots) == len(times) - 1:
                return Prop(label, picture, fate, spots, bool(random.integers(2)))
    return None


def _corner(prop: Prop, time: float) -> tuple[int, int] | None:
    """A thing that glides comes down from above the picture, and leaves that way."""
    corners = [spot.box[:2] for spot in prop.spots]
    stops = [(corners[0][0], -prop.picture.height), *corners, (corners[-1][0], -prop.picture.height)]
    times = [spot.start for spot in prop.spots] + [prop.spots[-1].end if "removed" in prop.fate else np.inf]
    done = np.clip(time - np.array(times) + 1, 0, 1) if prop.glides else time >= np.array(times)
    left, top = np.rint(stops[0] + (done[:, None] * np.diff(stops, axis=0)).sum(axis=0)).astype(int)
    return (left, top) if top > -prop.picture.height else None


def _cover(picture: Image.Image, box: np.ndarray) -> None:
    """A sheet of cardboard."""
    ImageDraw.Draw(picture).rectangle((*(box[:2] - 14), *(box[2:] + 14)), (176, 138, 96), (120, 90, 60), 2)
