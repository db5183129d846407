"""SQUAT's head on one image, against the authors': `python -m benchmarks.head_speed [--peer COMMAND]`.

Without a peer, the authors' head stands in as its arithmetic at this machine's matrix-product rate.
"""

import argparse
import shlex
import subprocess
import tempfile
import time
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

import sgg_keras as sgg
from sgg_keras.cli.terminal import print_table, start_keras
from sgg_keras.models.preparing import inputs_for
from sgg_keras.processor import core_count, cpu_has_bfloat16
from tests.support.litert import LiteModel

# What the authors' head computes for 80 objects, without the union-box features that it never uses.
AUTHORS_GFLOP = 830
LITERT = "int8 in LiteRT"
COUNTS = (2, 20, 80)
RATIOS = {"keep_ratios": {"query": 0.35, "key": 0.7}}


def median_seconds(work: Callable[[], Any], budget: float = 2.0) -> float:
    work()
    times: list[float] = []
    while len(times) < 3 or sum(times) < budget:
        started = time.perf_counter()
        work()
        times.append(time.perf_counter() - started)
    return float(np.median(times))


def in_keras(model: Any, batches: list[dict[str, Any]]) -> list[float]:
    def run(inputs: dict[str, Any]) -> Any:
        return np.asarray(model.run(inputs)["predicate_probs"])

    return [median_seconds(partial(run, inputs)) for inputs in batches]


def in_litert(model: Any, batches: list[dict[str, Any]]) -> list[float]:
    """With the ranking of triplets, and with passing the inputs to its process."""
    # A new head's attention ends in zeros, which the converter would leave out.
    random = np.random.default_rng(0)
    model.set_weights([w if w.any() else random.normal(0, 0.01, w.shape) for w in model.get_weights()])
    with (
        tempfile.TemporaryDirectory() as folder,
        LiteModel(sgg.export(model, folder, "litert"), core_count()) as lite,
    ):
        given = ({name: rows for name, rows in inputs.items() if name != "object_mask"} for inputs in batches)
        return [median_seconds(partial(lite, **inputs)) for inputs in given]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--default-only", action="store_true", help="leave out the authors' size")
    parser.add_argument("--peer", help="a command that prints its seconds for each object count it is given")
    options = parser.parse_args()
    start_keras()
    import keras

    from sgg_keras.compiling import compiled
    from sgg_keras.data.frequency import FrequencyTable
    from sgg_keras.graphs.scene_graph import SceneGraph
    from sgg_keras.graphs.vocabulary import Vocabulary
    from sgg_keras.models.backend import precision
    from sgg_keras.models.squat.head import Squat
    from sgg_keras.models.squat.settings import SquatSettings
    from sgg_keras.settings import read_yaml, shipped

    matrix = keras.random.normal((4096, 2048))
    product = compiled(lambda x: keras.ops.matmul(x, x[:2048]), [keras.KerasTensor(matrix.shape)])
    plain = np.asarray(matrix)
    # Which library is the quicker depends on the processor.
    quickest = min(map(median_seconds, (lambda: float(product(matrix)[0, 0]), lambda: plain @ plain[:2048])))
    rate = 2 * 4096 * 2048**2 / 1e9 / quickest
    vocabulary = Vocabulary(tuple(map(str, range(150))), tuple(map(str, range(50))))
    random, rows = np.random.default_rng(0), []
    policies = ("float32", LITERT, *["mixed_bfloat16"] * cpu_has_bfloat16())
    default, paper = (read_yaml(shipped("configs")[task])["model"] for task in ("squat", "squat_vg150_paper"))
    sizes = [("default", default, 0, policy) for policy in policies]
    if not options.default_only:
        limited = paper | {"attended_pairs": default["attended_pairs"]}
        sizes += [("the authors'", paper, 4096, "float32")]
        sizes += [("the same, with attended_pairs", limited, 4096, policy) for policy in policies]
    for name, values, feature_width, policy in sizes:
        settings = SquatSettings(**values | RATIOS)
        with precision("float32" if policy == LITERT else policy):
            model = Squat(settings, FrequencyTable.count([], vocabulary), feature_width)
        batches = []
        for count in COUNTS:
            corners = random.uniform(0, 500, (count, 2))
            scene = SceneGraph(
                vocabulary.labels[:count],
                np.hstack([corners, corners + random.uniform(10, 300, (count, 2))]),
                random.uniform(0.1, 1, count),
                data={"features": random.normal(size=(count, feature_width))},
                width=800,
                height=800,
            )
            batches.append(inputs_for(model, [scene]))
        rows.append((name, policy, (in_litert if policy == LITERT else in_keras)(model, batches)))
    theirs = AUTHORS_GFLOP / rate
    if options.peer:
        printed = subprocess.check_output([*shlex.split(options.peer), *map(str, COUNTS)])
        rows.append(("the peer", "", list(map(float, printed.split()))))
        theirs = rows[-1][2][-1]
    print_table(
        f"Milliseconds an image. At {rate:.0f} GFLOP/s in float32, the authors' {AUTHORS_GFLOP} GFLOP "
        f"for 80 objects take {1000 * AUTHORS_GFLOP / rate:.0f} ms",
        ("Size", "Precision", *(f"{count} objects" for count in COUNTS), "Against the authors'"),
        [
            (*names, *(f"{1000 * t:.1f}" for t in times), f"{theirs / times[-1]:.1f}×")
            for *names, times in rows
        ],
    )


if __name__ == "__main__":
    main()
