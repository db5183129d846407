import stat
import time
import traceback
from contextlib import closing
from datetime import UTC, datetime

import numpy as np
import pytest
from PIL import ExifTags, Image

from sgg_keras.errors import InputError
from sgg_keras.pictures import video
from sgg_keras.pictures.filming import filming
from sgg_keras.pictures.footage import BrokenFootageError, Stills
from sgg_keras.pictures.video import Video
from tests.support.videos import LEFT, camera, room, write_video

GREYS = [Image.new("RGB", (64, 48), (level,) * 3) for level in range(0, 250, 5)]


@pytest.mark.parametrize("suffix", [".mp4", ".mkv", ".ts", ".h264"])
def test_frames_count_from_the_first_and_can_be_gone_through_again(tmp_path, suffix):
    footage = Video(str(write_video(tmp_path / f"100% a:b{suffix}", GREYS, rate=25)))
    assert [frame.time for frame in footage.frames()] == pytest.approx(np.arange(50) / 25)
    assert next(footage.frames(1.0)).open().getpixel((0, 0))[0] == pytest.approx(125, abs=3)
    assert not footage.live and footage.started is None


@pytest.mark.parametrize("degrees", [90, 180, 270])
def test_a_phones_video_is_turned_upright(tmp_path, degrees):
    stored = room(LEFT).rotate(-degrees, expand=True)
    frame = next(Video(str(write_video(tmp_path / "a.mp4", [stored], rotation=degrees))).frames())
    assert frame.size() == room().size and frame.open((48, 32)).size == (48, 32)
    assert np.abs(np.asarray(frame.open(), int) - np.asarray(room(LEFT))).mean() < 3


def test_the_time_of_recording_keeps_its_zone_and_an_unset_clock_is_ignored(tmp_path):
    def started(text):
        return Video(str(write_video(tmp_path / "a.mp4", GREYS[:2], creation_time=text))).started

    assert started("2026-03-01T14:30:00Z") == datetime(2026, 3, 1, 14, 30, tzinfo=UTC).timestamp()
    assert started("2000-01-01T00:00:00Z") is None


@pytest.mark.parametrize("suffix", [".mp4", ".mkv"])
def test_a_truncated_video_gives_what_it_has_and_then_says_so(tmp_path, suffix):
    noise = np.random.default_rng(0).integers(0, 255, (50, 48, 64, 3), np.uint8)
    path = write_video(
        tmp_path / f"a{suffix}",
        list(map(Image.fromarray, noise)),
        options={"movflags": "faststart"} if suffix == ".mp4" else {},
    )
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    times = []
    with pytest.raises(BrokenFootageError, match=r"breaks off after \d of its 10 seconds"):
        times.extend(frame.time for frame in Video(str(path)).frames())
    assert 15 < len(times) < 30


def test_what_is_no_video_is_refused(tmp_path, monkeypatch):
    (text := tmp_path / "a.mp4").write_text("no video")
    for source, words in {text: "cannot be opened as a video", tmp_path / "b.mp4": "does not exist"}.items():
        with pytest.raises(InputError, match=words):
            Video(str(source))
    monkeypatch.setattr(video, "MAX_FRAME_PIXELS", 3000)
    with pytest.raises(InputError, match="has 64×48 pixels"):
        next(Video(str(write_video(text, GREYS[:2]))).frames())


def test_a_slow_reader_of_a_stream_gets_the_newest_frames():
    with camera(GREYS, 50, "sesame") as address, closing(Video(address)) as footage:
        levels = []
        for frame in footage.frames():
            levels.append(frame.open().getpixel((0, 0))[0])
            time.sleep(0.2)
    assert footage.live and levels == sorted(levels) and len(levels) < 30 and levels[-1] > 240


def test_no_error_holds_a_password():
    with camera(GREYS, 50, "other") as address:
        wrong = address.replace("other", "sesame")
        for source in (
            wrong,
            f"{wrong}?key=sesame",
            wrong.replace("http", "htp"),
            wrong.removeprefix("http://"),
        ):
            with pytest.raises(InputError) as caught:
                Video(source)
            assert "sesame" not in "".join(traceback.format_exception(caught.value, limit=0))


def test_stills_go_by_their_exif_times_or_else_by_the_numbers_in_their_names(tmp_path):
    for name, clock in (("f10.jpg", "14:30:00"), ("f9.jpg", "14:31:00")):
        exif = Image.Exif()
        tags = {
            ExifTags.Base.DateTimeOriginal: f"2026:03:01 {clock}",
            ExifTags.Base.OffsetTimeOriginal: "+01:00",
        }
        exif.get_ifd(ExifTags.IFD.Exif).update(tags)
        GREYS[0].save(tmp_path / name, exif=exif)

    def read():
        stills = Stills("frames", list(map(str, tmp_path.iterdir())))
        return stills.started, [(frame.source.name, frame.time) for frame in stills.frames()]

    assert read() == (datetime(2026, 3, 1, 13, 30, tzinfo=UTC).timestamp(), [("f10.jpg", 0), ("f9.jpg", 60)])
    GREYS[0].save(tmp_path / "f1.png")
    (tmp_path / "f5.png").write_text("no picture")
    assert read() == (None, [("f1.png", 0), ("f9.jpg", 1), ("f10.jpg", 2)])


def test_a_film_keeps_its_times_and_is_private(tmp_path):
    with filming(path := tmp_path / "a.mp4", 25) as add:
        for picture, moment in zip(GREYS, (0, 0.04, 1.5), strict=False):
            add(picture, moment)
    assert [frame.time for frame in Video(str(path)).frames()] == pytest.approx([0, 0.04, 1.5])
    assert stat.S_IMODE(path.stat().st_mode) == 0o600
