"""Two images in each published format, and a short way to write graphs."""

import json
import shutil

import h5py
import numpy as np
from PIL import Image

from sgg_keras.graphs.scene_graph import SceneGraph

LINES = [
    {
        "image": "a.jpg",
        "width": 200,
        "height": 100,
        "objects": [
            {"label": "café cup", "box": [10, 20, 50, 60]},
            {"label": "table", "box": [0, 50, 190, 90]},
        ],
        "relations": [{"subject": 0, "predicate": "on", "object": 1}],
    },
    {
        "image": "b.jpg",
        "width": 200,
        "height": 100,
        "objects": [
            {"label": "table", "box": [20, 10, 100, 50]},
            {"label": "café cup", "box": [40, 60, 60, 80]},
        ],
        "relations": [
            {"subject": 1, "predicate": "under", "object": 0},
            {"subject": 0, "predicate": "on", "object": 1},
        ],
    },
]
LABELS, PREDICATES = ["café cup", "table"], ["on", "under"]
CSV_HEADER = "ImageID,LabelName1,LabelName2,XMin1,XMax1,YMin1,YMax1,XMin2,XMax2,YMin2,YMax2,RelationshipLabel"


def graph(objects, relations=(), **fields):
    """From (label, box[, score]) and (subject, predicate, object[, score]) tuples."""
    located = all(entry[1] is not None for entry in objects)
    return SceneGraph(
        labels=tuple(entry[0] for entry in objects),
        boxes=np.array([entry[1] for entry in objects], float).reshape(-1, 4) if located else None,
        object_scores=np.array([(*entry, 1.0)[2] for entry in objects]),
        pairs=np.array([(row[0], row[2]) for row in relations], np.int64).reshape(-1, 2),
        predicates=tuple(row[1] for row in relations),
        relation_scores=np.array([(*row, 1.0)[3] for row in relations]),
        **fields,
    )


def write_json(path, value):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(value, ensure_ascii=False), "utf-8")
    return path


def write_lines(path, lines=LINES):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(json.dumps(line, ensure_ascii=False) + "\n" for line in lines), "utf-8")
    return path


def _ends(line):
    return [
        (line["objects"][r["subject"]], r["predicate"], line["objects"][r["object"]])
        for r in line["relations"]
    ]


def write_json_lines(folder):
    return write_lines(folder / "train.jsonl")


def write_vrd(folder):
    def end(entry):
        x1, y1, x2, y2 = entry["box"]
        return {"category": LABELS.index(entry["label"]), "bbox": [y1, y2, x1, x2]}

    write_json(folder / "objects.json", LABELS)
    write_json(folder / "predicates.json", PREDICATES)
    annotations = {
        line["image"]: [
            {"predicate": PREDICATES.index(p), "subject": end(s), "object": end(o)} for s, p, o in _ends(line)
        ]
        for line in LINES
    }
    return write_json(folder / "annotations_train.json", annotations)


def write_open_images_json(folder):
    write_json(folder / "annotations/categories_dict.json", {"obj": LABELS, "rel": PREDICATES})
    records = [
        {
            "img_fn": line["image"].removesuffix(".jpg"),
            "img_size": [line["width"], line["height"]],
            "bbox": [entry["box"] for entry in line["objects"]],
            "det_labels": [LABELS.index(entry["label"]) for entry in line["objects"]],
            "rel": [[r["subject"], r["object"], PREDICATES.index(r["predicate"])] for r in line["relations"]],
        }
        for line in LINES
    ]
    return write_json(folder / "annotations/vrd-train-anno.json", records)


def write_open_images_csv(folder):
    def box(entry):
        x1, y1, x2, y2 = entry["box"]
        return f"{x1 / 200},{x2 / 200},{y1 / 100},{y2 / 100}"

    ids = {name: f"/m/0{index}" for index, name in enumerate(LABELS)}
    rows = [
        f"{line['image'][0]},{ids[s['label']]},{ids[o['label']]},{box(s)},{box(o)},{p}"
        for line in LINES
        for s, p, o in _ends(line)
    ]
    attribute = "a,/m/01,/m/083vt,0,0.95,0.5,0.9,0,0.95,0.5,0.9,is"
    folder.mkdir(exist_ok=True)
    (folder / "class-descriptions-boxable.csv").write_text("".join(f"{ids[n]},{n}\n" for n in ids), "utf-8")
    file = folder / "oidv6-train-annotations-vrd.csv"
    file.write_text("\n".join([CSV_HEADER, *rows, attribute, ""]))
    return file


def write_coco(folder, split="train"):
    """Ids are neither positions nor in order, and 0 is a real class."""
    content = {
        "categories": [{"id": 7 * index, "name": name} for index, name in enumerate(LABELS)],
        "rel_categories": [{"id": 3 * index, "name": name} for index, name in enumerate(PREDICATES)],
        "images": [],
        "annotations": [],
        "rel_annotations": [],
    }
    for image, line in zip((90, 40), LINES, strict=True):
        content["images"].append({"id": image, "file_name": line["image"], "width": 200, "height": 100})
        for index, entry in enumerate(line["objects"]):
            x1, y1, x2, y2 = entry["box"]
            content["annotations"].append(
                {"id": image - index, "image_id": image, "bbox": [x1, y1, x2 - x1, y2 - y1]}
                | {"category_id": 7 * LABELS.index(entry["label"])}
            )
        content["rel_annotations"] += [
            {"image_id": image, "subject_id": image - r["subject"], "object_id": image - r["object"]}
            | {"predicate_id": 3 * PREDICATES.index(r["predicate"])}
            for r in line["relations"]
        ]
    return write_json(folder / split / "_annotations.coco.json", content)


def write_reltr(folder):
    """Predicates count from 0 with the background first, and annotations of the two images alternate."""
    content = json.loads(write_coco(folder).read_text("utf-8"))
    shutil.rmtree(folder / "train")
    del content["rel_categories"], content["rel_annotations"]
    content["annotations"] = [content["annotations"][at] for at in (0, 2, 1, 3)]
    rows = {
        image: [[r["subject"], r["object"], 1 + PREDICATES.index(r["predicate"])] for r in line["relations"]]
        for image, line in zip((90, 40), LINES, strict=True)
    }
    write_json(folder / "rel.json", {"train": rows, "rel_categories": ["__background__", *PREDICATES]})
    return write_json(folder / "train.json", content)


def studio_region(key, label, box, **value):
    x1, y1, x2, y2 = box
    shape = {"x": x1 / 2, "y": y1, "width": (x2 - x1) / 2, "height": y2 - y1, "rectanglelabels": [label]}
    size = {"original_width": 200, "original_height": 100, "image_rotation": 0}
    return {"id": key, "type": "rectanglelabels", "to_name": "image", "value": shape | value} | size


def studio_relation(start, predicate, end, direction="right"):
    return {"type": "relation", "from_id": start, "to_id": end, "direction": direction, "labels": [predicate]}


def write_label_studio(folder):
    tasks = []
    for number, line in enumerate(LINES, 1):
        result = [studio_region(f"r{at}", o["label"], o["box"]) for at, o in enumerate(line["objects"])]
        result += [
            studio_relation(f"r{r['subject']}", r["predicate"], f"r{r['object']}") for r in line["relations"]
        ]
        data = {"image": f"/data/upload/1/0a1b2c3d-{line['image']}"}
        tasks.append(
            {"id": number, "annotations": [{"result": result, "was_cancelled": False}], "data": data}
        )
    return write_json(folder / "project-1.json", tasks)


def write_photo(path, size=(200, 100), orientation=1):
    """`size` is that of the pixels as stored."""
    path.parent.mkdir(parents=True, exist_ok=True)
    exif = Image.Exif()
    exif[0x0112] = orientation
    Image.new("RGB", size).save(path, exif=exif)


def write_vg150(folder, **changes):
    """Its pictures are 1024×512, so boxes need no scaling. Between the two is one without relations."""
    names = {"idx_to_label": LABELS, "idx_to_predicate": PREDICATES}
    write_json(folder / "VG-SGG-dicts-with-attri.json", {k: dict(enumerate(v, 1)) for k, v in names.items()})
    ids = (1591, 1592, 1593, 1594)
    write_json(folder / "image_data.json", [{"image_id": n, "width": 1024, "height": 512} for n in ids])
    arrays = {
        "split": [0, 0, 0],
        "img_to_first_box": [0, 2, 3],
        "img_to_last_box": [1, 2, 4],
        "img_to_first_rel": [0, -1, 1],
        "img_to_last_rel": [0, -1, 2],
        "boxes_1024": [[30, 40, 40, 40], [95, 70, 190, 40], [9, 9, 4, 4], [60, 30, 80, 40], [50, 70, 20, 20]],
        "labels": [[1], [2], [1], [2], [1]],
        "relationships": [[0, 1], [4, 3], [3, 4]],
        "predicates": [[1], [2], [1]],
    }
    with h5py.File(folder / "VG-SGG-with-attri.h5", "w") as store:
        for key, rows in (arrays | changes).items():
            store[key] = rows if isinstance(rows, np.ndarray) else np.array(rows, np.int32)
    return folder / "VG-SGG-with-attri.h5"


JSON_WRITERS = [
    write_json_lines,
    write_vrd,
    write_open_images_json,
    write_coco,
    write_reltr,
    write_label_studio,
]
WRITERS = [*JSON_WRITERS, write_open_images_csv, write_vg150]
