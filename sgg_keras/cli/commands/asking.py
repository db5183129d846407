"""`ask`."""

from typing import Annotated

import typer

from sgg_keras.cli.inputs import ModelOption, paced_for, require
from sgg_keras.cli.terminal import JsonFlag, print_json, printable, start_keras
from sgg_keras.errors import InputError

commands = typer.Typer()


@commands.command()
def ask(
    image: Annotated[str, typer.Argument(help="A picture, a folder of them, a dataset, or a memory.")],
    question: Annotated[str, typer.Argument(help='Such as "Where is the cup?" or "What do you see?"')],
    at: Annotated[
        str | None,
        typer.Option(metavar="TIME", help="For a memory: seconds into the video, 14:32, or a date and time."),
    ] = None,
    model: ModelOption = "photos",
    as_json: JsonFlag = False,
) -> None:
    """Answer a question about a picture, or about what `watch` remembers."""
    from sgg_keras.inference.loading import load
    from sgg_keras.memory.database import is_database

    require([image])
    start_keras()
    if at is not None or image.lower().endswith(".memory") or is_database(image):
        from sgg_keras.memory.memory import Memory

        with Memory(image, model) as memory:
            answers = [memory.ask(question, at)]
    else:
        with paced_for([image], model):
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
