"""Scores as tables, in percent and with their protocol named."""

from collections import Counter
from collections.abc import Mapping
from typing import Any

from sgg_keras.cli.terminal import percent, print_table
from sgg_keras.evaluation import FIGURES

# By the part of a key before "@", in the order of the rows.
_PROTOCOLS = {
    "accuracy": "the whole answer is right",
    "held_out_accuracy": "on combinations that training never saw",
    "subject_accuracy": "the subject's label alone",
    "object_accuracy": "the object's label alone",
    "relation_accuracy": "the predicate alone",
    "right": "of all questions",
    **{f"right_{kind}": f"of the questions about {kind}" for kind in ("objects", "counts", "colours")},
    "right_others": "of all other questions",
    "answered": "the share that is said plainly",
    "right_when_answered": "of those",
    "right_when_unsure": "of the guesses",
    "understood": "the share that is parsed",
    "R": "recall per image, graph constraint",
    "mR": "mean recall over all predicates, graph constraint",
    "F": "harmonic mean of R and mR",
    "mR_present": "mean recall over the predicates that occur",
    "zR": "recall of triplets unseen in training",
    "ngR": "recall per image, no graph constraint",
    "ngmR": "mean recall, no graph constraint",
    "ngF": "harmonic mean of ngR and ngmR",
    "A": "accuracy with pairs given (not a recall)",
    "pairs_given_accuracy": "the same with no limit K",
    "oi_R": "Open Images: pooled recall, 2 predicates a pair",
    "wmAP_rel": "Open Images: weighted mAP of both boxes",
    "wmAP_phr": "Open Images: weighted mAP of the enclosing box",
    "score_wtd": "Open Images: 0.2 R@50 + 0.4 of each wmAP",
    "AP50": "objects: COCO average precision at IoU 0.5",
}


def print_scores(title: str, columns: Mapping[str, Mapping[str, Any]]) -> None:
    """One column for each result. Floats are fractions; rows that no result could measure are left out."""
    results = list(columns.values())
    keys = dict.fromkeys(key for result in results for key in result if isinstance(result[key], float))
    order = {family: position for position, family in enumerate(_PROTOCOLS)}
    rows, unexplained = [], dict(_PROTOCOLS)
    for key in sorted(keys, key=lambda key: order.get(key.partition("@")[0], len(order))):
        protocol = unexplained.pop(key.partition("@")[0], "")
        rows.append((key, *(percent(result.get(key)) for result in results), protocol))
    print_table(f"{title} (percent{_matching(results[0])})", ("Metric", *columns, "Protocol"), rows)


def print_verdict(title: str, result: Mapping[str, Any]) -> None:
    """A few figures. A result from before format 3 has no intervals and no ceilings."""
    verdict = result.get("verdict", {})
    columns: dict[str, Any] = {f"balance {result['balance']:g}" if "balance" in result else "model": result}
    columns["95% interval"] = verdict.get("intervals")
    if result.get("balance"):
        columns["balance 0"] = result["balance_0"]
    columns |= {"frequency": result.get("frequency"), "ceiling": verdict.get("ceilings")}
    columns = {name: figures for name, figures in columns.items() if figures}
    rows = [
        (key, *(_cell(figures.get(key)) for figures in columns.values()), _PROTOCOLS[key.partition("@")[0]])
        for key in (*FIGURES, "AP50")
        if key in result
    ]
    print_table(f"{title} (percent{_matching(result)})", ("Metric", *columns, "Protocol"), rows)


def _cell(value: float | list[float] | None) -> str:
    return " to ".join(map(percent, value)) if isinstance(value, list) else percent(value)


def print_predicates(columns: Mapping[str, Mapping[str, Any]]) -> None:
    """Each predicate's recall, the most frequent first."""
    tables = {name: result["per_predicate"] for name, result in columns.items()}
    first = next(iter(tables.values()))
    counts = +Counter({name: figures["relations"] for name, figures in first.items()})
    cells = [(column, key) for column in tables for key in first[next(iter(counts))] if key != "relations"]
    rows = [
        (name, count, *(percent(tables[column][name][key]) for column, key in cells))
        for name, count in counts.most_common()
    ]
    header = ("Predicate", "Relations", *(f"{column} {key}" for column, key in cells))
    print_table("Recall of each predicate (percent; graph constraint)", header, rows)


def _matching(result: Mapping[str, Any]) -> str:
    if "per_predicate" not in result:
        return ""
    by_label = result["images_matched_by_label"]
    rule = f"{by_label:,} of them matched by label alone" if by_label else "matched by label and IoU >= 0.5"
    return f"; {result['images']:,} images, {rule}; {len(result['per_predicate'])} predicates"
