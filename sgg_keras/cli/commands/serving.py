"""`export`."""

from typing import Annotated

from typer import Argument, Option, Typer

from sgg_keras.cli.terminal import JsonFlag, print_outcome, start_keras

commands = Typer()


@commands.command()
def export(
    model: Annotated[str, Argument(help="A pretrained name, a run folder or a .keras file.")],
    folder: Annotated[str, Argument(metavar="DIR", help="The folder of versions that TF Serving polls.")],
    format: Annotated[str, Option(help="What to write.")] = "saved_model",
    as_json: JsonFlag = False,
) -> None:
    """Write the next numbered SavedModel, for TF Serving."""
    start_keras()
    from sgg_keras.exporting.export import export

    path = export(model, folder, format)
    version = int(path.name) if path.name.isdecimal() else None
    print_outcome(f"Wrote {path}", {"path": str(path), "version": version}, as_json)
