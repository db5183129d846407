"""This module is itself a dataset format, as docs/architecture.md shows one."""

import csv
import sys

import pytest

from sgg_keras.data import formats
from sgg_keras.data.formats.building import merged_graph
from sgg_keras.data.formats.dataset import UNSPLIT, Dataset
from sgg_keras.data.formats.parsing import read_text
from sgg_keras.errors import InputError

FORMAT = "triplets"
LOOKS_FOR = "a .triplets file with image, subject, x1, y1, x2, y2, predicate, object, x1, y1, x2, y2"
BOX_FRAME = "upright"


def open_dataset(path):
    if path.suffix != ".triplets":
        return None
    return Dataset(path, FORMAT, {UNSPLIT: lambda: _read(path)})


def _read(path):
    images = {}
    for image, *row in csv.reader(read_text(path).splitlines()):
        subject, target = ((row[at], tuple(map(float, row[at + 1 : at + 5]))) for at in (0, 6))
        images.setdefault(image, []).append((subject, row[5], target))
    return [merged_graph(rows, image=image, folder=path.parent) for image, rows in images.items()]


def test_a_new_format_takes_one_module_and_one_line(tmp_path, monkeypatch):
    path = tmp_path / "mine.triplets"
    path.write_text("a.jpg,cup,10,10,30,30,on,table,0,30,90,60\na.jpg,cup,40,10,60,30,on,table,0,30,90,60\n")
    with pytest.raises(InputError, match="not a dataset in a known format"):
        formats.read_dataset(path)
    monkeypatch.setitem(sys.modules, f"{formats.__name__}.triplets", sys.modules[__name__])
    monkeypatch.setattr(formats, "_MODULES", (*formats._MODULES, "triplets"))
    (graph,) = formats.read_dataset(path).graphs()
    assert (graph.labels, graph.rows()) == (("cup", "table", "cup"), [(0, "on", 1), (2, "on", 1)])
