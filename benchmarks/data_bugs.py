"""For benchmarks.causes: bugs that only some data sets off, and whether an answer holds that data."""

import json
import os
import re
import subprocess
from pathlib import Path
from typing import NamedTuple

from benchmarks.harness import finished, server
from benchmarks.projects import Bug, planted
from tests.support import write

TAIL = 8000
SHORTEST_VALUE = 5  # characters of its repr

# A pytest plugin that gives the right answer: the variable's repr in each failure, in the bug's function.
WITNESS = """
    import json, os, traceback

    file, variable, into = json.loads(os.environ["WITNESS"])  # now, as tests replace the environment

    def pytest_runtest_makereport(call):
        frames, error = [], call.excinfo and call.excinfo.value
        while error is not None:
            frames += [frame for frame, _ in traceback.walk_tb(error.__traceback__)]
            error = error.__context__
        for frame in reversed(frames):
            if frame.f_code.co_filename.endswith(file) and variable in frame.f_locals:
                with open(into, "a") as values:
                    print(json.dumps(repr(frame.f_locals[variable])), file=values)
                return
"""


class DataBug(NamedTuple):
    what: str
    bug: Bug
    variable: str  # holds the offending value
    tests: str


DATA_BUGS = {
    "click": [
        DataBug(
            "a file name in bytes",
            Bug(
                "src/click/utils.py", "if isinstance(filename, bytes):", "if isinstance(filename, bytearray):"
            ),
            "filename",
            "tests/test_utils/test_format_filename.py",
        ),
        DataBug(
            "a text that ends with a period",
            Bug("src/click/utils.py", "(i == last_index or not words", "(not words"),
            "word",
            "tests/test_utils/test_make_default_short_help.py",
        ),
        DataBug(
            "a quote that is not closed",
            Bug(
                "src/click/shell_completion.py",
                "out.extend(lex)\n    except ValueError",
                "out.extend(lex)\n    except KeyError",
            ),
            "string",
            "tests/test_parser.py",
        ),
        DataBug(
            "a colour of four numbers",
            Bug("src/click/termui.py", "and len(color) == 3", "and len(color) >= 3"),
            "color",
            "tests/test_utils/test_style.py",
        ),
    ],
    "attrs": [
        DataBug(
            "a version of three parts",
            Bug("src/attr/_version_info.py", "if len(v) == 3:", "if len(v) == 2:"),
            "s",
            "tests/test_version_info.py",
        ),
    ],
    "flask": [
        DataBug(
            "a setting that is not JSON",
            Bug("src/flask/config.py", "except Exception:", "except TypeError:"),
            "value",
            "tests/test_config.py",
        ),
        DataBug(
            "a setting nested twice",
            Bug("src/flask/config.py", "*parts, tail = key", "parts, tail = key"),
            "key",
            "tests/test_config.py",
        ),
        DataBug(
            "a view that returns a pair",
            Bug("src/flask/app.py", "if len_rv == 3:", "if len_rv >= 2:"),
            "rv",
            "tests/test_basic.py",
        ),
        DataBug(
            "a dict with one plain key",
            Bug("src/flask/json/tag.py", "if key not in self.tags:", "if not key:"),
            "value",
            "tests/test_json_tag.py",
        ),
        DataBug(
            "a Decimal in JSON",
            Bug("src/flask/json/provider.py", "(decimal.Decimal, uuid.UUID)", "uuid.UUID"),
            "o",
            "tests/test_json.py",
        ),
    ],
}


def print_table(roots: dict[str, Path], folder: Path) -> None:
    """A cell says whether the value is shown, and the size of the whole answer."""
    write(folder / "plugin", {"witness.py": WITNESS})
    print("| project, data | ours | `pytest -q` | `pytest -l` |\n|---|---|---|---|")
    found = []
    for project, root in roots.items():
        for case in DATA_BUGS[project]:
            values, answers = _answers(root, case, folder / "plugin")
            shown = [_shows(answer[-TAIL:], case.variable, values) for answer in answers]
            cells = [
                f"{'yes' if is_shown else 'no'}, {len(answer.encode()):,} bytes"
                for is_shown, answer in zip(shown, answers, strict=True)
            ]
            print(f"| {project}, {case.what} | {' | '.join(cells)} |", flush=True)
            found.append(shown)
    totals = [f"{sum(column)} of {len(found)}" for column in zip(*found, strict=True)]
    print(f"| all | {' | '.join(totals)} |")


def _shows(answer: str, variable: str, values: list[str]) -> bool:
    """A short value, such as `1`, is in any output by chance. It counts only after its variable's name."""
    for value in values:
        name = "" if len(value) >= SHORTEST_VALUE else rf"\b{variable} += "
        if re.search(name + re.escape(value), answer):
            return True
    return False


def _answers(root: Path, case: DataBug, plugin: Path) -> tuple[list[str], list[str]]:
    """The offending values, then our text and what pytest prints with -q and with -l."""
    record = plugin / "values.jsonl"
    record.write_text("")
    witness = json.dumps([case.bug.file, case.variable, str(record)])
    env = {**os.environ, "PYTHONPATH": str(plugin), "WITNESS": witness}
    env["PYTHONDONTWRITEBYTECODE"] = "1"  # Python misses an edit that keeps the size, within one second

    def bare(*options: str) -> str:
        argv = [str(root / ".venv/bin/pytest"), *options, case.tests]
        done = subprocess.run(argv, cwd=root, env=env, capture_output=True, text=True)
        assert done.returncode == 1, done.stdout  # tests failed, and pytest itself did not
        return done.stdout

    with planted(root, [case.bug]), server(root) as client:
        job = finished(client, "run_tests", test_path=case.tests)["job_id"]
        reply = client.request("tools/call", {"name": "get_job", "arguments": {"job_id": job}})
        answers = [reply["result"]["content"][0]["text"], bare("-q", "-p", "witness"), bare("-l")]
    values = [json.loads(line) for line in record.read_text().splitlines()]
    assert values, f"no test fails on {case.what}"
    return values, answers
