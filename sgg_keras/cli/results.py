"""Prints what `train`, `tune` and `evaluate` return."""

from collections.abc import Mapping
from typing import Any

from sgg_keras.cli.reports import print_scores, print_verdict
from sgg_keras.cli.terminal import percent, print_json, printable
from sgg_keras.evaluation import FIGURES
from sgg_keras.graphs.modes import MODES

_CAVEATS = {True: "", False: ", NOT HELD OUT", None: ", NOT KNOWN TO BE HELD OUT"}


def print_result(name: str, result: Mapping[str, Any], as_json: bool) -> None:
    if as_json:
        print_json(result)
        return
    sample = ", FROM THE SMALL SAMPLE of Fashion-MNIST" if result["from_sample"] else ""
    title = f"{name} on {result['split']}{_CAVEATS[result.get('held_out', True)]}{sample}"
    if "mode" not in result and "AP50" not in result:
        print_scores(title, {"model": result})
        return
    attention = ", without attention" if result.get("message_passing") == "none" else ""
    print_verdict(f"{title}, {MODES[result['mode']]}{attention}" if "mode" in result else title, result)
    lines = [result.get("verdict", {}).get("sentence")]
    for mode, other in result.get("other_modes", {}).items():
        lines.append(f"{MODES[mode]}: {', '.join(f'{key} {percent(other[key])}' for key in FIGURES)}.")
    for part, choice in result.get("chosen", {}).items():
        figures = ", ".join(f"{name} {percent(value)}" for name, value in choice["validation"].items())
        lines.append(f"Validation chose the {part} {choice['name']}, by {choice['by']}: {figures}.")
    lines.append("--json gives every figure, as a run's metrics.json does.")
    print(printable("\n".join(filter(None, lines))))


def print_answers(name: str, result: Mapping[str, Any], as_json: bool) -> None:
    if as_json:
        print_json(result)
        return
    table = ", with a table of same names" if result["same_names"] else ""
    title = f"{name} on {result['questions']:,} questions{table}{_CAVEATS[result['held_out']]}"
    print_scores(title, {"model": result, "blind": result["blind"]})
