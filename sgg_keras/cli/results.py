"""Prints what `train`, `tune` and `evaluate` return."""

from collections.abc import Mapping
from typing import Any

from sgg_keras.cli.reports import print_scores
from sgg_keras.cli.terminal import print_json
from sgg_keras.graphs.modes import MODES

_CAVEATS = {True: "", False: ", NOT HELD OUT", None: ", NOT KNOWN TO BE HELD OUT"}


def print_result(name: str, result: Mapping[str, Any], as_json: bool) -> None:
    if as_json:
        print_json(result)
        return
    sample = ", FROM THE SMALL SAMPLE of Fashion-MNIST" if result["from_sample"] else ""
    title = f"{name} on {result['split']}{_CAVEATS[result.get('held_out', True)]}{sample}"
    if "mode" not in result:
        print_scores(title, {"model": result})
        return
    columns = {
        f"balance {result['balance']:g}": {key: value for key, value in result.items() if key != "balance"}
    }
    columns.setdefault("balance 0", result["balance_0"])
    attention = ", without attention" if result.get("message_passing") == "none" else ""
    print_scores(f"{title}, {MODES[result['mode']]}{attention}", columns | {"frequency": result["frequency"]})
    for other in result.get("other_modes", {}).values():
        print_result(name, other, as_json)


def print_answers(name: str, result: Mapping[str, Any], as_json: bool) -> None:
    if as_json:
        print_json(result)
        return
    table = ", with a table of same names" if result["same_names"] else ""
    title = f"{name} on {result['questions']:,} questions{table}{_CAVEATS[result['held_out']]}"
    print_scores(title, {"model": result, "blind": result["blind"]})
