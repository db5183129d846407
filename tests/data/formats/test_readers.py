import json
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

from sgg_keras.data.formats import read_dataset, read_graphs, with_sizes, write_graphs
from sgg_keras.errors import InputError
from tests.support import datasets
from tests.support.datasets import (
    write_coco,
    write_json,
    write_open_images_csv,
    write_open_images_json,
    write_vg150,
    write_vrd,
)

EXPECTED = [
    [("café cup", [10, 20, 50, 60], "on", "table", [0, 50, 190, 90])],
    [
        ("café cup", [40, 60, 60, 80], "under", "table", [20, 10, 100, 50]),
        ("table", [20, 10, 100, 50], "on", "café cup", [40, 60, 60, 80]),
    ],
]


def content(graphs):
    return [
        [
            (g.labels[s], g.boxes[s].round(6).tolist(), predicate, g.labels[o], g.boxes[o].round(6).tolist())
            for s, predicate, o in g.rows()
        ]
        for g in graphs
    ]


def train(path):
    return read_dataset(path).training_split()


def add_pictures(folder, names=("a.jpg", "b.jpg")):
    folder.mkdir(parents=True, exist_ok=True)
    for name in names:
        Image.new("RGB", (200, 100)).save(folder / name)


def edit(file, old, new):
    text = file.read_text("utf-8")
    assert old in text
    file.write_text(text.replace(old, new, 1), "utf-8")


@pytest.mark.parametrize("write", datasets.WRITERS)
def test_every_format_gives_the_same_graphs_from_folder_or_file(write, tmp_path):
    file = write(tmp_path)
    add_pictures(tmp_path / "train")
    for path in (tmp_path, file):
        dataset = read_dataset(path)
        assert content(dataset.training_split()) == EXPECTED
        assert [len(graph.labels) for graph in dataset.training_split()] == [2, 2]
        assert (dataset.labels, dataset.predicates) == (("café cup", "table"), ("on", "under"))


@pytest.mark.parametrize("write", datasets.WRITERS)
def test_converting_and_reading_back_loses_nothing(write, tmp_path):
    write(tmp_path / "data")
    graphs = train(tmp_path / "data")
    write_graphs(tmp_path / "out.jsonl", graphs)
    assert [g.to_dict() for g in read_graphs(tmp_path / "out.jsonl")] == [g.to_dict() for g in graphs]


@pytest.mark.parametrize("write", [*datasets.JSON_WRITERS, write_open_images_csv])
def test_files_as_people_save_them_read_as_the_clean_one(write, tmp_path):
    write(tmp_path)
    clean = [graph.to_dict() for graph in train(tmp_path)]
    for file in filter(lambda path: path.is_file(), tmp_path.rglob("*")):
        text = file.read_text("utf-8").replace("café cup", " cafe\u0301\u00a0 cup ")
        file.write_bytes(f"\n{text}\n".replace("\n", "\r\n\r\n").encode("utf-8-sig"))
    assert [graph.to_dict() for graph in train(tmp_path)] == clean


@pytest.mark.parametrize(
    "resave",
    [
        lambda text: text.replace(",", ";").replace(".", ","),
        lambda text: text.replace(",", "\t"),
        lambda text: text.replace(",", ", "),
        lambda text: "sep=,\nRelations, 2019\n,,,\n" + text,
        lambda text: text.replace("RelationshipLabel", "RelationLabel"),
        lambda text: "\n".join(
            ",".join(f'"{c}"' for c in reversed(row.split(","))) for row in text.splitlines()
        ),
        lambda text: "\n".join(f"{n or ''},{row}," for n, row in enumerate(text.splitlines())),
    ],
)
def test_a_csv_that_went_through_a_spreadsheet(resave, tmp_path):
    file = write_open_images_csv(tmp_path)
    clean = content(train(tmp_path))
    file.write_text(resave(file.read_text()))
    assert content(train(tmp_path)) == clean


@pytest.mark.parametrize(
    ("write", "old", "new", "message"),
    [
        (write_vrd, '"category": 1', '"category": -1', r"image a.jpg: object.category: -1 is not among"),
        (write_vrd, "[20, 60, 10, 50]", "[20, NaN, 10, 50]", r"a.jpg: .*subject.bbox\[1\].*NaN"),
        (write_vrd, "[20, 60, 10, 50]", "[60, 20, 10, 50]", "image a.jpg.*inverted"),
        (write_vrd, "}}]}", "", "not valid JSON at column"),
        (write_open_images_json, "[[0, 1, 0]]", "[[0, 2, 0]]", r"record 0 \(a\): relations\[0\].object: 2"),
        (write_open_images_json, '"det_labels": [0, 1]', '"det_labels": [0]', "2 boxes in `bbox` but 1"),
        (write_open_images_csv, "0.05", "nan", "line 2: XMin1 is 'nan'"),
        (write_open_images_csv, "0.05", "10", "line 2: XMin1 is '10', but must be a number from 0 to 1"),
        (write_open_images_csv, "0.05", "0.9", "line 2: the box is inverted: XMin1"),
        (write_open_images_csv, ",0.9,on", "", "line 2: 10 cells.*truncated"),
        (write_open_images_csv, "\na,", "\n1.23E+15,", "line 2: ImageID.*spreadsheet"),
        (write_open_images_csv, "YMax2", "Other", "needs one column each of YMax2"),
        (write_coco, '"subject_id": 90', '"subject_id": 40', r"rel_annotations\[0\].subject_id: 40"),
        (write_coco, '"category_id": 7', '"category_id": 1', r"annotations\[1\].category_id: 1"),
        (write_coco, '"id": 89', '"id": 90', "the id 90 is used twice"),
        (write_coco, "[10, 20, 40, 40]", "[10, 20, -4, 40]", r"annotations\[0\].bbox\[2\]"),
        (
            write_coco,
            "rel_annotations",
            "relationships",
            "under `rel_annotations`, but found `relationships`",
        ),
    ],
)
def test_faults_are_refused_with_file_place_and_field(write, old, new, message, tmp_path):
    file = write(tmp_path)
    edit(file, old, new)
    with pytest.raises(InputError, match=f"{file.name}.*{message}"):
        train(tmp_path)


def test_an_unknown_format_is_refused_naming_what_was_looked_for(tmp_path):
    write_json(tmp_path / "scene_graphs.json", {"1": {"objects": {}}})
    with pytest.raises(InputError, match=r"(?s)train.jsonl.*annotations_train.json.*h5.*ImageID.*COCO"):
        read_dataset(tmp_path)


def test_a_named_json_file_that_is_broken_is_refused_as_such(tmp_path):
    (tmp_path / "export.json").write_text("// exported today\n[]")
    with pytest.raises(InputError, match="not valid JSON at line 1"):
        read_dataset(tmp_path / "export.json")


def test_vrd_finds_its_pictures_and_the_one_that_is_a_gif(tmp_path):
    write_vrd(tmp_path / "json_dataset")
    add_pictures(tmp_path / "sg_dataset/sg_train_images", ("a.jpg", "b.gif"))
    sized = with_sizes(train(tmp_path))
    assert [(g.image, g.width, g.height) for g in sized] == [("a.jpg", 200, 100), ("b.gif", 200, 100)]


def test_sizes_are_those_of_the_upright_picture(tmp_path):
    write_vrd(tmp_path)
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.new("RGB", (100, 200)).save(tmp_path / "a.jpg", exif=exif)
    assert with_sizes(train(tmp_path))[0].width == 200


def test_without_size_or_readable_picture_the_boxes_extent_stands_in(tmp_path, notes):
    write_vrd(tmp_path)
    (tmp_path / "a.jpg").write_text("damaged")
    graphs = train(tmp_path)
    assert [(g.width, g.height) for g in with_sizes(graphs)] == [(191, 91), (101, 81)]
    assert graphs[0].width is None
    assert "a.jpg is not a picture" in notes.text
    assert "2 of 2 images" in notes.text


def test_open_images_boxes_come_right_once_the_pictures_arrive(tmp_path, notes):
    write_open_images_csv(tmp_path)
    write_graphs(tmp_path / "out.jsonl", train(tmp_path))
    assert "2 of 2 pictures are not there" in notes.text
    add_pictures(tmp_path)
    assert content(with_sizes(read_graphs(tmp_path / "out.jsonl"))) == EXPECTED


def test_coco_from_a_labelling_tool_has_unlabelled_relations(tmp_path):
    content = json.loads(write_coco(tmp_path / "source").read_text("utf-8"))
    del content["rel_annotations"], content["rel_categories"]
    write_json(tmp_path / "export/annotations/instances_default.json", content)
    add_pictures(tmp_path / "export/images/default")
    first, _ = read_dataset(tmp_path / "export").split("all")
    assert not first.labelled
    assert first.data["id"].tolist() == [90, 89]
    assert first.image_path.is_file()


def test_coco_id_zero_is_background_only_if_so_named(tmp_path):
    edit(write_coco(tmp_path), '"name": "on"', '"name": "__background__"')
    write_coco(tmp_path, "valid")
    dataset = read_dataset(tmp_path)
    assert dataset.split_names == ("train", "validation")
    assert [graph.predicates for graph in dataset.split("train")] == [(), ("under",)]
    assert "__background__" not in dataset.predicates


def edit_coco(file, change):
    content = json.loads(file.read_text("utf-8"))
    change(content)
    return write_json(file, content)


def test_coco_under_the_name_that_vrd_uses(tmp_path):
    file = write_coco(tmp_path).rename(tmp_path / "annotations_train.json")
    assert content(train(tmp_path)) == content(train(file)) == EXPECTED


@pytest.mark.parametrize("empty", [{"bbox": []}, {"bbox": [0] * 4}, {"bbox": None, "category_id": None}])
def test_coco_placeholders_are_left_out(empty, tmp_path, notes):
    placeholder = {"id": 1, "image_id": 90, "category_id": 0} | empty
    graphs = train(edit_coco(write_coco(tmp_path), lambda coco: coco["annotations"].insert(0, placeholder)))
    assert (content(graphs), len(graphs[0].labels)) == (EXPECTED, 2)
    assert "left out 1 empty annotations" in notes.text


@pytest.mark.parametrize(
    ("rotation", "box"),
    [(0, [60, 40, 100, 60]), (270, [70, 30, 90, 70]), (30, [57.68, 31.34, 102.32, 68.66])],
)
def test_cvat_turns_a_box_about_its_centre(rotation, box, tmp_path):
    change = {"bbox": [60, 40, 40, 20], "attributes": {"occluded": False, "rotation": rotation}}
    file = edit_coco(write_coco(tmp_path), lambda coco: coco["annotations"][0].update(change))
    assert train(file)[0].boxes[0].round(2).tolist() == box


def test_coco_predicates_as_plain_names_count_from_zero(tmp_path):
    names = {"rel_categories": ["on", "near", "in", "under"]}
    assert content(train(edit_coco(write_coco(tmp_path), lambda coco: coco.update(names)))) == EXPECTED


@pytest.mark.parametrize("write", datasets.WRITERS)
def test_the_twins_that_macos_adds_are_ignored(write, tmp_path, notes):
    write(tmp_path)
    clean = content(train(tmp_path))
    for file in [path for path in tmp_path.rglob("*") if path.is_file()]:
        file.with_name(f"._{file.name}").write_bytes(b"\x00\x05\x16\x07\xff\xfe")
    assert content(train(tmp_path)) == clean
    assert "._" not in notes.text


@pytest.mark.parametrize("write", datasets.WRITERS)
def test_a_data_file_that_is_passed_over_is_named(write, tmp_path, notes):
    write(tmp_path)
    read_dataset(tmp_path)
    assert "WARNING" not in notes.text
    write_json(tmp_path / "holdout.json", [])
    read_dataset(tmp_path)
    assert "holdout.json" in notes.text


@pytest.mark.parametrize("write", [write_vrd, write_open_images_json, write_open_images_csv, write_coco])
def test_the_usual_spellings_of_splits(write, tmp_path):
    file = write(tmp_path)
    for word in ("dev", "Test"):
        copy = tmp_path / file.relative_to(tmp_path).as_posix().replace("train", word)
        copy.parent.mkdir(exist_ok=True)
        copy.write_bytes(file.read_bytes())
    assert read_dataset(tmp_path).split_names == ("train", "validation", "test")


def test_vg150_skips_corrupt_ids_and_finds_pictures_in_both_archives(tmp_path):
    write_vg150(tmp_path)
    add_pictures(tmp_path / "VG_100K", ["1591.jpg"])
    add_pictures(tmp_path / "VG_100K_2", ["1594.jpg"])
    paths = [graph.image_path.relative_to(tmp_path).as_posix() for graph in train(tmp_path)]
    assert paths == ["VG_100K/1591.jpg", "VG_100K_2/1594.jpg"]


def test_vg150_boxes_are_truncated_then_scaled_by_the_long_side_and_clipped(tmp_path):
    write_vg150(tmp_path, boxes_1024=[[10, 10, 5, 7], [512, 256, 1024, 512], *[[9, 9, 4, 4]] * 3])
    write_json(tmp_path / "image_data.json", [{"image_id": n, "width": 512, "height": 200} for n in range(3)])
    assert train(tmp_path)[0].boxes.tolist() == [[3.5, 3, 6, 6.5], [0, 0, 511, 199]]


def write_long_vg150(folder, count, related):
    """One box an image. The first three images have no relation, and the last two that have are test."""
    rows = np.arange(count)
    relations = np.where((rows < 3) | (rows >= related), -1, rows)
    write_vg150(
        folder,
        split=np.where(rows < related - 2, 0, 2),
        **dict.fromkeys(("img_to_first_box", "img_to_last_box"), rows),
        **dict.fromkeys(("img_to_first_rel", "img_to_last_rel"), relations),
        **{"labels": rows * 0 + 1, "predicates": rows * 0 + 1, "relationships": np.c_[rows, rows]},
        boxes_1024=np.full((count, 4), 8),
    )
    (folder / "image_data.json").unlink()
    dataset = read_dataset(folder)
    return {name: (dataset.split(name)[0].image, len(dataset.split(name))) for name in dataset.split_names}


def test_vg150_takes_its_validation_images_after_filtering(tmp_path):
    assert write_long_vg150(tmp_path, 108_073, 10_010) == {
        "validation": ("row-3", 5000),
        "train": ("row-5003", 5005),
        "test": ("row-10008", 2),
    }


def test_a_home_made_vg150_does_not_lose_5000_images_to_validation(tmp_path):
    assert write_long_vg150(tmp_path, 5010, 5010) == {"train": ("row-3", 5005), "test": ("row-5008", 2)}


@pytest.mark.parametrize("key", ["split", "split_rel"])
def test_vg150_flag_one_is_validation(key, tmp_path):
    dataset = read_dataset(write_vg150(tmp_path, **{key: [0, -1, 1]}))
    assert [dataset.split(name)[0].image for name in ("train", "validation")] == ["1591.jpg", "1594.jpg"]


def test_vg150_names_images_that_are_in_no_split(tmp_path, notes):
    assert len(train(write_vg150(tmp_path, split=[0, 0, 3]))) == 1
    assert "left out 1 images whose split" in notes.text


def test_vg150_float_boxes_keep_their_fractions(tmp_path):
    floats = {"boxes_1024": np.tile(np.float32([10.5, 20, 5, 7]), (5, 1)), "split": np.zeros(3)}
    assert train(write_vg150(tmp_path, **floats))[0].boxes[0].tolist() == [8, 16.5, 13, 23.5]


def test_vg150_pairs_pictures_by_file_name_and_needs_only_one_direction_of_names(tmp_path):
    write_vg150(tmp_path)
    listing = [{"image_id": n, "file_name": f"{n + 1}.jpg", "width": 1024, "height": 512} for n in range(3)]
    write_json(tmp_path / "image_data.json", listing)
    names = {"label_to_idx": {"table": 2, "café cup": 1}, "predicate_to_idx": {"on": 1, "under": 2}}
    write_json(tmp_path / "VG-SGG-dicts-with-attri.json", names)
    add_pictures(tmp_path / "images", ["1.jpg", "2.jpg", "3.jpg"])
    assert [graph.image_path for graph in train(tmp_path)] == [tmp_path / f"images/{n}.jpg" for n in (1, 3)]
    assert content(train(tmp_path)) == EXPECTED


@pytest.mark.parametrize("place", ["", "stanford_spilt"])
def test_vg150_in_the_squat_authors_folders(place, tmp_path):
    file = write_vg150(tmp_path)
    add_pictures(tmp_path / "stanford_spilt/VG_100k_images", ["1591.jpg", "1594.jpg"])
    file.rename(tmp_path / place / file.name)
    assert [graph.image_path.is_file() for graph in train(tmp_path)] == [True, True]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"relationships": [[0, 1], [4, 1], [3, 4]]}, r"`relationships` row 1 is \[4, 1\]"),
        ({"predicates": [[1], [0], [1]]}, "`predicates` row 1 is 0"),
        ({"img_to_last_box": [1, 2, 5]}, "`img_to_last_box` row 2"),
        ({"boxes_1024": [[1, 2, 3, 4]]}, "`boxes_1024` should be 5×4"),
        ({"boxes_1024": [[700, 200, 1500, 480]] * 5}, "reaches 1500.*not centre and size"),
        ({"boxes_1024": [[10, 20, 300, 200]] * 5}, "not centre and size"),
        ({"boxes_1024": [[500, 900, 100, 100]] * 5}, "boxes do not fit"),
        ({"boxes_1024": np.full((5, 4), np.nan)}, "`boxes_1024` should hold finite"),
        ({"labels": np.full(5, 1.5)}, "`labels` should hold whole"),
    ],
)
def test_vg150_faults(changes, message, tmp_path):
    with pytest.raises(InputError, match=message):
        train(write_vg150(tmp_path, **changes))


def test_vg150_with_the_published_dictionaries(tmp_path, public_data):
    write_vg150(tmp_path)
    name = "VG-SGG-dicts-with-attri.json"
    (tmp_path / name).write_bytes((public_data / "vg150" / name).read_bytes())
    dataset = read_dataset(tmp_path)
    assert (len(dataset.labels), len(dataset.predicates)) == (150, 50)
    assert dataset.split("train")[0].triplets() == [("airplane", "above", "animal")]


@pytest.mark.parametrize(
    ("name", "counts"),
    [("vrd", {"train": (4000, 30355), "test": (1000, 7638)}), ("open-images", {"validation": (625, 1418)})],
)
def test_published_counts_survive_conversion(name, counts, public_data, tmp_path, cli):
    assert cli("convert", public_data / name, tmp_path / "out.jsonl").status == 0
    published, converted = read_dataset(public_data / name), read_dataset(tmp_path / "out.jsonl")
    for split, expected in counts.items():
        graphs = converted.split(split if len(counts) > 1 else "all")
        assert (len(graphs), sum(len(graph.predicates) for graph in graphs)) == expected
        for before, after in zip(published.split(split), graphs, strict=True):
            assert after.image == before.image or after.image_path.samefile(before.image_path)
            assert replace(after, image=before.image).to_dict() == before.to_dict()
