"""Where things that can be made or fetched again are kept."""

import os
from pathlib import Path


def cache_folder() -> Path:
    return Path(os.environ.get("SGG_KERAS_CACHE") or "~/.cache/sgg-keras").expanduser()
