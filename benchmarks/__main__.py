"""Every timing, one after another: `python -m benchmarks PUBLIC_DATA`. Use a quiet machine."""

import argparse
import subprocess
import sys


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("public_data", help="the folder that holds the public datasets")
    parser.add_argument("--head-peer", metavar="COMMAND", help="as --peer of benchmarks.head_speed")
    parser.add_argument("--photo-peer", metavar="PYTHON", help="as --peer of benchmarks.photos")
    parser.add_argument("--long", action="store_true", help="add an hour of video, a year and 3,000 photos")
    options = parser.parse_args()
    peers = {"head_speed": options.head_peer, "photos": options.photo_peer}
    # Each in a process of its own, so that cold starts and peak memory are its own.
    for name in (
        "scoring",
        "head_speed",
        "prediction",
        "serving",
        "photos",
        "feature_cache",
        "crowds",
        "watching.speed",
        "training",
    ):
        arguments = [] if name == "head_speed" else [options.public_data]
        if options.long and name in ("watching.speed", "training"):
            arguments.append("--long")
        if peer := peers.get(name):
            arguments += ["--peer", peer]
        subprocess.run([sys.executable, "-m", f"benchmarks.{name}", *arguments], check=True)


if __name__ == "__main__":
    main()
