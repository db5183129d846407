"""The commands that make and score models: list, train, evaluate and generate."""

from pathlib import Path
from typing import Annotated, Any

import typer

from sgg_keras.cli.results import print_answers, print_result
from sgg_keras.cli.task_options import Data, Detections, Mode, Out, Overrides, Start, TaskName, task_of
from sgg_keras.cli.terminal import JsonFlag, print_json, print_table, printable, start_keras
from sgg_keras.errors import InputError

commands = typer.Typer()


@commands.command("list")
def list_all(as_json: JsonFlag = False) -> None:
    """Show the tasks, recipes and pretrained models."""
    from sgg_keras.pretrained import PRETRAINED
    from sgg_keras.settings import read_yaml, shipped

    def described(folder: str, *keys: str) -> dict[str, dict[str, Any]]:
        files = {name: read_yaml(path) for name, path in shipped(folder).items()}
        return {name: {key: values.get(key, "") for key in keys} for name, values in files.items()}

    listing = {
        "tasks": described("configs", "duration", "description"),
        "recipes": described("synthetic", "description"),
        "pretrained": {name: {"description": words} for name, words in PRETRAINED.items()},
    }
    if as_json:
        print_json(listing)
        return
    headers = {"tasks": ("Training time", "Trains"), "recipes": ("Makes",), "pretrained": ("Does",)}
    for kind, entries in listing.items():
        print_table(
            kind.capitalize(),
            ("Name", *headers[kind]),
            [(name, *entry.values()) for name, entry in entries.items()],
        )


@commands.command()
def train(
    task: TaskName,
    data: Data = None,
    mode: Mode = None,
    detections: Detections = None,
    start: Start = None,
    out: Out = None,
    overrides: Overrides = None,
    as_json: JsonFlag = False,
) -> None:
    """Train and test one model. The same command again resumes it."""
    loaded = task_of(task, data, overrides, mode, detections, start)
    from sgg_keras.training.runs import train

    if result := train(loaded, out):  # Of several hosts, only the chief has one.
        print_result(loaded.config.name, result, as_json)


@commands.command()
def evaluate(
    model: Annotated[str, typer.Argument(help="A pretrained name, a run folder or a .keras file.")],
    data: Data = None,
    split: Annotated[str | None, typer.Option(help="train, validation or test (the default).")] = None,
    mode: Mode = None,
    detections: Detections = None,
    balance: Annotated[
        float | None, typer.Option(min=0, max=2, help="Trades recall for mean recall. Default: the model's.")
    ] = None,
    questions: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Score its answers to this question file instead.")
    ] = None,
    same_names: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Answers that count alike. Default: same-names.json beside them."),
    ] = None,
    report: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Draw where the model goes wrong into this folder.")
    ] = None,
    as_json: JsonFlag = False,
) -> None:
    """Score a model, beside the frequency table or the blind baseline where there is one."""
    if questions and any(option is not None for option in (data, split, mode, detections, balance, report)):
        raise InputError("--questions scores answers, so it goes only with --same-names and --json.")
    if same_names and not questions:
        raise InputError("--same-names is for answers. Add --questions FILE.")
    start_keras()
    from sgg_keras.inference.evaluation import evaluate
    from sgg_keras.inference.questioning import evaluate_questions

    if questions:
        print_answers(model, evaluate_questions(model, questions, same_names), as_json)
        return
    print_result(model, evaluate(model, data, split, mode, balance, detections, report), as_json)


@commands.command()
def generate(
    recipe: Annotated[str, typer.Argument(help="A name from `list`, or a YAML file.")],
    folder: Annotated[Path, typer.Argument(help="A new or empty folder.")],
    count: Annotated[int | None, typer.Option(min=1, help="Images in all. Default: the recipe's.")] = None,
    data: Annotated[Path | None, typer.Option(help="The folder of Fashion-MNIST's idx files.")] = None,
    as_json: JsonFlag = False,
) -> None:
    """Write synthetic images with their scene graphs."""
    from sgg_keras.data.synthetic.generation import generate

    sizes = generate(recipe, folder, count, data)
    if as_json:
        print_json({"path": str(folder), "images": sizes})
    else:
        print(
            printable(f"Wrote {', '.join(f'{n:,} {split}' for split, n in sizes.items())} images to {folder}")
        )
