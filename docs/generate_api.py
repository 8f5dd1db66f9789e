#!/usr/bin/env python3
"""Writes docs/api.md from the public headers. With --check, it only compares.

`/* # Title */` begins a section. A `/** */` comment covers the declarations that follow it, up to the next
blank line. A header's first comment introduces it. Names that end in `_` are private.
"""

import re
import sys
import textwrap
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
HEADERS = {"core.h": "Core", "opencl.h": "OpenCL", "hip.h": "HIP"}
COLUMNS = 110
SHORT_NAMES = "#ifndef GPUSCOPE_NO_SHORT_NAMES\n"
SITE = "const char *site, "
INTRODUCTION = """# API reference

`docs/generate_api.py` writes this page from the headers. Each call is shown in its `arena_*` form, which adds
the call site."""

TOKEN = re.compile(
    r"""(?P<blank>\n[ ]*(?=\n))
      | /\*\*(?P<comment>.*?)\*/
      | /\*[ ]\#[ ](?P<section>.*?)[ ]\*/
      | /\*.*?\*/ | extern[ ]"C"[ ]\{ | \}
      | (?P<directive>\#(?:\\\n|[^\n])*)
      | (?P<declaration>\w[^;{]*(?:;|\{[^\n]*\}[^\n]*|\{.*?\n\}[^\n]*))""",
    re.DOTALL | re.VERBOSE,
)
MACRO = re.compile(r"#define (?P<name>\w+)(?P<parameters>\(.*?\))? ?(?P<body>.*)")


@dataclass
class Entry:
    comment: str
    declarations: list[str] = field(default_factory=list)


def one_line(code: str) -> str:
    return " ".join(code.replace("\\\n", " ").split())


def prose(comment: str) -> str:
    return re.sub(r"\n \* ?", "\n", comment).strip()


def declared_name(code: str) -> str:
    """The name that a macro, function, variable or type introduces."""
    for pattern in r"#define (\w+)", r"\} (\w+);$", r"^(?:enum|struct|union) (\w+)", r"(\w+)(?:\)?\(|\[|;| =)":
        if found := re.search(pattern, code):
            return found[1]
    raise SystemExit(f"cannot read the declaration {code}")


class Header:
    def __init__(self, file: str) -> None:
        self.file = file
        self.problems: list[str] = []
        self.documented: set[str] = set()
        text = (ROOT / "include" / "gpuscope" / file).read_text(encoding="utf-8")
        self.code, _, short_names = text.partition(SHORT_NAMES)
        lines = (one_line(line) for line in short_names.replace("\\\n", " ").splitlines())
        self.unclaimed = {macro["name"]: macro["body"] for line in lines if (macro := MACRO.match(line))}

    def claim_short_name(self, name: str, body: str = "") -> tuple[str, str]:
        """The arena_* macro that calls `name` or has the same body, and its body; or two empty strings."""
        for short, expansion in self.unclaimed.items():
            if expansion.startswith(name + "(") or expansion == body:
                return short, self.unclaimed.pop(short)
        return "", ""

    def show_macro(self, code: str) -> str:
        macro = MACRO.match(one_line(code))
        assert macro
        short, _ = self.claim_short_name(macro["name"], macro["body"])
        return f"#define {short or macro['name']}{macro['parameters'] or ''}"

    def show_function(self, name: str, code: str) -> str:
        code = re.sub(r"GPUSCOPE_API_ | GPUSCOPE_PRINTF_\(.*?\)", "", one_line(code))
        short, expansion = self.claim_short_name(name)
        if not short and "gpuscope_arena *" in code:
            self.problems.append(f"{name} has no arena_* macro")
        elif ("GPUSCOPE_HERE" in expansion) != (SITE in code):
            self.problems.append(f"{short or name} and its site parameter do not agree")
        code = code.replace(name + "(", (short or name) + "(").replace(SITE, "")
        # Lines break only between parameters.
        glued = re.sub(r"(?<!,) ", "\0", code)
        lines = textwrap.wrap(glued, COLUMNS, subsequent_indent=" " * (code.index("(") + 1))
        return "\n".join(lines).replace("\0", " ")

    def add(self, code: str, entry: Entry | None) -> None:
        name = declared_name(code)
        is_macro = code.startswith("#")
        is_foreign = is_macro and not re.match(r"gpuscope_|arena_", name, re.IGNORECASE)
        is_guard = name == f"GPUSCOPE_{self.file.upper().replace('.', '_')}"
        if name.endswith("_") or is_foreign or is_guard or name in self.documented:
            return
        if is_macro:
            code = self.show_macro(code)
        elif code.startswith("GPUSCOPE_API_"):
            code = self.show_function(name, code)
        if entry and entry.comment:
            self.documented.add(name)
            entry.declarations.append(code)
        else:
            self.problems.append(f"{name} is not documented")

    def parts(self) -> Iterator[str | Entry]:
        entry = None
        for token in TOKEN.finditer(self.code):
            if token["blank"]:
                entry = None
            elif token["section"]:
                yield f"### {token['section']}"
            elif token["comment"] and token.start() == 0:
                yield prose(token["comment"])
            elif token["comment"]:
                entry = Entry(prose(token["comment"]))
                yield entry
            elif token["declaration"] or token[0].startswith("#define"):
                self.add(token[0], entry)
        self.problems += [f"{name} is not documented" for name in self.unclaimed]

    def paragraphs(self) -> Iterator[str]:
        yield f"## {HEADERS[self.file]}: `<gpuscope/{self.file}>`"
        # An entry is complete only once the parts after it have been read.
        for part in list(self.parts()):
            if isinstance(part, str):
                yield part
            elif part.declarations:
                yield "\n".join(["```c", *part.declarations, "```"])
                yield part.comment


def main() -> None:
    if sys.argv[1:] not in ([], ["--check"]):
        sys.exit("usage: generate_api.py [--check]")
    headers = [Header(file) for file in HEADERS]
    text = "\n\n".join([INTRODUCTION, *(part for header in headers for part in header.paragraphs())]) + "\n"
    if problems := [f"{header.file}: {problem}" for header in headers for problem in header.problems]:
        sys.exit("\n".join(problems))
    page = ROOT / "docs" / "api.md"
    if not sys.argv[1:]:
        page.write_text(text, encoding="utf-8")
    elif not page.exists() or page.read_text(encoding="utf-8") != text:
        sys.exit("docs/api.md is stale: run docs/generate_api.py")


if __name__ == "__main__":
    main()
