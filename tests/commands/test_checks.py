import json
import os

import pytest

from devtools_mcp.dispatch.dispatcher import Dispatcher
from devtools_mcp.settings.schema import MAX_NAMED
from tests.commands.projects import PYTHON, declare, script_check
from tests.support import call, commit_all, fake_secret, trust, write

ECHO = "import sys; print(ascii(sys.argv[1:]))"


@pytest.mark.parametrize("path", ["", "--fix", "@options", "a b; $(c) {path}.py"])
def test_the_path_is_one_argument_and_never_an_option(root, path):
    script_check(write(root, {path or "x": ""}), ECHO, "{path}", "--in={path}", "{root} $HOME")
    given = f"./{path}" if path else "."
    assert call(root, "run_check", name="lint", path=path).data["output"] == ascii(
        [given, f"--in={given}", "{root} $HOME"]
    )


def test_a_pass_that_checked_no_file_says_so(root):
    def text_of_check(code, *words):
        return call(script_check(root, code, *words), "run_check", name="lint").text

    assert "NO FILES" in text_of_check("print('warning: No Python files found under the given path(s)')")
    assert "NO FILES" in text_of_check("", "src/**/*.ts")
    assert "NO FILES" not in text_of_check("print('Finished in 3ms on 10 files')", "src/**/*.ts")


def test_a_passing_check_uses_the_room_that_the_answer_has(root, view):
    table = "\n".join(f"module_{number:02}.py {'.' * 20} 100%" for number in range(42))
    result = call(script_check(root, f"print({table!r})"), "run_check", name="lint").data
    assert result["passed"] and result["output"] == table


@pytest.mark.parametrize(
    "after", ["'.' * 99 + '\\n'", "'lint.py:1:1: error: bad\\n'"], ids=["text", "problems"]
)
def test_a_check_that_aborts_at_the_memory_cap_says_so_whatever_is_printed_after_it(root, after):
    script = f"print('memory allocation of 4294967296 bytes failed'); print(({after}) * 1000); exit(134)"
    result = call(script_check(write(root, {"lint.py": ""}), script), "run_check", name="lint").data
    assert not result["passed"] and "memory_mb" in " ".join(result["notes"])


def test_the_path_is_contained(root, tmp_path):
    script_check(write(root, {".env": ""}), ECHO, "{path}")
    (root / "link").symlink_to(tmp_path, target_is_directory=True)
    refused = {"..": "outside_root", "link": "outside_root", ".env": "hidden", "--fix": "not_found"}
    assert {path: call(root, "run_check", name="lint", path=path).data["code"] for path in refused} == refused


@pytest.mark.parametrize(
    ("keys", "code", "words"),
    [
        ({"argv": ["{path}"]}, "invalid_settings", "cannot name the program"),
        ({"argv": ["ruff check ."]}, "invalid_settings", "no shell"),
        ({"argv": [""]}, "invalid_settings", "empty"),
        ({"argv": [PYTHON], "directory": ".."}, "invalid_settings", "outside"),
        ({"argv": ["no-such-linter"]}, "program_missing", "no-such-linter"),
    ],
)
def test_a_faulty_check_is_explained(root, keys, code, words):
    reply = call(declare(root, "checks.lint", **keys), "run_check", name="lint")
    assert reply.data["code"] == code and words in reply.text
    assert "Did you mean `lint`" in call(root, "run_check", name="lnt").text


def test_a_check_keeps_no_write_and_sees_no_secret(root):
    code = "import os; open('out.txt', 'w').write('x'); print(os.path.exists('.env')); raise SystemExit(3)"
    trust(script_check(write(root, {".env": "A=b"}), code, more='[grants]\nkeep = ["out.txt"]'))
    data = call(root, "run_check", name="lint").data
    assert (data["status"], data["passed"], data["exit_code"], data["output"]) == (
        "completed",
        False,
        3,
        "False",
    )
    assert not (root / "out.txt").exists()


def test_many_problems_are_bounded_and_the_rest_can_be_read(root):
    secret = fake_secret(3)
    code = f"""
        import os
        for n in range(1, 5001):
            print(f"{{os.getcwd()}}/src/a.py:{{n}}:1: E{{100 + n % 40}} é{{n}} {secret}")
        print("b.py:1: F821 rare")
        print(".env:1: not a file to point at")
        raise SystemExit(1)
    """
    script_check(write(root, {"src/a.py": "", "b.py": "", ".env": f"API_TOKEN={secret}"}), code)
    reply = call(root, "run_check", name="lint")
    data = reply.data
    assert max(len(json.dumps(data)), len(reply.text)) <= 8000 and "cut to size" not in reply.text
    assert (data["total"], data["truncated"], data["problems"][0]["file"]) == (5001, True, "src/a.py")
    assert secret not in reply.text and "b.py:1: F821 rare" in reply.text
    assert "src/a.py:4999: " in call(root, "read_job_output", job_id=data["job_id"], search="é4999").text
    narrowed = call(root, "run_check", name="lint", path="b.py")
    assert (narrowed.data["total"], narrowed.data["passed"]) == (
        1,
        False,
    ) and "5,000 problems" in narrowed.text


def test_a_hang_is_stopped(root):
    script_check(root, "import time; print('watching', flush=True); time.sleep(60)", timeout_seconds=0.7)
    data = call(root, "run_check", name="lint").data
    assert (data["status"], data["code"], data["passed"]) == ("failed", "timeout", False)
    assert "[checks.lint]" in data["next"]


def test_the_catalog_holds_the_most_names_allowed(root):
    names = [f"n{number:031}" for number in range(MAX_NAMED)]
    tables = [f'[checks.{n}]\nargv = ["a"]\n[actions.{n}]\nargv = ["a"]\napply_argv = ["a"]' for n in names]
    commit_all(
        write(root, {"devtools.toml": "\n".join([*tables, '[databases.dev]\nurl = "sqlite:///d.db"'])})
    )
    tools = {tool["name"]: tool for tool in Dispatcher(root).listing()}
    for name in ("run_check", "run_action"):
        assert tools[name]["inputSchema"]["properties"]["name"]["enum"] == names
    parts = [[tool[key] for key in ("name", "description", "inputSchema")] for tool in tools.values()]
    assert len(os.fsencode(json.dumps(parts, separators=(",", ":")))) <= 16_000
