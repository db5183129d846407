"""The commands that need no model: score, convert and inspect."""

import logging
from collections import Counter
from itertools import accumulate
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option, Typer

from sgg_keras.cli.reports import print_predicates, print_scores
from sgg_keras.cli.terminal import JsonFlag, percent, print_json, print_outcome, print_table
from sgg_keras.errors import InputError

logger = logging.getLogger(__name__)
commands = Typer()

Data = Annotated[
    Path,
    Argument(help="Scene-graph files, or VRD, VG150, Open Images, COCO, RelTR, Label Studio or YOLO data."),
]
Overwrite = Annotated[bool, Option("--overwrite", help="Replace files that exist.")]
BoxFrame = Annotated[
    str | None,
    Option(
        metavar="upright|stored",
        help="What the boxes of photos with an EXIF rotation were drawn on, where both would fit.",
    ),
]
_COUNTS = ("images", "objects", "relations", "most_objects")
_HEAD, _TAIL = 10, 5


@commands.command()
def score(
    truth: Data,
    predictions: Annotated[Path, Argument(help="A scene-graph file from any system.")],
    seen: Annotated[Path | None, Option(help="The training data, for zero-shot recall.")] = None,
    predicates: Annotated[
        Path | None,
        Option(help="What mean recall averages over: a JSON list or a name a line. Default: the truth's."),
    ] = None,
    k: Annotated[
        list[int] | None, Option("--k", min=1, help="A cut-off; repeat it for several. Default: 20, 50, 100.")
    ] = None,
    split: Annotated[str | None, Option(help="The truth's split. Default: test, or else validation.")] = None,
    drop_duplicates: Annotated[
        bool, Option("--drop-duplicates", help="Count a repeated true relation once. Papers do not.")
    ] = False,
    per_predicate: Annotated[
        bool, Option("--per-predicate", help="Also list each predicate's recall.")
    ] = False,
    as_json: JsonFlag = False,
) -> None:
    """Score any system's predictions as the scene-graph papers do."""
    from sgg_keras.data.formats.building import read_names
    from sgg_keras.data.scoring import DEFAULT_KS, score_predictions

    names, ks = read_names(predicates) if predicates else None, k or DEFAULT_KS
    result = score_predictions(
        truth, predictions, split=split, seen=seen, predicates=names, ks=ks, drop_duplicates=drop_duplicates
    )
    if as_json:
        print_json(result)
        return
    title = f"{predictions.name} against {truth.name}{' without duplicates' if drop_duplicates else ''}"
    print_scores(title, {"predictions": result})
    if per_predicate:
        print_predicates({"predictions": result})


@commands.command()
def convert(
    data: Data,
    out: Annotated[Path, Argument(help="The .jsonl file to write.")],
    split: Annotated[str | None, Option(help="One split. Default: all, each line naming its own.")] = None,
    box_frame: BoxFrame = None,
    overwrite: Overwrite = False,
    as_json: JsonFlag = False,
) -> None:
    """Write any supported dataset as a scene-graph file."""
    from sgg_keras.data.formats import read_dataset
    from sgg_keras.data.formats.json_lines import SUFFIXES, write_splits

    if out.suffix.lower() not in SUFFIXES:
        raise InputError(f"{out}: the name of a scene-graph file must end in .jsonl.")
    _refuse_own_source(data.expanduser(), out)
    if out.exists() and not overwrite:
        raise InputError(f"{out} exists. Choose another name, or pass --overwrite.")
    dataset = read_dataset(data, box_frame)
    splits = {name: dataset.split(name) for name in ([split] if split else dataset.split_names)}
    write_splits(out, splits)
    graphs = [graph for graphs in splits.values() for graph in graphs]
    images, relations = len(graphs), sum(len(graph.predicates) for graph in graphs)
    sentence = f"Wrote {images:,} images with {relations:,} relations ({', '.join(splits)}) to {out}"
    values = {"path": str(out), "splits": list(splits), "images": images, "relations": relations}
    print_outcome(sentence, values, as_json)


def _refuse_own_source(data: Path, out: Path) -> None:
    """A converted file may have fewer splits and keys than its source, so it never takes that one's place."""
    from sgg_keras.data.formats.dataset import split_named

    sources = [file for file in data.iterdir() if split_named(file.stem)] if data.is_dir() else [data]
    if out.exists() and any(file.exists() and file.samefile(out) for file in sources):
        raise InputError(f"{out} is the data that is being converted. Choose another name.")
    if data.is_dir() and out.parent.is_dir() and out.parent.samefile(data) and split_named(out.stem):
        raise InputError(f"{out} would be read as a split of {data} itself. Choose another folder or name.")


@commands.command()
def inspect(
    data: Data,
    draw: Annotated[Path | None, Option(help="A folder for sample pictures.")] = None,
    box_frame: BoxFrame = None,
    overwrite: Overwrite = False,
    as_json: JsonFlag = False,
) -> None:
    """Show a dataset's counts, class balance and faults."""
    from sgg_keras.data.formats import read_dataset
    from sgg_keras.data.inspection import FINDINGS, draw_samples, summarise

    dataset = read_dataset(data, box_frame)
    summary = summarise(dataset)
    if draw:
        logger.info("Drew %d samples in %s", len(draw_samples(dataset, draw, overwrite)), draw)
    if as_json:
        print_json(summary)
        return
    splits = summary["splits"]
    header = ("Split", "Images", "Objects", "Relations", "Most objects", "Labels", "Predicates")
    rows = [
        (name, *(f"{split[key]:,}" for key in _COUNTS), len(split["labels"]), len(split["predicates"]))
        for name, split in splits.items()
    ]
    print_table(f"{data} ({summary['format']})", header, rows)
    for kind in ("predicates", "labels"):
        _print_long_tail(kind, splits)
    findings = [
        (finding.replace("_", " "), name, f"{found['count']:,}", found["example"] or "", outcome)
        for finding, outcome in FINDINGS.items()
        for name, split in splits.items()
        if (found := split["findings"].get(finding))
    ]
    if findings:
        print_table("Findings", ("What", "Split", "Count", "Example", "What becomes of them"), findings)


def _print_long_tail(kind: str, splits: dict[str, Any]) -> None:
    counts = sum((Counter(split[kind]) for split in splits.values()), Counter())
    if not counts:
        return
    ranked, total = counts.most_common(), counts.total()
    rows = [
        (name, f"{count:,}", percent(count / total), percent(running / total))
        for (name, count), running in zip(ranked, accumulate(count for _, count in ranked), strict=True)
    ]
    if len(rows) > _HEAD + _TAIL + 1:
        rows[_HEAD:-_TAIL] = [(f"… {len(rows) - _HEAD - _TAIL} more", "", "", "")]
    print_table(f"{kind.capitalize()}, most frequent first", ("Name", "Count", "Percent", "Cumulative"), rows)
