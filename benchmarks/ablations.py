"""SQUAT's rows of its paper's Tables 3 to 6, by default on generated scenes.

Run `python -m benchmarks.ablations FOLDER`. Every row shares one detector and its cached features.
Finished runs in FOLDER are read, not repeated.
"""

import argparse
import json
import re
import statistics
from pathlib import Path

from sgg_keras.cli.task_options import parse_overrides
from sgg_keras.cli.terminal import log_to_standard_error, percent, print_table, start_keras

MAIN_ROWS = {
    "full model": {},
    "6: no message passing": {"message_passing": "none"},
    "3, 6: all edges": {"message_passing": "all"},
}
OTHER_ROWS = {
    "3: query selection only": {"selection.edge_to_edge": "none", "selection.node_to_edge": "none"},
    "3: key selections only": {"selection.query": "none"},
    "4: all three shared": {"selection.edge_to_edge": "query", "selection.node_to_edge": "query"},
    "4: key selections shared": {"selection.node_to_edge": "edge_to_edge"},
    "5: without E2N and E2E": {"attention.edge_to_node": False, "attention.edge_to_edge": False},
    "5: without E2N": {"attention.edge_to_node": False},
    "5: without E2E": {"attention.edge_to_edge": False},
    "5: without N2N and N2E": {"attention.node_to_node": False, "attention.node_to_edge": False},
    "5: without N2N": {"attention.node_to_node": False},
    "5: without N2E": {"attention.node_to_edge": False},
    "6: true edges": {"message_passing": "truth"},
}
FIGURES = ("R@20", "mR@20", "wmAP_rel")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--task", default="squat_scenes")
    parser.add_argument("--data", help="as for `train`")
    parser.add_argument("--main", action="store_true", help="the first three rows alone")
    parser.add_argument("--seeds", type=int, default=3, help="for the first three rows")
    parser.add_argument("--only", default="", help="the rows whose names contain this")
    parser.add_argument("--set", action="append", metavar="KEY=VALUE", help="as for `train`")
    options = parser.parse_args()
    log_to_standard_error()
    start_keras()
    import sgg_keras as sgg
    from sgg_keras.models.scoring import score
    from sgg_keras.training.fitting import fit
    from sgg_keras.training.leaks import freeing_graphs
    from sgg_keras.training.run_folder import claimed, write_json

    base = sgg.load_task(options.task, options.data, parse_overrides(options.set)).learning_stage()
    rows = []
    for name, changes in (MAIN_ROWS | ({} if options.main else OTHER_ROWS)).items():
        results = []
        for seed in range(options.seeds if name in MAIN_ROWS else 1) if options.only in name else ():
            task = base.with_overrides(
                {f"model.{key}": value for key, value in changes.items()} | {"training.seed": seed}
            )
            run = options.folder / "-".join([*re.findall(r"\w+", name), str(seed)])
            with claimed(run, task, "ablations"), freeing_graphs():
                if not (run / "scores.json").exists():
                    write_json(run / "scores.json", score(fit(task, run)[0], task.dataset("test"), [0.0])[0])
            results.append(json.loads((run / "scores.json").read_bytes()))
        if results:
            rows.append(
                (name, len(results), *(summary([result[figure] for result in results]) for figure in FIGURES))
            )
    print_table(f"{options.task} on test at balance 0 (percent)", ("Table and row", "Seeds", *FIGURES), rows)


def summary(values: list[float]) -> str:
    spread = f" ± {percent(statistics.stdev(values))}" if len(values) > 1 else ""
    return percent(statistics.mean(values)) + spread


if __name__ == "__main__":
    main()
