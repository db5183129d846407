import json

import pytest

from tests.support.videos import COFFEE, LEFT, write_cup_video


@pytest.fixture(autouse=True)
def loaded_once(photos, monkeypatch):
    monkeypatch.setattr("sgg_keras.memory.memory.load", lambda name: photos)


def test_watch_teach_and_ask(cli, tmp_path):
    video, file = write_cup_video(tmp_path / "a.mp4", ((1, None), (3, LEFT))), tmp_path / "new" / "home"
    options = ("--memory", file, "--place", "kitchen", "--start", "2020-03-01T14:32")
    watched = cli("watch", video, *options, "--alert", "Is there a cup?")
    assert watched.out == "Alert on 1 March 2020 at 14:32: Is there a cup? Yes. I see a cup.\n"
    assert "nothing was added" in cli("watch", video, *options).err
    assert cli("ask", file, "Where did I leave my cup?").out.startswith("I last saw the cup in the kitchen, ")
    assert json.loads(cli("ask", file, "How many cups?", "--at", "0.5", "--json").out)["value"] == 0
    assert cli("teach", "my espresso", COFFEE, "--memory", file).out.startswith("I have learnt 'my espresso'")
    assert cli("teach", "my espresso", "--forget", "--memory", file).status == 0


def test_bad_input_exits_with_2(cli, kitchen, tmp_path):
    video, file, _ = kitchen
    for words, arguments in {
        "is no time": ("ask", file, "Where is the cup?", "--at", "teatime"),
        "is not a memory": ("ask", COFFEE, "Where is the cup?", "--at", "3"),
        "does not exist": ("watch", tmp_path / "typo.mp4", "--memory", tmp_path / "a.memory"),
        "no date and time": ("watch", video, "--memory", file, "--start", "noon"),
        "more than 0 days": ("watch", video, "--memory", file, "--keep", "0"),
        "either pictures": ("teach", "keys", "--memory", file),
    }.items():
        outcome = cli(*arguments)
        assert outcome.status == 2 and words in outcome.err
    assert not list(tmp_path.iterdir())
