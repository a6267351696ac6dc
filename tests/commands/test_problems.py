import json

import pytest

from devtools_mcp.commands.grouping import fit, tally
from devtools_mcp.commands.problems import Problem, read_problems


def read(text):
    found = read_problems(text.split("\n"), lambda path: path if path in ("a.c", "my file.c") else None)
    return [(each.file, each.line, each.message) for each in found]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("my file.c:3:1: error: bad\n    3 | int x\n      |     ^", [("my file.c", 3, "error: bad")]),
        ("a.c:3: error: bad\r\na.c:3: note: why\r\n", [("a.c", 3, "error: bad\nnote: why")]),
        ("a.c:4: note: Revealed type", [("a.c", 4, "note: Revealed type")]),
        ("a.c: error: Duplicate module", [("a.c", None, "error: Duplicate module")]),
        ("::error title=r/x,file=a.c,line=2,col=1::one%25", [("a.c", 2, "error: one% [r/x]")]),
        ("[warn] a.c\n[warn] Code style issues found", [("a.c", None, "The file is not formatted")]),
        ("error: bad\n --> a.c:1:2\nnote: here\n --> a.c:9:1", [("a.c", 1, "error: bad")]),
        ("12:30:45: started\nhttp://localhost:80: up\nother.c:1: error: not ours", []),
    ],
)
def test_forms(text, expected):
    assert read(text) == expected


def test_a_rare_rule_and_errors_are_not_crowded_out():
    problems = [Problem("a.c", line, f"warning: W100 name{line}") for line in range(1, 500)]
    problems += [Problem("a.c", line, f"E501 too long ({line})") for line in range(1, 500)]
    problems += [Problem("b.c", line, "F821 undefined") for line in range(1, 21)]
    entries, cut = fit(problems, 1500)
    assert cut and len(json.dumps(entries)) <= 1500
    assert (entries[-1]["message"], entries[-1]["count"], entries[-1]["also"][0]) == (
        "F821 undefined",
        20,
        "b.c:2",
    )
    assert tally(problems) == {"W100": 499, "E501": 499, "F821": 20}
    assert not fit(problems[-20:], 1500)[1]


@pytest.mark.parametrize(
    "form",
    [
        "a.c\n  1:{}  error  Missing space  style/space",
        "a.c:1:{}: E225 missing space",
        "a.c(1,{}): error TS2304: Cannot find name 'x'.",
        "error: bad\n --> a.c:1:{}\n",
        "::error file=a.c,line=1,col={}::bad",
    ],
)
def test_equal_problems_on_one_line_count_once_for_each_column(form):
    assert len(read("\n".join(form.format(column) for column in (4, 9, 4)))) == 2
