#!/usr/bin/env python3
"""Prints the results of tests/bench/run as Markdown, and can put them into docs/."""

import argparse
import re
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
    "frames-opencl": "Frame of 16 launches on OpenCL, µs",
    "frames-hip": "Frame of 16 launches on HIP, µs",
    "plain": "Frame on plain memory, µs",
    "queues": "Scope on several queues, µs",
    "idle": "Frame of 16 launches beside 3 idle queues, µs",
    "overlap": "A copy and a kernel on two queues, µs",
    "workers": "A worker's 8 scopes beside another's long kernel, ms",
    "sizes": "Changing sizes",
    "threads": "Threads, scopes per µs",
    "backlog": "Peak memory behind a slow queue",
    "cleanups": "Scope of 16 clean-ups, ns",
    "memory": "The library's own memory",
    "ownership": "Calls by handle, ns",
    "trace": "Tracing, µs",
    "rounds": "Rounds of begin and end, ns",
    "more-rounds": "More rounds of begin and end, ns",
    "alive": "Arenas alive, µs each",
    "growth": "Ten times the work",
    "moves": "`arena_move` from an arena with queues, ns",
    "calls": "Every call, ns",
    "absent": "Absent",
    "targets": "Targets",
}


def read(path: Path) -> Tables:
    """Reads the format that common/table.h describes. Each process repeats some rows."""
    tables: Tables = defaultdict(list)
    for line in dict.fromkeys(path.read_text(encoding="utf-8").splitlines()):
        name, *fields = line.split("\t")
        tables[name].append(dict(zip(fields[::2], fields[1::2])))
    return tables


def with_commas(text: str) -> str:
    return re.sub(r"(?<![\d.,])\d{4,}\b", lambda number: f"{int(number[0]):,}", text)


def columns_of(rows: list[Row]) -> list[str]:
    """Those of the fullest row first, without any that is blank throughout."""
    names = dict.fromkeys(name for row in sorted(rows, key=len, reverse=True) for name in row)
    return [name for name in names if any(row.get(name, "").strip() for row in rows)]


def markdown(rows: list[Row], figures: bool) -> str:
    columns = columns_of(rows)
    numeric = [all(re.fullmatch(r"[-+\d.%]*", row.get(name, "")) for row in rows) for name in columns]
    lines = [columns, ["--:" if right else "---" for right in numeric]]
    for row in rows:
        cells = [row.get(name, "–").strip() for name in columns]
        lines.append([with_commas(cell) for cell in cells] if figures else cells)
    return "".join(f"| {' | '.join(line)} |\n" for line in lines)


def splice(page: str, machine: str, rendered: dict[str, str], complete: bool) -> str:
    """Replaces what is between `<!-- MACHINE TABLE -->` and `<!-- end -->`."""

    def replace(found: re.Match[str]) -> str:
        name = found[1]
        # These cover all sections, so a part would drop rows.
        replaces = complete if name in ("targets", "absent", "devices") else name in rendered
        if not replaces:
            return found[0]
        table = f"\n{rendered[name]}\n" if name in rendered else ""
        return f"<!-- {machine} {name} -->\n{table}<!-- end -->"

    return re.sub(rf"<!-- {machine} (\S+) -->.*?<!-- end -->", replace, page, flags=re.DOTALL)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", type=Path, help="the results.tsv of a run")
    parser.add_argument("--chart", type=Path, help="where to draw the chart")
    parser.add_argument("--publish", action="store_true", help="update the page and, from a GPU, its chart")
    arguments = parser.parse_args()

    tables = read(arguments.results)
    (run,) = tables["run"]
    on_gpu = any(row["Type"] == "GPU" for row in tables["devices"])
    devices = [row for row in tables["devices"] if not row["Runtime"].endswith("double")]
    tables["devices"] = [{**row, "Host": run["Host"]} for row in devices]
    rendered = {name: markdown(tables[name], name != "devices") for name in TITLES if tables[name]}
    for name, table in rendered.items():
        print(f"### {TITLES[name]}\n\n{table}")

    chart = draw(tables["chart"], devices[0]["Device"].split(",")[0]) if tables["chart"] else ""
    if chart and arguments.chart:
        arguments.chart.write_text(chart, encoding="utf-8")
        print(f"The chart is {arguments.chart}.")
    if arguments.publish:
        complete = run["Sections"] == "all"
        page = DOCS / "benchmarks.md"
        text = splice(page.read_text(encoding="utf-8"), "gpu" if on_gpu else "cpu", rendered, complete)
        page.write_text(text, encoding="utf-8")
        if on_gpu and complete:
            (DOCS / "chart.svg").write_text(chart, encoding="utf-8")


if __name__ == "__main__":
    main()
