"""`ask`."""

from typing import Annotated

import typer

from sgg_keras.cli.inputs import ModelOption, require
from sgg_keras.cli.terminal import JsonFlag, print_json, printable, start_keras
from sgg_keras.errors import InputError

commands = typer.Typer()


@commands.command()
def ask(
    image: Annotated[str, typer.Argument(help="A picture, a folder of them, or a dataset.")],
    question: Annotated[str, typer.Argument(help='Such as "Where is the cup?" or "What do you see?"')],
    model: ModelOption = "photos",
    as_json: JsonFlag = False,
) -> None:
    """Answer a question about a picture."""
    from sgg_keras.inference.loading import load

    require([image])
    start_keras()
    answers = load(model).ask([image], question)
    if not answers:
        raise InputError(f"{image} is empty. It needs a line of JSON for each image.")
    for answer in answers:
        if as_json:
            print_json(answer.to_dict())
        else:
            print(printable(answer.text))
    if any(answer.status == "not_understood" for answer in answers):
        raise typer.Exit(2)
