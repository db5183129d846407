"""`predict`."""

from __future__ import annotations

import logging
import os
import shlex
from collections import Counter
from dataclasses import replace
from pathlib import Path, PurePath
from typing import TYPE_CHECKING, Annotated

import typer

from sgg_keras.cli.inputs import ModelOption, paced_for, require
from sgg_keras.cli.terminal import JsonFlag, percent, print_json, printable, start_keras
from sgg_keras.errors import InputError

if TYPE_CHECKING:
    from sgg_keras.graphs.scene_graph import SceneGraph
    from sgg_keras.graphs.vocabulary import Vocabulary

logger = logging.getLogger(__name__)
commands = typer.Typer()

_PRINTED = 20
# Of a general model's hundreds of labels, a labelling config offers only those that were found.
_MOST_OFFERED = 50


@commands.command()
def predict(
    context: typer.Context,
    inputs: Annotated[
        list[str], typer.Argument(metavar="INPUT...", help="Pictures, folders of them, or datasets.")
    ],
    model: ModelOption = "photos",
    top: Annotated[
        int | None, typer.Option(min=1, help="Report this many relations, however unsure.")
    ] = None,
    balance: Annotated[
        float | None, typer.Option(help="Favour rare predicates, from 0. Default: the model's own.")
    ] = None,
    mode: Annotated[
        str | None, typer.Option(help="predcls, sgcls or sgdet. Default: use the objects that are given.")
    ] = None,
    find: Annotated[
        list[str] | None, typer.Option(metavar="WORD", help="Look for this thing too. Repeatable.")
    ] = None,
    draw: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Draw each graph into this folder.")
    ] = None,
    edges: Annotated[
        bool, typer.Option("--edges", help="With --draw, also draw the edges that SQUAT kept.")
    ] = False,
    label_studio: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Write pre-annotations and a labelling config into this folder."),
    ] = None,
    as_json: JsonFlag = False,
) -> None:
    """Say how the things in pictures relate."""
    from sgg_keras.data.formats.tools.pre_annotations import check_free
    from sgg_keras.inference.loading import load
    from sgg_keras.inference.sources import Failure, is_many

    if edges and draw is None:
        raise InputError("--edges needs a folder to draw into. Add --draw DIR.")
    require(inputs)
    if label_studio:
        check_free(label_studio)
    if model != "geometry":
        start_keras()
    context.with_resource(paced_for(inputs, model))
    predictor = load(model)
    if edges:
        predictor.check_selects_edges()

    failed, total, last_error, drawn = 0, 0, "", Counter[str]()
    kept: list[SceneGraph] = []
    for total, result in enumerate(
        predictor.stream(inputs, top=top, balance=balance, mode=mode, find=find or ()), 1
    ):
        if isinstance(result, Failure):
            if len(inputs) == 1 and not is_many(inputs[0]):
                raise result.error
            failed, last_error = failed + 1, str(result.error)
            logger.error("Skipped: %s", result.error)
            if as_json:
                print_json({"image": result.image, "error": str(result.error)})
            continue
        if as_json:
            print_json(result.to_dict())
        elif not label_studio:
            print(_described(result, total, top or _PRINTED), flush=True)
        if label_studio:
            kept.append(_to_correct(result, every=top is not None))
        if draw is not None:
            stem = _file_stem(result.image or "") or str(total)
            result.draw(_free_path(draw, stem, drawn))
            if edges:
                predictor.draw_edges(result, _free_path(draw, f"{stem}-edges", drawn), mode=mode)
    if drawn:
        logger.info("The drawings are in %s", draw)
    if label_studio and kept:
        _hand_to_label_studio(label_studio, kept, predictor.vocabulary)
    if failed:
        raise InputError(f"{failed} of {total} inputs could not be used. The last: {last_error}")
    if not total:
        raise InputError(f"{', '.join(inputs)} is empty. It needs a line of JSON for each image.")


def _to_correct(graph: SceneGraph, every: bool) -> SceneGraph:
    """Deleting an arrow takes as long as drawing one, so by default there is about one for each object."""
    best = graph.ranking()[: None if every else len(graph.labels)]
    names, scores = tuple(graph.predicates[index] for index in best), graph.relation_scores[best]
    return replace(graph, pairs=graph.pairs[best], predicates=names, relation_scores=scores, data={})


def _hand_to_label_studio(folder: Path, graphs: list[SceneGraph], known: Vocabulary) -> None:
    from sgg_keras.data.formats.tools.pre_annotations import CONFIG, TASKS, write_pre_annotations

    labels = known.labels if len(known.labels) <= _MOST_OFFERED else ()
    home = write_pre_annotations(folder, graphs, labels, known.predicates)
    logger.info(
        "Wrote %d tasks. To correct them:\n"
        "  1. LABEL_STUDIO_LOCAL_FILES_SERVING_ENABLED=true LABEL_STUDIO_LOCAL_FILES_DOCUMENT_ROOT=%s "
        "label-studio\n"
        "  2. Make a project with %s as its labelling interface.\n"
        "  3. Add %s as its local source storage, without syncing it.\n"
        "  4. Import %s.",
        *(len(graphs), shlex.quote(str(home.parent)), folder / CONFIG, home, folder / TASKS),
    )


def _described(graph: SceneGraph, number: int, top: int) -> str:
    from sgg_keras.language.wording import counted, numbered

    names, rows, scores = numbered(graph.labels), graph.rows(), graph.triplet_scores()
    lines = [f"{graph.image or f'image {number}'}: {counted(graph.labels) or 'no objects'}"]
    for index in graph.ranking()[:top]:
        subject, predicate, target = rows[index]
        lines.append(f"  {percent(scores[index]):>5}%  {names[subject]} - {predicate} - {names[target]}")
    if len(rows) > top:
        lines.append(f"  and {len(rows) - top} more; --top or --json shows them")
    return printable("\n".join(lines))


def _file_stem(image: str) -> str:
    """Without what steers a terminal, hides a file or is barred on Windows, and short enough in bytes."""
    kept = "".join(c for c in PurePath(image).stem if c.isprintable() and c not in '<>:"\\|?*')
    return kept.lstrip(". ").encode()[:200].decode(errors="ignore")


def _free_path(folder: Path, stem: str, tried: Counter[str]) -> Path:
    """`stem.png`, or else `stem-2.png` and so on, so that nothing is overwritten."""
    while True:
        tried[stem] += 1
        path = folder / (f"{stem}.png" if tried[stem] == 1 else f"{stem}-{tried[stem]}.png")
        if not os.path.lexists(path):
            return path
