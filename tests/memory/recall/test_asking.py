import time
from datetime import datetime

import pytest

import sgg_keras as sgg
from sgg_keras.language.program import Form
from tests.support.videos import LEFT, RIGHT, write_cup_video


def side(answer):
    return "left" if answer.matches[0].subject_box[0] < 200 else "right"


def test_a_thing_that_is_gone_was_last_seen(memory):
    answer = memory.ask("Where did I leave my mug?")
    assert (
        answer.text.startswith("I last saw the mug in the kitchen, ")
        and "9 seconds into the video" in answer.text
    )
    assert (answer.status, answer.place, answer.in_view, side(answer)) == (
        "answered",
        "kitchen",
        False,
        "right",
    )
    assert "covered" not in answer.text
    assert answer.last_seen == pytest.approx(8.8) == answer.to_dict()["last_seen"]


@pytest.mark.parametrize(
    ("at", "where"), [(2, "left"), (4.5, "left"), ("0:07", "right"), ("4 seconds ago", "right")]
)
def test_a_thing_is_still_there_even_while_it_is_covered_for_a_moment(memory, at, where):
    answer = memory.ask("Where is the cup?", at)
    assert (
        answer.text.startswith("The cup is still in the kitchen") and answer.in_view and side(answer) == where
    )


def test_counts_follow_the_time_whether_it_is_given_or_said(memory):
    assert [memory.ask("How many cups?", at).value for at in (0.5, 2, 4.5, 6.1, 10)] == [0, 1, 1, 1, 0]
    assert memory.ask("How many cups were there at 2 seconds?").value == 1
    assert memory.ask("Where is the cup?", 0.5).status == "not_seen"


def test_it_is_the_thing_last_asked_about_even_in_another_process(memory, photos):
    assert "It had been there since 6 seconds" in memory.ask("When did you last see the saucer?").text
    before = sgg.Memory(memory.path, photos).ask("Where was it before?")
    assert before.text.startswith("Before that, the saucer was") and side(before) == "left"


def test_moves_are_told(memory):
    assert "was taken away 9 seconds into the video" in memory.ask("What has moved?").text
    assert memory.ask("Has my cup been moved?", 8).value is True
    assert memory.ask("What has moved?", 0.5).status == "not_seen"


def test_what_is_gone_is_told_of_in_the_past(memory):
    assert memory.ask("Is there a cup?").status == "not_seen"
    assert memory.ask("Have you seen a cup?").value is True
    side_then = memory.ask("Which side is the cup on?")
    assert side_then.text.startswith("The cup was on the right.") and side_then.in_view is False


@pytest.mark.parametrize(
    "question", ["Where is my radio?", "Have you seen a dog?", "When did you last see a cat?"]
)
def test_what_was_never_there_is_declined(memory, question):
    assert (memory.ask(question).status, memory.ask(question).value) == ("not_seen", None)


@pytest.mark.parametrize("at", [0.2, 2, None])
def test_every_form_gets_a_sentence(memory, at):
    for form in Form:
        for question in (form.value, form.value.replace("coat", "cup").replace("radio", "cup")):
            answer = memory.ask(question, at)
            assert (answer.status == "not_understood") == (form == Form.NOT_UNDERSTOOD)
            assert (
                "only this one picture" not in answer.text and answer.text.rstrip("”?").strip()[0].isupper()
            )


def test_places_share_a_memory(memory, tmp_path):
    video = write_cup_video(tmp_path / "study.mp4", ((2, RIGHT),))
    memory.watch(video, "Ann's <b>den")
    assert memory.ask("Where is the cup?").text.startswith("The cup is still in Ann's <b>den")
    assert memory.ask("Where was the cup before?").place == "kitchen"
    assert memory.ask("Is there a cup?").text == "Yes. In Ann's <b>den, I see a cup."
    assert memory.ask("Is there a cup in the kitchen?").status == "not_seen"
    assert memory.ask("How many cups are in ann's <b>den?").value == 1
    assert memory.ask("How many cups?", 1.5).value == 2
    assert memory.ask("What is in the garage?").text.startswith("I have no camera in the garage")


def test_a_dated_video_is_told_by_the_clock_and_is_not_taken_for_the_present(photos, tmp_path):
    began = datetime(2020, 3, 1, 14, 31, 58)
    video = write_cup_video(
        tmp_path / "a.mp4", ((1, None), (4, LEFT)), creation_time=began.astimezone().isoformat()
    )
    with sgg.Memory(tmp_path / "a.memory", photos) as memory:
        memory.watch(video)
        answer = memory.ask("Where is the cup?")
        assert "I last saw the cup" in answer.text and "on 1 March 2020 at 14:32" in answer.text
        assert answer.last_seen == pytest.approx(began.timestamp() + 3.8) and answer.last_seen < time.time()
        assert memory.ask("How many cups?").text == "I see one cup. That was on 1 March 2020 at 14:32."
        assert [memory.ask("How many cups?", at).value for at in ("14:31:58", "14:32", began, 3)] == [
            0,
            1,
            0,
            1,
        ]
        assert memory.ask("Where is the cup?", "2019-01-01").status == "cannot_tell"
