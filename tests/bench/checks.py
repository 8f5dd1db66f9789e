"""Tests the benchmarks' input and output. usage: checks.py PROGRAM [CLASS...]"""

import shutil
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path
from xml.etree import ElementTree

import report

PROGRAM = sys.argv[1]
SKIPPED = 77
# Block b starts as a ends, so the peak is that of b and c: 5 MiB. Were the release second, it would be 8.
TRACE = "id,lower,upper,size\nb,4,9,4194304\na,0,4,3145728\nc,2,6,1048576\n"


class InFolder(unittest.TestCase):
    def setUp(self) -> None:
        self.folder = Path(tempfile.mkdtemp())
        self.addCleanup(shutil.rmtree, self.folder)

    def write(self, name: str, content: bytes) -> Path:
        path = self.folder / name
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(content)
        return path

    def bench(self, *arguments: str) -> "subprocess.CompletedProcess[str]":
        return subprocess.run([PROGRAM, *arguments], capture_output=True, encoding="utf-8", check=False)

    def tables(self, *arguments: str) -> report.Tables:
        done = self.bench(*arguments)
        if done.returncode == SKIPPED:
            self.skipTest("no device")
        self.assertEqual(done.returncode, 0, done.stderr)
        return report.read(self.write("results.tsv", done.stdout.encode()))


class TraceFiles(InFolder):
    def test_every_spelling_gives_the_same_trace(self) -> None:
        spellings = {
            "clean": TRACE,
            "byte order mark": "\ufeff" + TRACE,
            "CRLF": TRACE.replace("\n", "\r\n"),
            "no final newline": TRACE.rstrip(),
            "blank lines and spaces": "\n" + TRACE.replace(",", " , ").replace("\n", "\n\n"),
            "other columns": 'Size,x,Upper,Lower,ID\n"4194304",,9,4,"b, 2"\n3145728,,4,0,a\n1048576,,6,2,c\n',
        }
        for name, content in spellings.items():
            with self.subTest(name):
                path = self.write("a folder/my model.csv", content.encode())
                (row,) = self.tables("replay", f"--replay={path}")["traces"]
                self.assertEqual((row["Work"], row["Blocks"], row["Peak, bytes"]), ("my model", "3", "5242880"))

    def test_a_bad_file_is_refused_with_its_line(self) -> None:
        messages = {
            b"": "1: the trace ends without a block",
            b"0,0,4,16\n": "1: no column 'id'",
            TRACE.encode("utf-16"): "1: this is not UTF-8",
            TRACE.replace("\n", "\r").encode(): "1: a line ends with CR alone",
            f"{TRACE}d,0,4\n".encode(): "5: the header has 4 fields, but this line has 3",
            f"{TRACE}\nd,0,4,-1\n".encode(): "6: size is '-1'",
            f"{TRACE}d,0,4.5,1\n".encode(): "5: upper is '4.5'",
            f"{TRACE}d,0,4,0\n".encode(): "5: size is 0",
            f"{TRACE}d,0,4,{2**64}\n".encode(): f"5: size {2**64} is too large",
            f"{TRACE}d,4,4,1\n".encode(): "5: upper (4) must be above lower (4)",
        }
        for content, message in messages.items():
            with self.subTest(message):
                done = self.bench("replay", f"--replay={self.write('bad.csv', content)}")
                self.assertEqual(done.returncode, 1)
                self.assertIn(f"bad.csv:{message}", done.stderr)


class Pools(InFolder):
    def test_every_workload_runs_and_holds_what_it_needs(self) -> None:
        path = self.write("model.csv", TRACE.encode())
        tables = self.tables("--quick", "warm", "workloads", "replay", f"--replay={path}")
        works = {row["Work"] for row in tables["workloads"] + tables["replay"]}
        self.assertEqual(works, {"tokens", "growing", "pyramid", "patches", "phases", "spike", "model"})
        self.assertTrue(tables["warm"] and tables["one-launch"] and tables["release"])
        self.assertEqual({row["Peak, MiB"] for row in tables["replay"]}, {"5.00"})
        for row in tables["ways"]:
            if row["Way"] == "Bare stack":
                self.assertGreaterEqual(float(row["Held, repeating"]), 1)
                self.assertEqual(row["Allocations"], "0")


class Publishing(InFolder):
    def publish(self, *rows: str) -> dict[str, list[report.Row]]:
        """Takes rows with semicolons for tabs, and returns the page's tables."""
        head = ["run;Host;host;Sections;some", "devices;Runtime;HIP;Type;GPU;Device;made up"]
        results = self.write("results.tsv", "\n".join([*head, *rows]).replace(";", "\t").encode())
        command = [sys.executable, "-B", report.__file__, "--publish", f"--docs={self.folder}", str(results)]
        subprocess.run(command, capture_output=True, check=True)
        return report.published((self.folder / "benchmarks.md").read_text(encoding="utf-8"))

    def setUp(self) -> None:
        super().setUp()
        shutil.copy(report.DOCS / "benchmarks.md", self.folder)

    def test_a_run_replaces_only_its_own_tables(self) -> None:
        before = self.publish()
        kind = "Runtime;HIP;Kind;device memory"
        figures = "Work;tokens;From cold, ms;2.00;Repeating, ms;1.00;Held, repeating;1.50"
        after = self.publish(
            f"warm;{kind};Sizes;256 KiB;gpuscope;1234",
            f"workloads;{kind};{figures}",
            f"ways;{kind};Way;gpuscope;{figures}",
            f"ways;{kind};Way;PyTorch;{figures}",
        )
        self.assertEqual([row["gpuscope"] for row in after.pop("warm")], ["1,234"])
        self.assertEqual([row["Work"] for row in after.pop("workloads")], ["tokens"])
        self.assertEqual(after, {name: before[name] for name in after})
        self.assertIn("1.50×, PyTorch", ElementTree.parse(self.folder / "chart.svg").getroot().itertext())

    def test_a_missed_target_stays_until_it_is_met(self) -> None:
        target = "targets;Runtime;HIP;Measure;made up;Target;1000 times;Figure;1;Result;"
        before = self.publish()["missed"]
        self.publish(target + "**missed**")
        self.assertEqual(len(self.publish()["missed"]), len(before) + 1)
        self.assertEqual(self.publish(target + "met")["missed"], before)


if __name__ == "__main__":
    unittest.main(argv=[sys.argv[0], *sys.argv[2:]])
