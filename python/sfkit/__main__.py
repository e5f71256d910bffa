"""python3 -m sfkit: reports and node rankings for those without a notebook."""

import argparse
import json
import sys
import warnings
from pathlib import Path

import pandas as pd

from . import DumpWarning, Folder, Slices, __version__, read
from .source import visible

_TITLES = {"node": "node", "group": "group", "trials": "trials", "relative": "% of typical",
           "gb_per_s": "GB/s", "worst_gb_per_s": "worst", "best_gb_per_s": "best",
           "seconds": "seconds", "sf_eviction_rate": "evictions, %", "slow_trials": "slow trials",
           "flagged": "flagged"}


def _note(message: object) -> None:
    print(f"sfkit: {visible(message)}", file=sys.stderr)


def _check_replaceable(path: Path, opening: str) -> None:
    if path.is_file():
        with open(path, "rb") as file:
            if file.read(len(opening)) not in (b"", opening.encode()):
                raise ValueError(f"{path} exists and is not a report; name another file with -o")


def _report(options: argparse.Namespace) -> None:
    from . import report  # matplotlib takes a while to import

    output = options.output or Path(options.dump.resolve().name + ".html")
    _check_replaceable(output, report.OPENING)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", DumpWarning)
        results = read(options.dump)
    notes = [str(warning.message) for warning in caught]
    for note in notes:
        _note(note)
    slices = Slices(options.maps) if options.maps else None
    output.write_text(report.page(results, slices, notes), encoding="utf-8")
    print(visible(output))


def _ranking(ranked: pd.DataFrame) -> str:
    table = ranked.assign(node=ranked["node"].map(visible), relative=100 * ranked["relative"],
                          sf_eviction_rate=100 * ranked["sf_eviction_rate"])[list(_TITLES)]
    if ranked["group"].nunique() == 1:
        table = table.drop(columns="group")
    if ranked["gb_per_s"].notna().all():
        table = table.drop(columns="seconds")
    table = table.dropna(axis="columns", how="all").rename(columns=_TITLES)
    return str(table.to_string(index=False, na_rep="-", float_format="{:.1f}".format,
                               formatters={"seconds": "{:.4g}".format,
                                           "evictions, %": "{:.2f}".format}))


def _print_nodes(table: pd.DataFrame, simulated: bool) -> None:
    ranked = table[table["trials"] > 0]
    print(f"{len(ranked)} of {len(table)} nodes ranked by their median trial, slowest first"
          + (" (simulated)" if simulated else ""))
    if len(ranked):
        print(_ranking(ranked))
    if ranked["group"].nunique() > 1:
        print("\nThe nodes ran different workloads, and are compared only within each group.")
    if len(ranked) and ranked["group"].value_counts().min() < 3:
        print("\nIt takes three nodes with one workload to tell an outlier.")

    print("\nOutliers:" if table["outlier"].any() else "\nNo outliers.")
    for row in table[table["outlier"]].itertuples():
        print(f"  {visible(row.node)}: {row.verdict}, {row.relative:.0%} of the typical node")
    unfinished = table[(table["status"] != "complete") | (table["trials"] == 0)]
    if len(unfinished):
        print("\nUnfinished or without trials:")
    for row in unfinished.itertuples():
        print(f"  {visible(row.node)}: {visible(row.status)}; trials: {row.trials}")


def _nodes(options: argparse.Namespace) -> None:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", DumpWarning)  # each node's status says the same
        folder = read(options.folder)
    if not isinstance(folder, Folder):
        raise ValueError(f"{options.folder} is one file; name the folder with a dump for each node")
    table = folder.nodes()
    if options.json:
        rows = json.loads(table.to_json(orient="records", double_precision=15))
        print(json.dumps({"simulated": folder.simulated, "nodes": rows}))
    else:
        _print_nodes(table, folder.simulated)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="python3 -m sfkit", description="Reads sfkit's dumps.")
    parser.add_argument("--version", action="version", version=f"sfkit {__version__}")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    report = commands.add_parser("report", help="write plots and tables as one HTML page")
    report.add_argument("dump", metavar="DUMP", type=Path, help="a dump, a log or a folder of them")
    report.add_argument("-o", "--output", type=Path, metavar="FILE",
                        help="default: DUMP's name with .html added, in this folder")
    report.add_argument("--dir", "--hash", dest="maps", type=Path, metavar="PATH",
                        help="a map store or a table pair, to add the plots of slices")
    report.set_defaults(run=_report)

    nodes = commands.add_parser("nodes", help="rank a cluster's nodes and show the outliers")
    nodes.add_argument("folder", metavar="FOLDER", type=Path, help="with a dump for each node")
    nodes.add_argument("--json", action="store_true", help="print one JSON object")
    nodes.set_defaults(run=_nodes)
    return parser


def main() -> int:
    options = _parser().parse_args()
    try:
        options.run(options)
    except (ValueError, FileNotFoundError) as error:
        _note(error)
        return 2
    except OSError as error:
        _note(error)
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
