import pytest

from sgg_keras.data.questions import read_questions
from sgg_keras.errors import InputError

LINE = '{"image": "a.jpg", "question": "what is on the café table", "answers": ["cup", 2]}'


@pytest.fixture
def path(tmp_path):
    (tmp_path / "a.jpg").touch()
    return tmp_path / "questions.jsonl"


@pytest.mark.parametrize("text", [f"{LINE}\n{LINE}", f"\ufeff{LINE}\r\n\r\n\ufeff{LINE}\r\n"])
def test_questions_are_grouped_by_picture(path, text):
    path.write_bytes(text.encode())
    ((scene, questions),) = read_questions(path)
    assert scene.image_path == path.with_name("a.jpg")
    assert questions == [("what is on the café table", ("cup", "2"))] * 2


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "is empty"),
        (LINE.replace("a.jpg", "b.jpg").encode(), r"line 1: there is no picture .*b\.jpg"),
        (LINE.replace("answers", "answer").encode(), "line 1: .*`answers`"),
        (LINE.replace('"cup", 2', "").encode(), "line 1: answers"),
        (f"{LINE}\n{LINE[:30]}".encode(), "line 2: .*truncated"),
        (f"[\n{LINE}\n]".encode(), "line 1: this is a JSON list"),
        (LINE.encode("utf-16"), "UTF-8"),
    ],
)
def test_faults_are_named(path, content, message):
    path.write_bytes(content)
    with pytest.raises(InputError, match=message):
        read_questions(path)
