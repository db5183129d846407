"""Photo to graph, warm and cold: `python -m benchmarks.photos PUBLIC_DATA [--peer PYTHON]`.

With a Python that has transformers and timm, DETR in PyTorch takes turns with `photos` on the same pictures.
"""

import argparse
import json
import subprocess
import sys
import time
from pathlib import Path
from statistics import median

import sgg_keras as sgg
from sgg_keras.cli.terminal import print_table, start_keras
from sgg_keras.pictures.opening import picture_size

PHOTOS = 24
WARM_UP = 4
COLD_STARTS = 3
# Each side's idle threads spin for a moment, and would slow the other.
PAUSE = 0.1


def warm(photos: list[Path], python: str | None) -> list[list[float]]:
    """For each photo, our seconds and then the peer's."""
    start_keras()
    predictor, rows = sgg.load("photos"), []
    script = Path(__file__).with_name("detr_in_pytorch.py")
    peer = python and subprocess.Popen(
        [python, script], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    )
    for photo in photos:
        time.sleep(PAUSE)
        start = time.perf_counter()
        predictor.predict(photo)
        rows.append([time.perf_counter() - start])
        if peer:
            time.sleep(PAUSE)
            size = predictor.model.picture_format.scaled_size(*picture_size(photo))
            print(json.dumps([str(photo), size]), file=peer.stdin, flush=True)
            rows[-1] += json.loads(peer.stdout.readline())
    if peer:
        peer.communicate()
    return rows[WARM_UP:]


def cold(photo: Path) -> float:
    """Seconds from starting the command to its answer."""
    start = time.perf_counter()
    command = [sys.executable, "-u", "-m", "sgg_keras", "ask", photo, "Where is the person?"]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        if not process.stdout.readline():
            raise SystemExit("`ask` gave no answer.")
        return time.perf_counter() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("public_data", type=Path, help="the folder that holds vcoco/ and vrd/")
    parser.add_argument("--peer", metavar="PYTHON")
    options = parser.parse_args()
    photos = sorted((options.public_data / "vcoco" / "photos").glob("*.jpg"))[:PHOTOS]
    seconds = [median(column) for column in zip(*warm(photos, options.peer), strict=True)]
    names = ("photos: file to graph", "PyTorch: DETR alone, float32", "PyTorch: DETR alone, bfloat16")
    rows = [
        (name, f"{own:.3f}", f"{own / seconds[0]:.2f}") for name, own in zip(names, seconds, strict=False)
    ]
    rows.append(
        ("photos: cold start to answer", f"{median(cold(photos[0]) for _ in range(COLD_STARTS)):.1f}", "")
    )
    print_table("Photos at short side 480", ["", "Median, s", "Over ours"], rows)


if __name__ == "__main__":
    main()
