"""A taught thing among others of its kind: `python -m benchmarks.watching.teaching PUBLIC_DATA`.

Each of the robot's two bottles and four books is taught by itself, from five crops of training photos.
Each test photo is then watched as a place of its own, and asked for the things that it shows.
"""

import argparse
import shutil
import tempfile
from collections import defaultdict
from pathlib import Path

import numpy as np
import yaml
from PIL import Image

import sgg_keras as sgg
from sgg_keras.cli.terminal import percent, print_table, start_keras
from sgg_keras.data.formats import read_dataset
from sgg_keras.graphs.boxes import iou
from sgg_keras.graphs.scene_graph import SceneGraph
from sgg_keras.pictures.opening import open_picture

PICTURES = 5


def portrait(graph: SceneGraph, index: int) -> Image.Image:
    """The thing in the middle, with whatever is round it."""
    box, picture = graph.boxes[index], open_picture(graph.image_path)
    middle, reach = (box[:2] + box[2:]) / 2, 0.9 * max(box[2:] - box[:2])
    crop = picture.crop((*np.maximum(middle - reach, 0), *np.minimum(middle + reach, picture.size)))
    return crop.resize((4 * crop.width, 4 * crop.height))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds robot/")
    data = parser.parse_args().data / "robot"
    start_keras()
    predictor, tally = sgg.load("photos"), defaultdict(list)
    graphs = {
        Path(graph.image).stem: graph
        for part in ("train", "test")
        for graph in read_dataset(data / f"{part}.jsonl").graphs()
    }
    identities = {
        part: {
            name: [(graphs[each[:6]], int(each[7:])) for each in entries] for name, entries in things.items()
        }
        for part, things in yaml.safe_load(Path(__file__).with_name("identities.yaml").read_text()).items()
    }
    with tempfile.TemporaryDirectory() as scratch:
        watched = Path(scratch, "watched.memory")
        for stem in {
            Path(graph.image).stem for entries in identities["test"].values() for graph, _ in entries
        }:
            (folder := Path(scratch, stem)).mkdir()
            shutil.copy(graphs[stem].image_path, folder)
            sgg.Memory(watched, predictor).watch(folder, f"room {stem}")
        for name, entries in identities["train"].items():
            with sgg.Memory(shutil.copy(watched, Path(scratch, name)), predictor) as memory:
                chosen = entries[:: max(1, len(entries) // PICTURES)][:PICTURES]
                memory.teach("my treasure", [portrait(*entry) for entry in chosen])
                for graph, index in identities["test"][name]:
                    room, box = f"in room {Path(graph.image).stem}", graph.boxes[index]
                    for row, noun in (
                        (name, "my treasure"),
                        ("All, asked by their kind", f"the {graph.labels[index]}"),
                    ):
                        answer = memory.ask(f"Where is {noun} {room}?")
                        right = answer.value is not None and iou(answer.matches[0].subject_box, box) >= 0.4
                        tally[row].append(right)
                        if row == name:
                            tally["All"].append(right)
                            tally["All: another thing is given"].append(
                                answer.value is not None and not right
                            )
    rows = [(name, sum(own), len(own), percent(np.mean(own))) for name, own in sorted(tally.items())]
    print_table("The answer's box is the taught thing's", ["", "Count", "Of", "%"], rows)


if __name__ == "__main__":
    main()
