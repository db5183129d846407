import stat
import threading
import time

import numpy as np
import pytest
from PIL import Image

import sgg_keras as sgg
from sgg_keras.memory.watching import watcher
from sgg_keras.pictures.video import Video
from tests.support.videos import LEFT, RIGHT, SIZE, camera, cup, cup_pictures, room, write_video


@pytest.fixture
def empty(photos, tmp_path):
    with sgg.Memory(tmp_path / "new.memory", photos) as memory:
        yield memory


def cups(memory, at):
    graph = memory.graph(at)
    return [
        track
        for track, label in zip(graph.data.get("track", ()), graph.labels, strict=True)
        if label == "cup"
    ]


def test_a_thing_keeps_its_identity_and_raises_one_alert(memory, kitchen):
    assert cups(memory, 2) == cups(memory, 4.5) == cups(memory, 8) != [] and cups(memory, 10) == []
    (event,) = kitchen[2].events
    assert event.answer.text == "Yes. I see a cup." and 1 < event.answer.last_seen < 2.5


def test_a_shaken_still_is_looked_at_once_and_a_flicker_is_not_remembered(empty, tmp_path):
    shifts = np.random.default_rng(0).integers(-2, 3, (30, 2))
    pictures = [Image.fromarray(np.roll(np.asarray(room(LEFT)), shift, (0, 1))) for shift in shifts]
    assert empty.watch(write_video(tmp_path / "a.mp4", pictures), "hall").looks == 1
    assert len({empty.ask("Where is the cup?", at).text for at in range(6)}) == 1
    empty.watch(write_video(tmp_path / "b.mp4", cup_pictures(((1, None), (1.4, LEFT), (3, None)))), "study")
    assert empty.ask("Where is the cup in the study?").status == "not_seen"


def test_a_thing_that_is_carried_off_is_told_by_where_it_stood(empty, tmp_path):
    pictures = cup_pictures(((2, LEFT),))
    for left in range(LEFT[0], SIZE[0] + 200, 45):
        pictures.append(room().copy())
        pictures[-1].paste(cup(), (left, 60), cup())
    empty.watch(write_video(tmp_path / "a.mp4", pictures))
    answer = empty.ask("Where is my cup?")
    assert (
        "it was being carried. Before that it was" in answer.text and answer.matches[0].subject_box[0] < 100
    )


@pytest.mark.parametrize(
    ("last", "words"), [(room("covered"), "may still be there"), (Image.new("RGB", SIZE), "still there when")]
)
def test_a_thing_that_is_covered_or_in_the_dark_has_not_gone(empty, tmp_path, last, words):
    empty.watch(write_video(tmp_path / "a.mp4", [room(LEFT)] * 10 + [last] * 40))
    assert words in empty.ask("Where is the cup?").text
    assert empty.ask("Has the cup moved?").status == "cannot_tell"


def test_the_same_video_adds_nothing_but_can_still_be_drawn(memory, kitchen, tmp_path):
    before = memory.path.read_bytes()
    assert memory.watch(kitchen[0], "Kitchen").repeated
    again = memory.watch(kitchen[0], "kitchen", draw=tmp_path / "drawn.mp4", alerts=["Is there a cup?"])
    assert again.repeated and len(again.events) == 1 and memory.path.read_bytes() == before
    frames = [np.asarray(frame.open()) for frame in Video(str(tmp_path / "drawn.mp4")).frames()]
    assert len(frames) == 55 and frames[0][:, -500:].min() > 240 and frames[15][:, -500:].min() < 120


def test_watching_goes_on_from_where_it_was_stopped(empty, kitchen):
    def stop(event):
        raise KeyboardInterrupt

    assert empty.watch(kitchen[0], alerts="Is there a cup?", on_event=stop).interrupted
    assert empty.ask("Where is the cup?").in_view
    assert 8 < empty.watch(kitchen[0]).seconds < 10
    assert [empty.ask("How many cups?", at).value for at in (0.5, 1.5, 3, 8, 10)] == [0, 1, 1, 1, 0]
    assert cups(empty, 1.5) == cups(empty, 8)


def test_a_folder_that_has_grown_is_watched_from_its_new_frames(empty, tmp_path):
    (folder := tmp_path / "frames").mkdir()
    for number, state in enumerate((None, LEFT, LEFT)):
        room(state).save(folder / f"{number + 8}.png")
    empty.watch(folder)
    room(RIGHT).save(folder / "11.png")
    assert empty.watch(folder).seconds == 1 and empty.watch(folder).repeated
    assert [empty.ask("Which side is the cup on?", at).value for at in (0, 1.5, None)] == [
        None,
        "left",
        "right",
    ]


def test_a_stream_can_be_asked_about_while_it_is_written_and_leaves_no_password(
    empty, photos, kitchen, monkeypatch
):
    monkeypatch.setattr(watcher, "_HEARTBEAT", 0.2)
    seen, done = threading.Event(), threading.Event()

    def pictures():
        while not done.is_set():
            yield room(LEFT)

    with camera(pictures(), 20, "sesame") as address:
        options = {"alerts": "Is there a cup?", "on_event": lambda event: seen.set()}
        thread = threading.Thread(target=empty.watch, args=(address, "hall"), kwargs=options)
        thread.start()
        try:
            assert seen.wait(120)
            answer = empty.ask("Where is the cup?")
            files = list(empty.path.parent.glob("new.memory*"))
            assert len(files) == 3 and {stat.S_IMODE(file.stat().st_mode) for file in files} == {0o600}
            assert not any(b"sesame" in file.read_bytes() for file in files)
            with pytest.raises(sgg.InputError, match="'Hall' is being watched"):
                sgg.Memory(empty.path, photos).watch(kitchen[0], "Hall")
            assert (
                sgg.Memory(empty.path, photos)
                .watch(write_video(empty.path.with_suffix(".mp4"), [room()]), "den")
                .looks
            )
        finally:
            done.set()
            thread.join()
    assert answer.in_view and answer.last_seen == pytest.approx(time.time(), abs=120)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"alerts": "Where is the cup?"}, "no yes-or-no question"),
        ({"draw": "out.gif"}, "names no video file"),
        ({"place": "a\x1b[2J"}, "printable"),
        ({"fps": 0}, "above 0"),
    ],
)
def test_bad_options_are_refused_before_anything_is_watched(empty, kitchen, options, words):
    with pytest.raises(sgg.InputError, match=words):
        empty.watch(kitchen[0], **options)
    with pytest.raises(sgg.InputError, match="would overwrite"):
        empty.watch(kitchen[0], draw=kitchen[0])
