"""run_tests and list_tests on real pytest, in the real sandbox."""

import json
import os
import socket
import sys

import pytest

from tests.support import call, fake_secret, user_config, write
from tests.testing.projects import run_into_hang

MIXED = """
    import pytest
    from lib import half

    @pytest.mark.parametrize("n", [1, 3, 5])
    def test_odd(n):
        half(n)

    def test_even():
        print("halving four")
        assert half(4) == 2

    @pytest.mark.skip
    def test_skipped(): ...

    @pytest.mark.xfail
    def test_expected(): assert 0
"""
LIB = """
    def half(n):
        if n % 2:
            raise ValueError(f"{n} is odd")
        return n // 2
"""


def run(root, **arguments):
    reply = call(root, "run_tests", **arguments)
    assert not reply.is_error, reply.text
    assert len(reply.text) <= 8000 and len(json.dumps(reply.data)) <= 8000
    return reply.data


def counts(passed=0, failed=0, errors=0, skipped=0):
    return {"passed": passed, "failed": failed, "errors": errors, "skipped": skipped}


def test_failures_are_grouped_and_followed_from_run_to_run(python_root):
    write(python_root, {"lib.py": LIB, "tests/test_lib.py": MIXED, "pytest.ini": "[pytest]\naddopts = -qq"})
    reply = call(python_root, "run_tests")
    first = reply.data
    ids = [f"tests/test_lib.py::test_odd[{n}]" for n in (1, 3, 5)]
    assert (first["status"], first["passed"], first["exit_code"]) == ("completed", False, 1)
    assert (first["counts"], first["xfailed"]) == (counts(1, 3, 0, 1), 1)
    source = 'raise ValueError(f"{n} is odd")'
    cause = {"message": "ValueError: 1 is odd", "file": "lib.py", "line": 3, "source": source}
    assert first["failures"] == [{**cause, "count": 3, "tests": ids, "locals": {"n": "1"}}]
    assert first["root"] == str(python_root) and first["interpreter"].startswith(".venv/")
    assert all(part in reply.text for part in ("lib.py:3", source, ids[0], first["job_id"], first["sandbox"]))

    whole = call(python_root, "read_job_output", job_id=first["job_id"]).data["content"]
    one = call(python_root, "read_job_output", job_id=first["job_id"], test=ids[1]).data["content"]
    assert "5 is odd" in whole and "halving four" in whole
    assert "3 is odd" in one and "5 is odd" not in one

    write(python_root, {"lib.py": LIB.replace("n % 2", "n > 3")})
    again = run(python_root, only="failed")
    assert (again["counts"], again["newly_fixed"], again["newly_failing"]) == (counts(2, 1), ids[:2], [])
    assert run(python_root)["newly_failing"] == ["tests/test_lib.py::test_even"]


def test_only_failed_with_nothing_failing_is_no_pass(python_root):
    write(python_root, {"test_a.py": "def test_a(): ..."})
    result = run(python_root, only="failed")
    assert not result["passed"] and "No test is known to be failing" in result["notes"][0]


def test_a_stale_failed_id_does_not_stop_the_others(python_root):
    write(python_root, {"test_a.py": "def test_a(): assert 0\ndef test_b(): assert 0"})
    run(python_root)
    write(python_root, {"test_a.py": "def test_b(): ...\ndef test_c(): assert 0"})
    assert run(python_root, only="failed")["counts"] == counts(passed=1, failed=1)


def test_list_tests_runs_none(python_root):
    write(python_root, {"lib.py": LIB, "tests/test_lib.py": MIXED})
    listing = call(python_root, "list_tests", name="ODD").data
    assert listing["tests"] == [f"tests/test_lib.py::test_odd[{n}]" for n in (1, 3, 5)]
    assert (listing["total"], listing["failures"]) == (3, [])


def test_a_long_listing_says_how_to_read_on(python_root):
    write(
        python_root,
        {"test_a.py": "import pytest\n@pytest.mark.parametrize('n', range(900))\ndef test_a(n): ..."},
    )
    listing = call(python_root, "list_tests").data
    shown = len(listing["tests"])
    assert listing["total"] == 900 and listing["truncated"] and f"start_line={shown + 1}" in listing["next"]
    rest = call(python_root, "read_job_output", job_id=listing["job_id"], start_line=shown + 1).data
    assert rest["content"].startswith(f"test_a.py::test_a[{shown}]\n")


def test_a_name_that_matches_nothing_offers_close_ones(python_root):
    write(python_root, {"test_a.py": "def test_login(): ...\ndef test_other(): ..."})
    result = run(python_root, name="logni")
    assert (
        not result["passed"]
        and "No tests ran" in result["next"]
        and "test_a.py::test_login" in result["next"]
    )
    assert "test_other" not in result["next"]


def test_awkward_ids_can_be_sent_back(python_root):
    values = ["a::b", "(0, 1]", "x y", "a", "é"]
    source = (
        f"import pytest\n@pytest.mark.parametrize('v', {values})\n"
        "def test_v(v): raise type(v, (Exception,), {})"
    )
    write(python_root, {"t[1]/test_a.py": source})
    ids = [test for failure in run(python_root)["failures"] for test in failure["tests"]]
    assert len(ids) == len(values)
    for test in ids:
        result = run(python_root, test_path=test)
        assert (result["counts"], result["failures"][0]["tests"]) == (counts(failed=1), [test])


@pytest.mark.parametrize(
    "body",
    [
        "import unittest\nclass T(unittest.TestCase):\n def test_s(self):\n  for n in (1, 2):\n"
        "   with self.subTest(n=n): self.assertEqual(n, 1)",
        "def test_s(subtests):\n for n in (1, 2):\n  with subtests.test(n=n): assert n == 1",
    ],
    ids=["unittest", "fixture"],
)
def test_a_failed_subtest_fails_its_test_and_is_named(python_root, body):
    result = run(write(python_root, {"test_a.py": body}))
    assert result["counts"] == counts(failed=1) and len(result["failures"]) == 1
    assert "n=2" in result["failures"][0]["message"]


@pytest.mark.parametrize(
    ("files", "blamed"),
    [
        ({"test_a.py": "import os\ndef test_a(): ...\ndef test_b(): os._exit(0)"}, "test_a.py::test_b"),
        (
            {"test_a.py": "import pytest\ndef test_a(): ...\ndef test_b(): pytest.exit('x', returncode=0)"},
            "test_b",
        ),
        ({"test_a.py": "def test_a(): ...", "pytest.ini": "[pytest]\naddopts = --collect-only"}, "no result"),
        ({"test_a.py": "import pytest\n@pytest.mark.skip\ndef test_a(): ..."}, "skipped"),
    ],
    ids=["os._exit", "pytest.exit", "collect-only", "all skipped"],
)
def test_exit_zero_alone_is_no_pass(python_root, files, blamed):
    reply = call(write(python_root, files), "run_tests")
    assert (reply.data["exit_code"], reply.data["passed"]) == (0, False) and blamed in reply.text


def test_a_failed_exit_with_no_failed_test_shows_the_output(python_root):
    hook = "def pytest_sessionfinish(session):\n print('coverage too low'); session.exitstatus = 1"
    result = run(write(python_root, {"test_a.py": "def test_a(): ...", "conftest.py": hook}))
    assert not result["passed"] and "coverage too low" in result["output"]


def test_files_that_do_not_load_leave_the_others_running(python_root):
    files = {
        "test_a.py": "def test_a(): ...",
        "test_b.py": "import lib",
        "lib.py": "\ndef f(:\n",
        "test_c.py": "import gone",
    }
    result = run(write(python_root, files))
    assert result["counts"] == counts(passed=1, errors=2)
    places = {(each["file"], each["line"], each["message"].partition(":")[0]) for each in result["failures"]}
    assert places == {("lib.py", 1, "SyntaxError"), ("test_c.py", 1, "ModuleNotFoundError")}


def test_a_broken_conftest_is_located_and_can_be_rerun(python_root):
    write(
        python_root, {"tests/test_a.py": "def test_a(): ...", "tests/conftest.py": "import os\nimport gone"}
    )
    failure = run(python_root)["failures"][0]
    assert (failure["file"], failure["line"], failure["source"]) == ("tests/conftest.py", 2, "import gone")
    write(python_root, {"tests/conftest.py": ""})
    assert run(python_root, only="failed")["passed"]


def test_a_file_named_like_an_option_stays_a_path(python_root):
    write(
        python_root,
        {"@args/test_a.py": "def test_a(): ...", "-x/test_b.py": "def test_b(): ...", "args": "--co"},
    )
    assert (
        run(python_root, test_path="@args")["counts"]
        == run(python_root, test_path="-x")["counts"]
        == counts(1)
    )


def test_addopts_cannot_stop_early_or_wait_for_a_person(python_root):
    tests = "def test_a(): input()\ndef test_b(): assert 0\ndef test_c(): ..."
    options = "[pytest]\naddopts = -s -x --pdb --strict-config -p no:cacheprovider"
    write(python_root, {"test_a.py": tests, "pytest.ini": options})
    result = run(python_root)
    assert result["counts"] == counts(1, 2) and result["failures"][0]["message"].startswith("EOFError")
    assert (run(python_root, fail_fast=True)["counts"]) == counts(failed=1)


def test_xdist_and_reruns_count_each_test_once(python_root):
    tests = """
        import os, pathlib, pytest
        def test_ok(): ...
        def test_bad(): raise KeyError("k")
        def test_crash(): os.abort()
        @pytest.mark.flaky(reruns=2)
        def test_flaky():
            seen = pathlib.Path("seen")
            first, _ = not seen.exists(), seen.touch()
            assert not first
    """
    result = run(write(python_root, {"test_a.py": tests, "pytest.ini": "[pytest]\naddopts = -n 2"}))
    assert result["counts"] == counts(2, 2)
    by_test = {each["tests"][0]: each for each in result["failures"]}
    assert (
        by_test["test_a.py::test_bad"]["line"] == 3
        and "crashed" in by_test["test_a.py::test_crash"]["message"]
    )


def test_process_pools_work(python_root):
    test = (
        "from concurrent.futures import ProcessPoolExecutor as P\n"
        "def test_a():\n with P(2) as p: assert p.submit(abs, -1).result() == 1"
    )
    assert run(write(python_root, {"test_a.py": test}))["passed"]


@pytest.mark.skipif(sys.platform == "win32", reason="no stack dump on request")
def test_a_hang_names_the_test_and_the_line_and_keeps_results(python_root):
    tests = (
        "import lib\ndef test_a(): ...\ndef test_b(): assert 0\ndef test_c(): lib.spin()\ndef test_d(): ..."
    )
    lib = "import re\ndef spin():\n    re.match('(a+)+$', 'a' * 99 + 'b')"
    result = run_into_hang(write(python_root, {"test_a.py": tests, "lib.py": lib}))
    hang = result["failures"][0]
    assert (result["status"], result["code"], result["counts"]) == ("failed", "timeout", counts(1, 1))
    assert (hang["tests"], hang["file"], hang["line"]) == (["test_a.py::test_c"], "lib.py", 3)
    assert "re.match" in hang["source"] and "timeout_seconds" in result["next"]


@pytest.mark.skipif(sys.platform == "win32", reason="ctypes turns the fault into an exception")
def test_a_crash_names_the_test_and_keeps_results(python_root):
    tests = "import ctypes\ndef test_a(): ...\ndef test_b():\n    ctypes.string_at(0)"
    result = run(write(python_root, {"test_a.py": tests}))
    crash = result["failures"][0]
    assert (result["status"], result["code"], result["counts"]) == ("failed", "crashed", counts(1))
    assert (crash["tests"], crash["line"]) == (["test_a.py::test_b"], 4) and "SIGSEGV" in crash["message"]


def test_a_thread_that_outlives_the_run_is_reaped(python_root):
    test = "import threading, time\ndef test_a(): threading.Thread(target=time.sleep, args=[600]).start()"
    result = run(write(python_root, {"test_a.py": test}))
    assert result["passed"] and any("not yet exited" in note for note in result["notes"])


def test_an_edit_of_the_same_size_in_the_same_second_is_seen(python_root):
    write(python_root, {"lib.py": "V=1\n", "test_a.py": "import lib\ndef test_a(): assert lib.V == 1"})
    before = (python_root / "lib.py").stat()
    assert run(python_root)["passed"]
    write(python_root, {"lib.py": "V=2\n"})
    os.utime(python_root / "lib.py", ns=(before.st_atime_ns, before.st_mtime_ns))
    assert "assert 2 == 1" in run(python_root)["failures"][0]["message"]


def test_exceptions_that_a_test_client_swallows_are_the_cause(python_root):
    tests = """
        import logging, types, lib
        def invoke():
            try: lib.half(1)
            except ValueError as error: return types.SimpleNamespace(exception=error, code=1)
        def test_held():
            result = invoke()
            assert result.code == 0
        def test_logged():
            try: lib.half(3)
            except ValueError: logging.exception("request failed")
            assert 500 == 200
    """
    (failure,) = run(write(python_root, {"test_a.py": tests, "lib.py": LIB}))["failures"]
    assert (failure["file"], failure["line"], failure["count"]) == ("lib.py", 3, 2)


def test_the_diff_is_whole_though_pytest_would_cut_it(python_root):
    test = (
        "def test_a():\n a = {n: n for n in range(40)}\n assert a == {**a, **{n: -n for n in range(20, 32)}}"
    )
    message = run(write(python_root, {"test_a.py": test}))["failures"][0]["message"]
    assert "31: -31" in message and "use -v" not in message.lower()


def test_hundreds_of_failures_from_three_bugs_fit_in_4000_characters(python_root):
    lib = "def a(): raise KeyError('a')\ndef b(): return 1 / 0\ndef c(): return None.c"
    tests = "import lib, pytest\n" + "".join(
        f"@pytest.mark.parametrize('n', range(150))\ndef test_{name}(n): lib.{name}()\n" for name in "abc"
    )
    reply = call(write(python_root, {"lib.py": lib, "test_a.py": tests}), "run_tests")
    assert [(each["line"], each["count"]) for each in reply.data["failures"]] == [
        (1, 150),
        (2, 150),
        (3, 150),
    ]
    assert max(len(reply.text), len(json.dumps(reply.data))) < 4000


def test_ids_start_at_the_root_when_pytest_has_its_own(python_root):
    write(python_root, {"api/pytest.ini": "[pytest]", "api/test_a.py": "def test_a(): assert 0"})
    (test,) = run(python_root, test_path="api")["failures"][0]["tests"]
    assert test == "api/test_a.py::test_a" and run(python_root, test_path=test)["counts"] == counts(failed=1)


def test_the_sandbox_is_named_when_it_is_the_likely_cause(python_root):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
        tests = f"""
            import os, socket
            def test_port(): socket.create_connection(("127.0.0.1", {port}))
            def test_env(): open(".env").read()
            def test_snapshot():
                os.mkdir("__snapshots__")
                open("__snapshots__/a.txt", "w").write("new")
        """
        notes = "\n".join(run(write(python_root, {"test_a.py": tests, ".env": "A=1"}))["notes"])
    for hint in (f"ports = [{port}]", 'reveal = [".env"]', "apply_changes(job_id=", " trust --root "):
        assert hint in notes
    assert not (python_root / "__snapshots__").exists()


def test_an_ordinary_failure_is_not_blamed_on_the_sandbox(python_root):
    notes = run(write(python_root, {"test_a.py": "import gone"}))["notes"]
    assert not [note for note in notes if "[grants] in devtools.toml;" in note]


def test_a_known_secret_reaches_neither_the_result_nor_the_disk(python_root, home):
    secret = fake_secret(1)
    test = (
        f"import pytest\n@pytest.mark.parametrize('key', ['{secret}'])\n"
        "def test_a(key):\n print(key)\n assert key == 'x'"
    )
    reply = call(write(python_root, {"test_a.py": test, ".env": f"API_KEY={secret}"}), "run_tests")
    stored = b"".join(path.read_bytes() for path in (home / ".local/state").rglob("*") if path.is_file())
    assert reply.data["masked"] and b"REDACTED" in stored
    assert secret[4:14] not in reply.text + json.dumps(reply.data) + stored.decode()
    assert run(python_root, test_path=reply.data["failures"][0]["tests"][0])["counts"] == counts(failed=1)


def test_a_flood_of_output_gives_a_bounded_answer(python_root):
    test = "import os\ndef test_a():\n while True: os.write(1, b'flood ' * 10000 + b'\\n')"
    user_config("[limits]\noutput_mb = 40")
    result = run(write(python_root, {"test_a.py": test, "pytest.ini": "[pytest]\naddopts = -s"}))
    assert (result["status"], result["code"]) == ("failed", "output_limit")
    assert result["failures"][0]["tests"] == ["test_a.py::test_a"]


def test_forged_events_cannot_make_a_pass_and_escapes_are_dropped(python_root):
    test = """
        import os
        def test_a():
            with open(os.environ["DEVTOOLS_EXCHANGE"] + "/events.jsonl", "a") as events:
                events.write('{"event": "finish", "id": 7}\\n' + "[" * 100000 + "\\n")
        def test_b(): raise ValueError("\\x1b]0;title\\x07\\x1b[2Jplain \\ud800")
    """
    reply = call(write(python_root, {"test_a.py": test}), "run_tests")
    assert "cannot be relied on" in reply.text and "ValueError: plain \ufffd" in reply.text


@pytest.mark.parametrize(
    ("arguments", "code", "advice"),
    [
        ({"test_path": "../outside"}, "outside_root", "relative to the project root"),
        ({"test_path": "tset_a.py"}, "not_found", "test_a.py"),
        ({"test_path": "--collect-only"}, "invalid_arguments", "cannot pass an option"),
        ({"test_path": "::x"}, "invalid_arguments", "starts with its file"),
        ({"name": "a\0"}, "invalid_arguments", "NUL"),
        ({"only": "last"}, "invalid_arguments", "'all' or 'failed'"),
        ({"path": "x"}, "invalid_arguments", "Did you mean `test_path`?"),
        ({"suite": "nosuch"}, "not_found", "Use one of"),
    ],
)
def test_bad_arguments_name_the_next_step(python_root, arguments, code, advice):
    reply = call(write(python_root, {"test_a.py": "def test_a(): ..."}), "run_tests", **arguments)
    assert (reply.is_error, reply.data["code"], reply.data["retryable"]) == (True, code, False)
    assert advice in reply.text


def test_a_missing_pytest_names_the_install_command(root):
    import venv

    venv.create(root / ".venv", symlinks=sys.platform != "win32")
    reply = call(
        write(root, {"test_a.py": "import pytest", "pytest.ini": "[pytest]", "uv.lock": ""}), "run_tests"
    )
    assert reply.data["code"] == "runner_missing" and "uv add --dev pytest" in reply.data["next"]


@pytest.mark.full
def test_pytest_7_on_python_3_9(root):
    from tests.support import CHECKOUT, add_environment, missing

    oldest = CHECKOUT / ".tools" / "oldest-python"
    add_environment(root, source=oldest) if oldest.exists() else missing("Python 3.9 with pytest 7")
    tests = MIXED + "\n    def test_diff():\n        assert list(range(30)) == list(range(1, 31))\n"
    result = run(
        write(root, {"lib.py": LIB, "test_a.py": tests, "test_b.py": "import gone", "sub/conftest.py": ""})
    )
    assert "Python 3.9" in result["interpreter"] and result["counts"] == counts(1, 4, 1, 1)
    assert {(each["file"], each["line"]) for each in result["failures"]} == {
        ("lib.py", 3),
        ("test_b.py", 1),
        ("test_a.py", 19),
    }
    assert run(root, test_path="test_a.py::test_odd[3]")["counts"] == counts(failed=1)
