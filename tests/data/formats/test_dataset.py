from pathlib import Path

import pytest

from sgg_keras.data.formats import read_dataset
from sgg_keras.data.formats.dataset import files_by_split
from sgg_keras.errors import InputError
from tests.support.datasets import LINES, write_lines


def lines(numbers, **changes):
    return [LINES[0] | {"image": f"{number}.jpg"} | changes for number in numbers]


def images(path, seed=0):
    return {name: {g.image for g in part} for name, part in read_dataset(path).for_training(seed).items()}


def test_one_file_is_cut_by_its_seed_whatever_its_name_order_or_place(tmp_path):
    first = write_lines(tmp_path / "boxes-train.jsonl", lines(range(50)))
    second = write_lines(tmp_path / "moved/other.jsonl", lines(reversed(range(50))))
    assert read_dataset(first).split_names == ("all",)
    assert [len(part) for part in images(first).values()] == [40, 5, 5]
    assert images(first) == images(second) != images(first, seed=1)


def test_an_image_listed_twice_stays_in_one_part(tmp_path):
    parts = images(write_lines(tmp_path / "data.jsonl", lines([*range(20), *range(20)])))
    assert sum(map(len, parts.values())) == 20


def test_validation_is_cut_from_train_and_test_images_leave_it(tmp_path, notes):
    write_lines(tmp_path / "train.jsonl", lines(range(22)))
    write_lines(tmp_path / "test.jsonl", lines(range(20, 25)))
    parts = images(tmp_path)
    assert parts["test"] == {f"{number}.jpg" for number in range(20, 25)}
    assert (len(parts["train"]), len(parts["validation"]), len(set.union(*parts.values()))) == (18, 2, 25)
    assert "left 2 images out of train" in notes.text


def test_published_splits_are_kept(tmp_path):
    for number, name in enumerate(("train", "val", "test")):
        write_lines(tmp_path / f"{name}.jsonl", lines([number]))
    assert images(tmp_path) == {"train": {"0.jpg"}, "validation": {"1.jpg"}, "test": {"2.jpg"}}
    assert read_dataset(tmp_path).for_testing()[0].image == "2.jpg"


def test_held_out_parts_get_images_that_can_be_scored(tmp_path):
    parts = images(
        write_lines(tmp_path / "data.jsonl", lines(range(3)) + lines(range(3, 60), relations=None))
    )
    assert parts["validation"] | parts["test"] < {"0.jpg", "1.jpg", "2.jpg"}


def test_too_few_images(tmp_path):
    with pytest.raises(InputError, match="2 usable training images, too few"):
        images(write_lines(tmp_path / "data.jsonl"))


def test_an_empty_file_is_refused(tmp_path):
    write_lines(tmp_path / "train.jsonl", [])
    with pytest.raises(InputError, match="'train' is empty"):
        images(tmp_path)


def test_splits_are_read_lazily_and_once(tmp_path):
    write_lines(tmp_path / "train.jsonl")
    (tmp_path / "test.jsonl").write_text("broken")
    dataset = read_dataset(tmp_path)
    assert dataset.split("train") is dataset.split("train")
    with pytest.raises(InputError, match="Did you mean 'test'"):
        dataset.split("tset")


def test_one_image_of_another_size_is_kept_and_many_are_refused(tmp_path):
    small = {"width": 40, "height": 20}
    assert (
        len(
            read_dataset(write_lines(tmp_path / "a.jsonl", lines(range(40)) + lines([40], **small))).split(
                "all"
            )
        )
        == 41
    )
    with pytest.raises(InputError, match=r"b.jsonl: boxes do not fit 100% .* another size"):
        read_dataset(write_lines(tmp_path / "b.jsonl", lines(range(40), **small))).split("all")


def scenes(numbers, name="{}.jpg", **changes):
    """Lines that differ in their boxes."""
    table = {"label": "table", "box": [0, 50, 190, 90]}
    return [
        LINES[0]
        | {"image": name and name.format(n), "objects": [{"label": "cup", "box": [n, 20, n + 40, 60]}, table]}
        | changes
        for n in numbers
    ]


def corners(path):
    return {name: {g.boxes[0, 0] for g in part} for name, part in read_dataset(path).for_training().items()}


def test_a_picture_copied_to_test_leaves_training_whatever_its_boxes(tmp_path, notes):
    for split, numbers in (("train", range(20)), ("test", range(20, 24))):
        write_lines(tmp_path / f"{split}.jsonl", scenes(numbers, split + "/{}.jpg"))
        (tmp_path / split).mkdir()
        for number in numbers:
            (tmp_path / split / f"{number}.jpg").write_text(f"picture {number % 22}")
    parts = corners(tmp_path)
    assert parts["train"] | parts["validation"] == set(range(2, 20))
    assert "left 2 images out of train that a held-out split has too, such as train/0.jpg" in notes.text


@pytest.mark.parametrize("names", [(None, None, None), ("{}.jpg", "copy of {}.jpg", "b/{}.png")])
def test_repeated_lines_are_in_one_part(tmp_path, notes, names):
    parts = corners(write_lines(tmp_path / "a.jsonl", [line for n in names for line in scenes(range(30), n)]))
    assert [len(part) for part in parts.values()] == [24, 3, 3]
    assert "left 12 images out of train" in notes.text


def test_a_fixed_layout_or_a_placeholder_picture_makes_no_copies(tmp_path, notes):
    on_a_grid = [scenes([number % 8], f"{number}.jpg")[0] for number in range(40)]
    for name, content, picture in (("grid", on_a_grid, "{}"), ("blank", scenes(range(40)), "blank")):
        path = write_lines(tmp_path / name / "data.jsonl", content)
        for number in range(40):
            (path.parent / f"{number}.jpg").write_text(picture.format(number))
        assert [len(part) for part in images(path).values()] == [32, 4, 4]
    assert not notes.text


def test_usual_file_names_are_splits_and_other_files_are_named(tmp_path, notes):
    for number, name in enumerate(("Train.jsonl", "dev.ndjson", "Test.JSONL", "more.jsonl", "._test.jsonl")):
        write_lines(tmp_path / name, scenes([number]))
    assert corners(tmp_path) == {"train": {0}, "validation": {1}, "test": {2}}
    assert "did not read more.jsonl." in notes.text


def test_other_formats_files_are_split_by_the_same_spellings():
    files = [Path("dev/training.json"), Path("dev/dev.json"), Path("dev/test-dev2017.json")]
    assert files_by_split(files) == dict(zip(("train", "validation", "test"), files, strict=True))
    assert list(files_by_split([Path("dev/annotations.json")])) == ["all"]


def test_a_split_key_is_read_unless_it_is_unclear(tmp_path):
    marked = [scenes([n], split=name)[0] for n, name in enumerate(("train", "Valid", "dev", "TEST"))]
    assert corners(write_lines(tmp_path / "a.jsonl", marked)) == {
        "train": {0},
        "validation": {1, 2},
        "test": {3},
    }
    assert corners(write_lines(tmp_path / "folder/train.jsonl", marked).parent) == corners(
        tmp_path / "a.jsonl"
    )
    for odd, message in (({"split": "restval"}, "'restval' is no known"), ({}, "only some lines")):
        with pytest.raises(InputError, match=message):
            read_dataset(write_lines(tmp_path / "b.jsonl", marked + scenes([9], **odd)))
