"""A JUnit report gives sound cases or a named refusal, and a linter's output gives sound problems."""

import tempfile
from pathlib import Path

from devtools_mcp.commands.problems import read_problems
from devtools_mcp.guest.junit.report import BadReport, read_cases

SEEDS = [
    b"""<?xml version="1.0" encoding="UTF-8"?>
<testsuites><testsuite name="s" file="a.php">
<testcase name="a" classname="A" line="3"><failure type="x.E" message="no">a
b</failure><system-out><![CDATA[said]]></system-out></testcase>
<testcase name="b" status="notrun"><skipped/></testcase>
<error message="setup"/>
</testsuite></testsuites>""",
    '<testsuite xmlns="x"><testcase name="a"/></testsuite>'.encode("utf-16"),
    b"""a.py:1:2: E501 too long
    more
a.py(3,4): error TS2304: no
error[E0308]: no
 --> a.py:5:6
  | ^^^ here
a.py
  7:8  warning  unused  no-unused
::error file=a.py,line=9,title=t::no%0A
Would reformat: a.py""",
]
WORDS = [
    *(b'<!DOCTYPE a [<!ENTITY e "x">]>', b"&e;", b"&#27;", b"&#xd800;", b"<testsuite>", b"</testsuite>"),
    *(b"<failure/>", b"\x1b", b"\xff", b"\n", b":", b"0", b"\xd9\xa3", b"hex", b"idna", b"unicode_escape"),
]


def check(data):
    for problem in read_problems(data.decode(errors="replace").split("\n"), {"a.py": "a.py"}.get):
        assert problem.file == "a.py" and (problem.line is None or problem.line > 0)
        assert len(problem.rule) <= 60
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "report.xml")).write_bytes(data)
        try:
            cases = read_cases(str(path))
        except BadReport as refusal:
            assert str(refusal)
            return
    for case in cases:
        assert case.name and case.outcome in ("passed", "failed", "error", "skipped")
        assert bool(case.message) == (case.outcome in ("failed", "error"))
