#!/usr/bin/env python3
"""Prints the results of tests/bench/run as Markdown, and can put them into docs/."""

import argparse
import re
import sys
from collections import defaultdict
from pathlib import Path

from chart import draw

Row = dict[str, str]
Tables = dict[str, list[Row]]

DOCS = Path(__file__).resolve().parents[2] / "docs"
TITLES = {
    "devices": "Devices",
    "warm": "Take and return a warm block, ns",
    "one-launch": "Frame of 1 launch and 16 temporaries, µs",
    "release": "Early release of a scratch block, ns",
    "workloads": "Scoped workloads",
    "traces": "Trace files",
    "replay": "Replay of traces",
    "ways": "Workloads and traces, in every way",
    "frames-opencl": "Frame of 16 launches on OpenCL, µs",
    "frames-hip": "Frame of 16 launches on HIP, µs",
    "plain": "Frame on plain memory, µs",
    "queues": "Scope on several queues, µs",
    "idle": "Frame of 16 launches beside 3 idle queues, µs",
    "overlap": "A copy and a kernel on two queues, µs",
    "workers": "A worker's 8 scopes beside another's long kernel, ms",
    "threads": "Threads, scopes per µs",
    "backlog": "Peak memory behind a slow queue",
    "cleanups": "Scope of 16 clean-ups, ns",
    "memory": "The library's own memory",
    "ownership": "Calls by handle, ns",
    "trace": "Tracing, µs",
    "rounds": "Rounds of begin and end, ns",
    "alive": "Arenas alive, µs each",
    "growth": "Ten times the work",
    "moves": "`arena_move` from an arena with queues, ns",
    "calls": "Every call, ns",
    "absent": "Absent",
    "targets": "Targets",
}
# Columns whose digits are no figures.
NAMES = {"Device", "Host", "Work", "Absent", "Why"}
MARKED = r"<!-- table (\S+) -->(.*?)<!-- end -->"


def read(path: Path) -> Tables:
    """Reads the format that common/table.h describes. Each process repeats some rows."""
    tables: Tables = defaultdict(list)
    for line in dict.fromkeys(path.read_text(encoding="utf-8", errors="replace").splitlines()):
        name, *fields = line.split("\t")
        tables[name].append(dict(zip(fields[::2], fields[1::2])))
    return tables


def with_commas(text: str) -> str:
    return re.sub(r"(?<![\d.,])\d{4,}\b", lambda number: f"{int(number[0]):,}", text)


def columns_of(rows: list[Row]) -> list[str]:
    """Those of the fullest row first, without any that is blank throughout."""
    names = dict.fromkeys(name for row in sorted(rows, key=len, reverse=True) for name in row)
    return [name for name in names if any(row.get(name, "").strip() for row in rows)]


def markdown(rows: list[Row]) -> str:
    columns = columns_of(rows)
    numeric = [all(re.fullmatch(r"[-+\d.,%]*", row.get(name, "")) for row in rows) for name in columns]
    lines = [columns, ["--:" if right else "---" for right in numeric]]
    for row in rows:
        cells = {name: row.get(name, "–").strip() for name in columns}
        lines.append([cell if name in NAMES else with_commas(cell) for name, cell in cells.items()])
    return "".join(f"| {' | '.join(line)} |\n" for line in lines)


def parse(table: str) -> list[Row]:
    """The reverse of `markdown`."""
    lines = [[cell.strip() for cell in line.split("|")[1:-1]] for line in table.strip().splitlines()]
    return [dict(zip(lines[0], line)) for line in lines[2:]]


def published(page: str) -> Tables:
    return {name: parse(table) for name, table in re.findall(MARKED, page, flags=re.DOTALL)}


def still_missed(earlier: list[Row], targets: list[Row], complete: bool) -> list[Row]:
    """The targets that this run missed, and the published ones that it did not judge."""

    def key(row: Row) -> tuple[str, ...]:
        return row["Runtime"], row["Measure"], with_commas(row["Target"])

    real = [row for row in targets if not row["Runtime"].endswith("double")]
    judged = {key(row) for row in real}
    missed = [{name: row[name] for name in row if name != "Result"} for row in real if "missed" in row["Result"]]
    return missed + [row for row in earlier if not complete and key(row) not in judged]


def usual_frames(tables: Tables) -> list[Row]:
    columns = ["Runtime", "Kind", "Floor", "gpuscope", "Raw calls"]
    rows = tables["frames-opencl"] + tables["frames-hip"]
    return [{name: row[name] for name in columns} for row in rows if row["Size"] == "256 KiB"]


def splice(page: str, tables: Tables, complete: bool) -> str:
    """Replaces what is between `<!-- table NAME -->` and `<!-- end -->`, for the sections that ran."""

    def replace(found: re.Match[str]) -> str:
        name = found[1]
        if name == "missed":
            rows = still_missed(published(page)[name], tables["targets"], complete)
        else:
            rows = usual_frames(tables) if name == "frames" else tables[name]
        if not rows and name not in ("missed", "absent"):
            return found[0]
        table = markdown(rows) if rows else "None.\n"
        return f"<!-- table {name} -->\n\n{table}\n<!-- end -->"

    return re.sub(MARKED, replace, page, flags=re.DOTALL)


def publish(tables: Tables, chart: str, docs: Path) -> None:
    if not any(row["Type"] == "GPU" for row in tables["devices"]):
        sys.exit("Nothing was published: the page holds a GPU's figures, and this run had none.")
    page = docs / "benchmarks.md"
    complete = tables["run"][0]["Sections"] == "all"
    page.write_text(splice(page.read_text(encoding="utf-8"), tables, complete), encoding="utf-8")
    if chart and tables["warm"] and tables["workloads"]:
        (docs / "chart.svg").write_text(chart, encoding="utf-8")
    else:
        print("The published chart stays: it needs `warm` and `workloads`, with a peer.", file=sys.stderr)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", type=Path, help="the results.tsv of a run")
    parser.add_argument("--chart", type=Path, help="where to draw the chart")
    parser.add_argument("--publish", action="store_true", help="update the page and its chart, from a GPU's run")
    parser.add_argument("--docs", type=Path, default=DOCS, help="the folder to publish into")
    arguments = parser.parse_args()

    tables = read(arguments.results)
    (run,) = tables["run"]
    devices = [row for row in tables["devices"] if not row["Runtime"].endswith("double")]
    chart = draw(tables)
    tables["devices"] = [{**row, "Host": run["Host"]} for row in devices]
    for name, title in TITLES.items():
        if tables[name]:
            print(f"### {title}\n\n{markdown(tables[name])}")
    if chart and arguments.chart:
        arguments.chart.write_text(chart, encoding="utf-8")
        print(f"The chart is {arguments.chart}.")
    if arguments.publish:
        publish(tables, chart, arguments.docs)


if __name__ == "__main__":
    main()
