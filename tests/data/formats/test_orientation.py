import numpy as np
import pytest
from PIL import Image

from sgg_keras.data.formats import read_dataset, read_graphs, with_sizes, write_graphs
from sgg_keras.errors import InputError
from sgg_keras.pictures.opening import open_picture
from tests.support import datasets
from tests.support.datasets import write_json, write_lines, write_photo

# The photos are stored 200×100, and stand 100×200 when turned a quarter clockwise.
STORED, UPRIGHT = (200, 100), (100, 200)
WIDE, TALL, SMALL = [150, 10, 190, 30], [10, 150, 30, 190], [10, 20, 30, 60]
WIDE_TURNED, SMALL_TURNED = [70, 150, 90, 190], [40, 10, 80, 30]


def coco(folder, images):
    entries = [
        {"id": n, "file_name": f"{n}.jpg"} | dict(zip(("width", "height"), size or (), strict=False))
        for n, (size, _) in enumerate(images)
    ]
    boxes = [
        {"image_id": n, "category_id": 1, "bbox": [x1, y1, x2 - x1, y2 - y1]}
        for n, (_, (x1, y1, x2, y2)) in enumerate(images)
    ]
    content = {"images": entries, "annotations": boxes, "categories": [{"id": 1, "name": "cup"}]}
    return write_json(folder / "boxes.json", content)


def own(folder, images):
    lines = [
        {"image": f"{n}.jpg", "objects": [{"label": "cup", "box": box}]}
        | dict(zip(("width", "height"), size or (), strict=False))
        for n, (size, box) in enumerate(images)
    ]
    return write_lines(folder / "boxes.jsonl", lines)


def with_photos(write, folder, images, orientation=6):
    for number in range(len(images)):
        write_photo(folder / f"{number}.jpg", STORED, orientation)
    return write(folder, images)


def first_boxes(path, **options):
    return [(g.width, g.height, g.boxes[0].tolist()) for g in read_dataset(path, **options).training_split()]


@pytest.mark.parametrize("orientation", range(2, 9))
def test_a_turned_box_is_on_the_same_pixels(orientation, tmp_path):
    picture, exif = Image.new("L", STORED), Image.Exif()
    picture.paste(255, SMALL)
    exif[0x0112] = orientation
    picture.save(tmp_path / "0.jpg", "PNG", exif=exif)
    shown = open_picture(tmp_path / "0.jpg")
    file = coco(tmp_path, [(STORED, SMALL)])
    assert first_boxes(file, box_frame="stored") == [(*shown.size, list(shown.getbbox()))]


@pytest.mark.parametrize("write", [coco, own])
@pytest.mark.parametrize(
    ("images", "boxes"),
    [
        ([(STORED, WIDE)], [WIDE_TURNED]),
        ([(None, WIDE)], [WIDE_TURNED]),
        ([(UPRIGHT, WIDE)], [WIDE_TURNED]),
        ([(STORED, TALL)], [TALL]),
        ([(UPRIGHT, SMALL)], [SMALL]),
        ([(UPRIGHT, [10, 20, 105, 60])], [[10, 20, 105, 60]]),
        ([(STORED, WIDE), (STORED, SMALL)], [WIDE_TURNED, SMALL_TURNED]),
        ([(None, WIDE), (None, SMALL)], [WIDE_TURNED, SMALL_TURNED]),
        ([(STORED, TALL), (STORED, SMALL)], [TALL, SMALL]),
        ([(STORED, WIDE), (UPRIGHT, SMALL)], [WIDE_TURNED, SMALL]),
    ],
)
def test_the_frame_that_alone_fits_is_used(write, images, boxes, tmp_path):
    assert first_boxes(with_photos(write, tmp_path, images)) == [(*UPRIGHT, box) for box in boxes]


@pytest.mark.parametrize(
    ("write", "images", "orientation"),
    [
        (coco, [(STORED, SMALL)], 6),
        (coco, [(None, SMALL)], 8),
        (coco, [(STORED, WIDE)], 3),
        (coco, [(STORED, WIDE), (STORED, TALL), (STORED, SMALL)], 6),
        (coco, [(STORED, WIDE), *[(STORED, SMALL)] * 30], 6),
        (own, [(STORED, SMALL)], 6),
    ],
)
def test_where_both_fit_it_is_refused(write, images, orientation, tmp_path):
    with pytest.raises(InputError, match=r"\.jpg.*EXIF.*--box-frame"):
        first_boxes(with_photos(write, tmp_path, images, orientation))


@pytest.mark.parametrize(("frame", "box"), [("stored", SMALL_TURNED), ("upright", SMALL)])
def test_convert_is_told_once(frame, box, tmp_path, cli):
    file = with_photos(coco, tmp_path, [(STORED, SMALL)])
    assert cli("convert", file, tmp_path / "new.jsonl", "--box-frame", frame).status == 0
    assert first_boxes(tmp_path / "new.jsonl") == [(*UPRIGHT, box)]
    assert cli("inspect", file, "--box-frame", frame).status == 0
    assert cli("inspect", file, "--box-frame", "sideways").status == 2


def test_a_scene_graph_file_is_upright_by_definition(tmp_path, notes):
    assert first_boxes(with_photos(own, tmp_path, [(STORED, SMALL)], 3)) == [(*STORED, SMALL)]
    assert first_boxes(with_photos(own, tmp_path, [(None, SMALL)])) == [(*UPRIGHT, SMALL)]
    assert not notes.text


def test_pictures_that_were_turned_for_good_after_labelling(tmp_path):
    file = with_photos(coco, tmp_path, [(UPRIGHT, SMALL)] * 3, orientation=1)
    with pytest.raises(InputError, match="swapped, and no EXIF tag"):
        first_boxes(file)
    assert first_boxes(file, box_frame="upright") == [(*STORED, SMALL)] * 3
    assert first_boxes(coco(tmp_path, [(UPRIGHT, WIDE)])) == [(*STORED, WIDE)]


def test_a_reduced_copy_of_the_photo(tmp_path):
    write_photo(tmp_path / "0.jpg", (50, 25), 6)
    assert first_boxes(coco(tmp_path, [(STORED, WIDE)])) == [(*UPRIGHT, WIDE_TURNED)]


@pytest.mark.parametrize(
    "write",
    [
        datasets.write_vrd,
        datasets.write_reltr,
        datasets.write_label_studio,
        datasets.write_open_images_json,
        datasets.write_open_images_csv,
    ],
)
def test_every_format_turns_boxes_for_the_stored_pixels(write, tmp_path):
    write_photo(write(tmp_path).with_name("a.jpg"), STORED, 6)
    assert first_boxes(tmp_path)[0] == (*UPRIGHT, pytest.approx([40, 10, 80, 50]))


@pytest.mark.parametrize("write", [datasets.write_open_images_json, datasets.write_open_images_csv])
def test_open_images_boxes_always_turn_with_their_photo(write, tmp_path):
    write_photo(write(tmp_path).with_name("a.jpg"), STORED, 3)
    assert first_boxes(tmp_path)[0] == (*STORED, pytest.approx([150, 40, 190, 80]))


def test_open_images_boxes_turn_when_the_photo_arrives_after_converting(tmp_path):
    write_graphs(
        tmp_path / "out.jsonl", read_dataset(datasets.write_open_images_csv(tmp_path)).training_split()
    )
    write_photo(tmp_path / "a.jpg", STORED, 6)
    assert np.allclose(with_sizes(read_graphs(tmp_path / "out.jsonl"))[0].boxes[0], [40, 10, 80, 50])


def test_vg150_does_not_clip_upright_boxes_to_the_stored_size(tmp_path):
    datasets.write_vg150(tmp_path, boxes_1024=[[100, 900, 40, 40], *[[9, 9, 4, 4]] * 4])
    write_photo(tmp_path / "images/1591.jpg", STORED, 6)
    assert first_boxes(tmp_path)[0] == (512, 1024, [80, 880, 120, 920])
