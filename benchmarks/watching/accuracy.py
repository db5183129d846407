"""How often a memory is right: `python -m benchmarks.watching.accuracy PUBLIC_DATA [--part validation]`."""

import argparse
import tempfile
from collections import defaultdict
from itertools import islice, pairwise
from pathlib import Path

import numpy as np

import sgg_keras as sgg
from benchmarks.watching.staging import (
    NEVER_THERE,
    PARTS,
    THINGS,
    TURN,
    Play,
    Prop,
    Spot,
    plays,
    rooms,
    shaken,
)
from sgg_keras.cli.terminal import percent, print_table, start_keras
from sgg_keras.graphs.boxes import iou
from sgg_keras.inference.predictor import Predictor
from sgg_keras.language.answer import Answer
from sgg_keras.pictures.filming import filming
from sgg_keras.pictures.opening import open_picture
from sgg_keras.pictures.video import Video
from sgg_keras.progress import progress

BOTTLES = {3: 3, 9: 2, 14: 3, 20: 1, 25.5: 2, 30: 3, 33.5: 2, 38: 3}
VIDEOS, STILL_ROOMS, STILL_SECONDS = 20, 6, 10
WORDINGS = ("Where did I leave my {}?", "Where is the {}?", "I can't find my {}. Where is it?")
HALFWAY = THINGS * TURN + 1
Tally = dict[str, list[bool]]


def is_at(answer: Answer, spot: Spot) -> bool:
    """It tells of the very thing in that spot, or of one carried off as having stood there."""
    if answer.status not in ("answered", "unsure"):
        return False
    first = answer.matches[0]
    own = first.object_box if first.predicate in ("hold", "carry", "wear") else first.subject_box
    return iou(own, spot.box) >= 0.4


def is_right(answer: Answer, spot: Spot, time: float) -> bool:
    """And it knows whether the thing is still there, or else to 1.5 seconds when it went."""
    return (
        is_at(answer, spot)
        and answer.in_view == (time < spot.end)
        and abs(answer.last_seen - min(time, spot.end)) <= 1.5
    )


def staged(play: Play, video: Path, memory: sgg.Memory, predictor: Predictor, tally: Tally) -> None:
    memory.watch(video)
    frames = (frame.open() for frame in Video(str(video)).frames() if frame.time >= HALFWAY)
    photo = next(frames)
    for index, prop in enumerate(play.props):
        question = WORDINGS[(play.seed + index) % len(WORDINGS)].format(prop.label)
        in_photo = is_at(predictor.ask(photo, question), prop.spots[0])
        tally["For comparison: one clear frame, asked as a photo"].append(in_photo)
        for spot, time in ((prop.spots[0], HALFWAY), (prop.spots[-1], play.length)):
            answer = memory.ask(question, time)
            right = is_right(answer, spot, time)
            tally["Last place"].append(right)
            tally[
                f"Last place, at the end, {prop.fate}" if time == play.length else "Last place, halfway"
            ].append(right)
            if in_photo:
                tally["Last place, of things that a photo's answer finds"].append(right)
            if answer.status == "answered":
                tally["Last place, of plain answers"].append(right)
            if right:
                anchors = [match.object_box for match in answer.matches[:2] if match.object_box]
                tally["Right answers that name the very furniture"].append(
                    any(iou(box, spot.support) >= 0.4 for box in anchors)
                )
        if prop.spots[1:]:
            tally["Where it was before"].append(_was_before(prop, memory))
    for word in NEVER_THERE:
        answer = memory.ask(WORDINGS[0].format(word))
        tally["Never there: declines"].append(answer.status == "not_seen")


def _was_before(prop: Prop, memory: sgg.Memory) -> bool:
    return is_at(memory.ask(f"Where was the {prop.label} before?", prop.spots[1].start + 2), prop.spots[0])


def changes_of_answer(data: Path, part: str, folder: Path, predictor: Predictor) -> tuple[int, int, int]:
    """From one second to the next of shaken stills: from each frame, from a memory, and of how many."""
    totals = np.zeros(3, int)
    for index, room in enumerate(rooms(data, part)[:STILL_ROOMS]):
        random, picture = np.random.default_rng(index), open_picture(room.image_path).convert("RGB")
        with filming(video := folder / f"still-{index}.mp4", 10) as add:
            for frame in range(10 * STILL_SECONDS):
                add(shaken(picture, random, 2), frame / 10)
        labels = list(dict.fromkeys(room.labels))[:4]
        questions = [
            form.format(label) for label in labels for form in ("Where is the {}?", "Is there a {}?")
        ]
        frames = [frame.open() for frame in islice(Video(str(video)).frames(), 0, None, 10)]
        with sgg.Memory(video.with_suffix(".memory"), predictor) as memory:
            memory.watch(video)
            remembered = [[memory.ask(each, time).text for each in questions] for time in range(len(frames))]
        direct = [[predictor.ask(frame, each).text for each in questions] for frame in frames]
        counts = [sum(np.not_equal(*two).sum() for two in pairwise(rows)) for rows in (direct, remembered)]
        totals += [*counts, (len(frames) - 1) * len(questions)]
    return tuple(totals)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds rooms/, vcoco/ and videos/")
    parser.add_argument("--part", default="test", choices=PARTS)
    options = parser.parse_args()
    start_keras()
    predictor, tally = sgg.load("photos"), defaultdict(list)
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        with sgg.Memory(folder / "bottles.memory", predictor) as memory:
            memory.watch(options.data / "videos" / "bottles.mp4")
            counts = {time: memory.ask("How many bottles are there?", time).value for time in BOTTLES}
        for play in progress(islice(plays(options.data, options.part), VIDEOS), "Staging", VIDEOS):
            play.write(video := folder / f"{play.seed}.mp4")
            with sgg.Memory(video.with_suffix(".memory"), predictor) as memory:
                staged(play, video, memory, predictor, tally)
        direct, remembered, steps = changes_of_answer(options.data, options.part, folder, predictor)
    tally["bottles.mp4: the count"] = [counts[time] == count for time, count in BOTTLES.items()]
    rows = [(name, sum(own), len(own), percent(np.mean(own))) for name, own in sorted(tally.items())]
    for name, count in (("each frame", direct), ("a memory", remembered)):
        rows.append((f"Shaken stills: the answer from {name} changes", count, steps, percent(count / steps)))
    print_table(f"A memory of {VIDEOS} generated videos, {options.part} part", ["", "Count", "Of", "%"], rows)


if __name__ == "__main__":
    main()
