import numpy as np
import pytest
from PIL import Image

import sgg_keras as sgg
from tests.support.videos import LEFT, RIGHT, cup, room, write_video

RED = cup(saucer=False)
BLUE = Image.fromarray(np.asarray(RED)[..., [2, 1, 0, 3]])


def portrait(thing, ground):
    picture = Image.new("RGB", (220, 200), ground)
    picture.paste(thing, (110 - thing.width // 2, 40), thing)
    return picture


def test_a_taught_thing_is_told_from_another_of_its_kind_in_what_was_watched_before(photos, tmp_path):
    both = room().copy()
    both.paste(RED, LEFT, RED)
    both.paste(BLUE, RIGHT, BLUE)
    with sgg.Memory(tmp_path / "home.memory", photos) as memory:
        memory.watch(write_video(tmp_path / "a.mp4", [both] * 6))
        taught = memory.teach("my cup", [portrait(BLUE, "white"), portrait(BLUE, "tan")])
        assert len(taught.boxes) == 2 and taught.text.startswith("I have learnt 'my cup' from 2 pictures.")
        answer = memory.ask("Where is my cup?")
        assert answer.text.startswith("Your cup is still") and answer.matches[0].subject_box[0] > 250
        assert memory.ask("Which side is it on?").value == "right"
        assert memory.ask("How many cups are there?").value == 2

        memory.teach("Grandma's red heirloom", portrait(RED, "white"))
        assert memory.ask("Where did I leave grandma's red heirloom?").matches[0].subject_box[0] < 150
        memory.forget("My Cup")
        assert memory.ask("Where is my cup?").text.startswith("I see 2 cups")


def test_a_bad_lesson_teaches_nothing(memory):
    before = memory.path.read_bytes()
    for name, pictures in (
        ("keys", []),
        ("", [room()]),
        ("keys", [room(LEFT), "missing.jpg"]),
        ("keys", [Image.new("RGB", (99, 99))]),
    ):
        with pytest.raises(sgg.InputError):
            memory.teach(name, pictures)
    with pytest.raises(sgg.InputError, match="no thing called 'keys'"):
        memory.forget("keys")
    assert memory.path.read_bytes() == before
