"""SavedModels and LiteRT beside `predict`: `python -m benchmarks.serving PUBLIC_DATA`.

The SavedModel, in TensorFlow's C++ loader, starts from the same bytes or boxes as Python. LiteRT starts from
scaled pixels. Their warm calls take turns. HTTP and JSON are left out.
"""

import argparse
import logging
import re
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack, suppress
from functools import partial
from multiprocessing import get_context
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np
from PIL import Image

import sgg_keras as sgg
from benchmarks.prediction import words
from sgg_keras.cli.terminal import print_table, start_keras
from sgg_keras.data.synthetic.canvases import CanvasRecipe, paint, split_layouts
from sgg_keras.data.synthetic.fashion_mnist import LABELS, load_items
from sgg_keras.data.synthetic.scenes import SceneRecipe, generate_scenes
from sgg_keras.pictures.frame import Frame
from sgg_keras.pictures.opening import open_picture
from sgg_keras.processor import core_count
from tests.support.c_loader import LoadedModel, encoded
from tests.support.litert import LiteModel

MODELS = (
    "spatial_two_objects",
    "spatial_three_objects",
    "spatial_multitask",
    "squat_vrd",
    "squat_scenes",
    "photos",
)
SECONDS_PER_CASE = 1.5
QUESTION = {"subject": ["bag"], "predicate": [""], "object": ["coat"]}


def boxes(count: int) -> dict[str, Any]:
    random = np.random.RandomState(0)
    corners = random.uniform(0, 400, (count, 2))
    return {
        "boxes": np.hstack([corners, corners + random.uniform(20, 199, (count, 2))]),
        "labels": random.choice(["person", "horse", "hat", "table", "cup"], count).tolist(),
        "size": (600, 600),
    }


def cases(model: Any, photos: Path) -> dict[str, Any]:
    """A list of files, or the keywords of one scene's boxes."""
    if not model.takes("image"):
        return {f"{count} boxes": boxes(count) for count in (2, 20, 80)}
    if model.picture_format.exact:
        recipe, items = CanvasRecipe(), load_items().split("test")
        canvases = paint(recipe, items, split_layouts(recipe, items, "test", 64), np.random.RandomState(0))
        files = [encoded(Image.fromarray(canvas), "PNG") for canvas in canvases]
        return {"canvas": files[:1]} | ({} if model.takes("question") else {"64 canvases": files})
    if set(model.vocabulary.labels) <= set(LABELS):
        files = [
            encoded(scene.picture, "PNG")
            for scene in generate_scenes(SceneRecipe(), load_items(), "test", 16)
        ]
        return {"scene": files[:1], "16 scenes": files}
    # One more than a predictor remembers.
    pictures = [Image.open(path) for path in sorted(photos.glob("*.jpg"))[:5]]
    return {
        f"5 photos of {name}": [encoded(picture.resize(size), "JPEG") for picture in pictures]
        for name, size in (("640×480", (640, 480)), ("48 megapixels", (8000, 6000)))
    }


def through_loader(served: LoadedModel, case: Any) -> float:
    if isinstance(case, list):
        asks = "subject" in served.signatures["serving_default"].inputs
        served(image_bytes=case, **QUESTION if asks else {})
    else:
        count = len(case["labels"])
        given = {"boxes": [case["boxes"]], "labels": [case["labels"]], "image_size": [case["size"]]}
        served(**given, object_scores=np.ones((1, count)), num_objects=[count])
    return served.seconds


def through_litert(lite: LiteModel, model: Any, case: Any) -> float:
    if not isinstance(case, list):
        lite(**lite.objects(sgg.SceneGraph(case["labels"], case["boxes"], width=600, height=600)))
        return lite.seconds
    seconds = 0.0
    for file in case:
        scene = sgg.SceneGraph(frame=Frame(pixels=open_picture(file)))
        inputs = {
            name: rows for name, rows in model.picture_format.prepare([scene]).items() if name in model.input
        }
        inputs.pop("image_extent", None)
        lite.ask("bag", "", "coat", **inputs) if model.takes("question") else lite(**inputs)
        seconds += lite.seconds
    return seconds


def through_python(predictor: Any, case: Any) -> float:
    start = time.perf_counter()
    if predictor.model.takes("question"):
        predictor.ask(case[0], "Where is the bag in relation to the coat?")
    elif isinstance(case, list):
        predictor.predict(case if len(case) > 1 else case[0])
    else:
        predictor.predict(**case)
    return time.perf_counter() - start


def peak_megabytes(process: int | str) -> float:
    """Linux's high-water mark, which unlike `ru_maxrss` does not start from the parent's."""
    return int(re.findall(r"VmHWM:\s*(\d+)", Path(f"/proc/{process}/status").read_text())[0]) / 1024


def session_config(bfloat16: bool) -> bytes:
    """What TF Serving's `--mixed_precision=bfloat16` sets."""
    from tensorflow.core.protobuf.config_pb2 import ConfigProto

    rewriting = {"auto_mixed_precision_onednn_bfloat16": "ON"} if bfloat16 else {}
    return ConfigProto(graph_options={"rewrite_options": rewriting}).SerializeToString()


def prepare(model: str, folder: Path, photos: Path, count: int) -> tuple[list[Path], str, dict[str, Any]]:
    """The exports that the model has, the seconds that they took, and the cases."""
    start_keras()
    predictor, paths, seconds = sgg.load(model), [], []
    for kind in ("saved_model", "litert"):
        start = time.perf_counter()
        with suppress(sgg.InputError):
            paths.append(sgg.export(predictor, folder / kind, kind, words(count)))
            seconds.append(f"{time.perf_counter() - start:.0f}")
    return paths, " / ".join(seconds), cases(predictor.model, photos)


def compare(model: str, paths: list[Path], inputs: dict[str, Any], bfloat16: bool) -> list[list[str]]:
    """Each figure is Python's, the SavedModel's and LiteRT's. A first call includes loading."""
    start_keras()
    start = time.perf_counter()
    predictor, rows = sgg.load(model), []
    logging.getLogger("sgg_keras").setLevel(logging.ERROR)
    with ExitStack() as stack:
        loads, processes = [time.perf_counter() - start], ["self"]
        served = stack.enter_context(LoadedModel(paths[0], session_config(bfloat16)))
        sides, runtimes = [partial(through_python, predictor), partial(through_loader, served)], [served]
        if paths[1:]:
            runtimes.append(stack.enter_context(LiteModel(paths[1], core_count())))
            sides.append(partial(through_litert, runtimes[1], predictor.model))
        loads += [each.seconds for each in runtimes]
        processes += [each.process.pid for each in runtimes]
        for name, case in inputs.items():
            first = [side(case) + (0 if rows else load) for side, load in zip(sides, loads, strict=True)]
            warm, end = [], time.perf_counter() + SECONDS_PER_CASE
            while len(warm) < 2 or time.perf_counter() < end:
                warm.append([side(case) for side in sides])
            figures = (
                [f"{seconds:.2f}" for seconds in first],
                [f"{1000 * median(side):.1f}" for side in zip(*warm, strict=True)],
                [f"{peak_megabytes(process):.0f}" for process in processes],
            )
            rows.append([name, *map(" / ".join, figures)])
    return rows


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("public_data", type=Path, help="the folder that holds vcoco/ and vrd/")
    parser.add_argument("--models", nargs="+", default=MODELS, help="Pretrained names or .keras files.")
    parser.add_argument("--bfloat16", action="store_true", help="As the server's --mixed_precision=bfloat16.")
    parser.add_argument("--words", type=int, default=0, help="How many to fix in the exports of `photos`.")
    options, rows = parser.parse_args(), []
    with (
        tempfile.TemporaryDirectory() as scratch,
        ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as fresh,
    ):
        for model in options.models:
            photos = options.public_data / "vcoco" / "photos"
            paths, seconds, inputs = fresh.submit(
                prepare, model, Path(scratch), photos, options.words
            ).result()
            measured = fresh.submit(compare, model, paths, inputs, options.bfloat16).result()
            for index, (name, *figures) in enumerate(measured):
                rows.append([Path(model).stem, name, "" if index else seconds, *figures])
    header = ["Model", "Input", "Export, s", "First call, s", "Warm, ms", "Peak so far, MB"]
    print_table("Python / SavedModel / LiteRT in int8", header, rows)


if __name__ == "__main__":
    main()
