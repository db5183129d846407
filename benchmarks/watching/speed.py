"""What watching and asking cost: `python -m benchmarks.watching.speed PUBLIC_DATA [--long]`.

Use a quiet machine. `--long` adds an hour of video and a year's memory, which take about ten minutes.
"""

import argparse
import math
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import closing
from functools import partial
from itertools import cycle
from pathlib import Path
from statistics import median

import av
import numpy as np
import psutil
from PIL import Image

import sgg_keras as sgg
from benchmarks.prediction import timed_command
from benchmarks.watching.staging import plays, rooms, shaken
from sgg_keras.cli.terminal import print_table, start_keras
from sgg_keras.inference.predictor import Predictor
from sgg_keras.memory.records import Ending
from sgg_keras.memory.store import DAY, Store
from sgg_keras.pictures.filming import filming
from sgg_keras.pictures.opening import open_picture

CHANGES_A_DAY = 1000
QUESTIONS = (
    *("Where did I leave my {}?", "Where was it before?", "When did you last see the {}?", "What has moved?"),
    *(
        "How many chairs are there?",
        "What is on the table?",
        "Is there a {} on the sofa?",
        "Where is my radio?",
    ),
)
Rows = Iterator[tuple[str, str]]


def timed(function: Callable[[], object]) -> tuple[float, float]:
    """Seconds of the clock, and of all cores together."""
    start, used = time.perf_counter(), time.process_time()
    function()
    return time.perf_counter() - start, time.process_time() - used


def looped(source: Path, target: Path, times: int) -> Path:
    """The video again and again, without encoding it anew."""
    with av.open(str(target), "w") as output, av.open(str(source)) as first:
        stream = output.add_stream_from_template(first.streams.video[0])
        for turn in range(times):
            with av.open(str(source)) as video:
                own = video.streams.video[0]
                for packet in video.demux(own):
                    if packet.dts is not None:
                        packet.pts, packet.dts = (
                            stamp + turn * own.duration for stamp in (packet.pts, packet.dts)
                        )
                        packet.stream = stream
                        output.mux(packet)
    return target


def watching(data: Path, folder: Path, predictor: Predictor) -> Rows:
    bottles, length = data / "videos" / "bottles.mp4", 39.85
    seconds, _ = timed_command("watch", bottles, "--memory", folder / "cold.memory")
    yield "bottles.mp4, the whole command", f"{seconds:.1f} s, {length / seconds:.1f}× its length"
    yield (
        "A question, the whole command",
        f"{timed_command('ask', folder / 'cold.memory', 'Where is the bottle?')[0]:.1f} s",
    )
    sgg.Memory(folder / "warm-up.memory", predictor).watch(data / "videos" / "coffee.mp4")
    seconds, used = timed(lambda: sgg.Memory(folder / "warm.memory", predictor).watch(bottles))
    yield (
        "bottles.mp4, with the model loaded",
        f"{seconds:.1f} s, {length / seconds:.1f}×; {used:.1f} s of CPU",
    )
    for size, shake in (((640, 480), 0), ((640, 480), 2), ((1280, 720), 0), ((1920, 1080), 0)):
        random, room = np.random.default_rng(0), open_picture(rooms(data, "test")[0].image_path).resize(size)
        with filming(clip := folder / "clip.mp4", 30) as add:
            for index in range(60):
                grain = random.integers(-3, 4, (size[1], size[0], 1), np.int16)
                pixels = (np.asarray(shaken(room, random, shake)) + grain).clip(0, 255)
                add(Image.fromarray(pixels.astype(np.uint8)), index / 30)
        video, memory = looped(clip, folder / "still.mp4", 30), sgg.Memory(folder / "still.memory", predictor)
        used = timed(partial(memory.watch, video))[1]
        name = f"A still minute, {size[0]}×{size[1]} at 30 frames a second{', shaken' * bool(shake)}"
        yield name, f"{100 * used / 60:.1f}% of a core"


def filled(path: Path, sample: Path, days: int, changes: int) -> None:
    """Repeats a real memory's rows, with its things as new ones each time, until each day has its changes.

    The things that stayed throughout are not repeated, and `changes` is how many the sample's video shows.
    """
    turns = days * math.ceil(CHANGES_A_DAY / changes)
    with (
        closing(Store(sample)) as source,
        closing(Store(path, create=True)) as store,
        store.transaction(True),
    ):
        (own,), pause = source.viewings(), days * DAY / turns
        viewing = store.add_viewing("kitchen", time.time() - days * DAY, (own.width, own.height))
        stays = source.stays_of([thing for (thing,) in source.run("SELECT id FROM things")])
        sights = source.run("SELECT * FROM sights").fetchall()
        last = {
            name: source.run(f"SELECT max(id) FROM {name}").fetchone()[0] for name in ("things", "sights")
        }
        fixed = {stay.thing for stay in stays if stay.start == 0 and stay.until is None}
        for turn in range(turns):
            things, rows, shift = turn * last["things"], turn * last["sights"], turn * pause
            for sight, thing, *rest in sights:
                if not turn or thing not in fixed:
                    store.run("INSERT INTO sights VALUES (?, ?, ?, ?)", (sight + rows, thing + things, *rest))
            for stay in (stay for stay in stays if not turn or stay.thing not in fixed):
                thing = store.name_thing(stay.thing + things, stay.label, stay.score)
                row = store.begin_stay(
                    viewing.id, thing, stay.sight + rows, stay.box, stay.start + shift, stay.arrived
                )
                if not stay.moving:
                    store.settle_stay(row, stay.sight + rows, stay.box, stay.arrived)
                if stay.thing not in fixed and (stay.until is not None or turn < turns - 1):
                    seen, until = (
                        shift + (own.length if end is None else end) for end in (stay.seen, stay.until)
                    )
                    store.end_stay(row, seen, until, Ending(stay.ending or Ending.GONE))
        store.reach(viewing.id, days * DAY, None)


def asking(data: Path, folder: Path, predictor: Predictor, spans: dict[str, int]) -> Rows:
    play = next(plays(data, "test"))
    play.write(video := folder / "play.mp4")
    sgg.Memory(sample := folder / "play.memory", predictor).watch(video)
    # Each thing comes, may move and may go, and somebody passes.
    changes = 1 + sum(len(prop.spots) + math.isfinite(prop.spots[-1].end) for prop in play.props)
    questions = [form.format(prop.label) for prop in play.props for form in QUESTIONS]
    for name, days in spans.items():
        filled(path := folder / f"{days}.memory", sample, days, changes)
        yield f"{name} of {CHANGES_A_DAY:,} changes a day", f"{path.stat().st_size / 1e6:.1f} MB"
        with sgg.Memory(sample, predictor) as memory:
            list(map(memory.ask, questions))
        with sgg.Memory(path, predictor) as memory:
            past = time.time() - days * DAY * np.linspace(0.1, 0.9, len(questions))
            for row, moments in {
                "first asked": [None],
                "asked again": [None],
                "at other times": past,
            }.items():
                each = [
                    1000 * timed(partial(memory.ask, *pair))[0] for pair in zip(questions, cycle(moments))
                ]
                yield f"  a question, {row}", f"median {median(each):.0f} ms, slowest {max(each):.0f} ms"


def an_hour(data: Path, folder: Path, predictor: Predictor) -> Rows:
    video, done, sizes = (
        looped(data / "videos" / "bottles.mp4", folder / "hour.mp4", 91),
        threading.Event(),
        [],
    )

    def measure() -> None:
        while not done.wait(1):
            sizes.append(psutil.Process().memory_info().rss / 1e6)

    threading.Thread(target=measure, daemon=True).start()
    seconds, _ = timed(lambda: sgg.Memory(folder / "hour.memory", predictor).watch(video))
    done.set()
    quarters = ", ".join(f"{median(part):.0f}" for part in np.array_split(sizes, 4))
    yield (
        "An hour of bottles.mp4",
        f"{seconds:.0f} s, into {(folder / 'hour.memory').stat().st_size / 1e6:.1f} MB",
    )
    yield "  memory in use in each quarter", f"{quarters} MB"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds rooms/, vcoco/ and videos/")
    parser.add_argument("--long", action="store_true")
    options = parser.parse_args()
    start_keras()
    with tempfile.TemporaryDirectory() as scratch:
        given = options.data, Path(scratch), sgg.load("photos")
        spans = {"A day": 1, "30 days": 30} | ({"A year": 365} if options.long else {})
        rows = [*watching(*given), *asking(*given, spans), *(an_hour(*given) if options.long else ())]
    print_table("Watching and asking", ["", ""], rows)


if __name__ == "__main__":
    main()
