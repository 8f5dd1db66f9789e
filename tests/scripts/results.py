#!/usr/bin/env python3
"""Prints the last `meson test` of a build directory as TAP, with a line for each subtest."""

import json
import re
import sys
from collections.abc import Iterator
from pathlib import Path

SUBTEST = re.compile(r"^(not ok|ok)\b *\d* *-? *(.*)$", re.MULTILINE)


def results(name: str, outcome: str, output: str) -> Iterator[str]:
    subtests: list[tuple[str, str]] = SUBTEST.findall(output)
    for verdict, text in subtests:
        yield f"{verdict} - {name}: {text}"
    if outcome not in ("OK", "EXPECTEDFAIL", "SKIP"):
        # A crash, a timeout or a sanitizer's report may follow subtests that all passed.
        if all(verdict == "ok" for verdict, _ in subtests):
            yield f"not ok - {name}: {outcome}"
    elif not subtests:
        yield f"ok - {name}" + (" # SKIP" if outcome == "SKIP" else "")


def main() -> None:
    log = Path(sys.argv[1], "meson-logs", "testlog.json")
    for line in log.read_text(encoding="utf-8").splitlines():
        test = json.loads(line)
        print(*results(test["name"], test["result"], test["stdout"]), sep="\n")


if __name__ == "__main__":
    main()
