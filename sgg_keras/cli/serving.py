"""`export`."""

from typing import Annotated

import typer

from sgg_keras.cli.terminal import JsonFlag, print_json, printable, start_keras

commands = typer.Typer()


@commands.command()
def export(
    model: Annotated[str, typer.Argument(help="A pretrained name, a run folder or a .keras file.")],
    folder: Annotated[
        str, typer.Argument(metavar="DIR", help="The folder of versions that TF Serving polls.")
    ],
    format: Annotated[str, typer.Option(help="What to write.")] = "saved_model",
    as_json: JsonFlag = False,
) -> None:
    """Write the next numbered SavedModel, for TF Serving."""
    start_keras()
    from sgg_keras.exporting.export import export

    path = export(model, folder, format)
    if as_json:
        print_json({"path": str(path), "version": int(path.name) if path.name.isdecimal() else None})
    else:
        print(printable(f"Wrote {path}"))
