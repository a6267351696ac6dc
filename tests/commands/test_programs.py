"""run_program: what it runs, what it says, and what a program cannot reach."""

import json
import os
import shutil
import socket
import sqlite3
import sys

import pytest

from devtools_mcp.dispatch.dispatcher import Dispatcher
from tests.changes.helpers import PYTHON, kinds, run
from tests.sandbox.decoys import arrived
from tests.support import call, commit_all, fake_secret, git, require, trust, user_config, write

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="it has no sandbox, so no run_program")

SECRET = fake_secret("program")


def test_argv_input_directory_and_env_arrive_as_they_are(root):
    write(root, {"sub/a": ""})
    code = "import json, os, sys\n"
    code += "print(json.dumps([sys.argv[1:], len(sys.stdin.read()), os.listdir(), os.getenv('A')]))"
    words = ["$HOME", "*", "a b", "", "é"]
    ran = run(root, PYTHON, "-c", code, *words, directory="sub", input="é" * 300_000, env={"A": "$B"})
    assert json.loads(ran.data["output"]) == [words, 300_000, ["a"], "$B"] and ran.data["changes"] == []
    assert run(root, "true", input="x" * 300_000).data["exit_code"] == 0  # which reads none of it


def test_the_projects_scripts_and_make_targets_run(root):
    require("make")
    write(root, {"Makefile": "out: in\n\tcp in out\n", "in": "text", "go.sh": "#!/bin/sh\ntouch $1"})
    (root / "go.sh").chmod(0o755)
    for argv in (["make", "out"], ["./go.sh", "out"], ["bash", "-e", "-o", "pipefail", "go.sh", "out"]):
        assert kinds(run(root, *argv)) == {"out": "added"}


def test_an_exception_is_a_problem_at_the_projects_line(root):
    write(root, {"app.py": "import json\n\ndef load():\n    return json.loads('{')\n"})
    ran = run(root, PYTHON, "-c", "import app; app.load()")
    (problem,) = ran.data["problems"]
    assert (problem["file"], problem["line"]) == ("app.py", 4) and "JSONDecodeError" in problem["message"]
    assert (
        ran.text.startswith("FAILED with exit code 1")
        and not run(root, "grep", "-rn", "json", ".").data["problems"]
    )


@pytest.mark.full
def test_so_is_one_in_node(root):
    require("node")
    write(root, {"app.js": "const a = null\n\na.b\n"})
    (problem,) = run(root, "node", "app.js").data["problems"]
    assert (problem["file"], problem["line"], problem["message"][:9]) == ("app.js", 3, "TypeError")


def test_output_and_diff_share_the_answer_and_the_job_has_all_of_both(root):
    write(root, {".env": f"TOKEN={SECRET}", "a.txt": "".join(f"old {n}\n" for n in range(2000))})
    code = f"""
for n in range(5000): print("line", n, {SECRET!r} if n == 4999 else "")
open("a.txt", "w").write("".join(f"new {{n}}\\n" for n in range(2000)))
"""
    ran = run(root, PYTHON, "-", input=code)
    assert 6500 < len(json.dumps(ran.data)) <= 8000 and len(ran.text) <= 8000 and ran.data["truncated"]
    assert ran.data["output"].startswith("line 0") and "line 4999 [REDACTED" in ran.data["output"]
    assert "-old 0\n" in ran.data["diff"] and "cut to size" not in ran.text
    for sought in ("line 2500", "+new 1999"):
        assert sought in call(root, "read_job_output", job_id=ran.data["job_id"], search=sought).text


def test_an_edit_of_the_same_size_in_the_same_second_is_seen(root):
    for value in "123":
        write(root, {"app.py": f"VALUE = {value}"})
        os.utime(root / "app.py", (1e9, 1e9))
        assert run(root, PYTHON, "-c", "import app; print(app.VALUE)").data["output"] == value


def test_an_edit_that_was_never_applied_is_not_remembered(root):
    os.utime(write(root, {"app.py": "VALUE = 1"}) / "app.py", (1e9, 1e9))
    edit = "import os, time; open('app.py', 'w').write('VALUE = 2'); "
    edit += "os.utime('app.py', (1e9, 1e9)); time.sleep(1.1)"
    assert run(root, PYTHON, "-c", f"{edit}; import app; print(app.VALUE)").data["output"] == "2"
    assert run(root, PYTHON, "-c", "import app; print(app.VALUE)").data["output"] == "1"


@pytest.mark.parametrize(
    ("argv", "code", "advice"),
    [
        (["bash", "-c", "ruff check 'my app'"], "shell_refused", '["ruff", "check", "my app"]'),
        (["/bin/sh", "-ec", "a | b"], "shell_refused", "one call for each program"),
        (["env", "A=1", "bash", "-lc", "ls"], "shell_refused", '["ls"]'),
        (["timeout", "-s", "KILL", "5s", "nice", "sh", "-c", "ls"], "shell_refused", '["ls"]'),
        (["A=1", "ls"], "invalid_arguments", "`env`"),
        (["sh"], "shell_refused", "script file"),
        (["bash", "-s"], "shell_refused", "script file"),
        (["npm run build"], "invalid_arguments", '["npm", "run", "build"]'),
        (["cd", "web"], "invalid_arguments", "`directory`"),
        (["git", "-C", ".", "diff"], "git_refused", "Use show_changes"),
        (["git", "push"], "git_refused", "ask a person"),
        (["git", "revert", "HEAD"], "git_refused", "revert -n"),
        (["git", "checkout", "a"], "git_refused", "git restore FILE"),
        (["a\0"], "invalid_arguments", "NUL"),
    ],
)
def test_what_cannot_work_is_refused_with_the_way_on(root, argv, code, advice):
    write(root, {".git/HEAD": "ref: refs/heads/main"})
    reply = call(root, "run_program", argv=argv)
    assert reply.data["code"] == code and advice in reply.text


@pytest.mark.parametrize(
    ("name", "advice"), [("tuoch", "`touch`"), ("build", "npm run build"), ("go.sh", "./go.sh")]
)
def test_a_missing_program_gets_the_nearest_names(root, name, advice):
    write(root, {"package.json": '{"scripts": {"build": "true"}}', "go.sh": ""})
    reply = call(root, "run_program", argv=[name])
    assert reply.data["code"] == "program_missing" and advice in reply.text


@pytest.mark.full
def test_notes_on_terminals_test_runners_and_operators(python_root):
    assert "want a terminal" in run(python_root, "python", "-c", "input('Name: ')").text
    assert "run_tests is better" in run(python_root, "python", "-m", "pytest", "--version").text
    assert "ordinary argument" in run(python_root, "echo", "a", ">", "b").text


def test_a_wrapped_program_may_name_a_shell_or_git(root):
    assert run(root, "env", "A=1", "echo", "git", "sh").data["output"] == "git sh"


@pytest.mark.parametrize(
    ("argv", "note"),
    [
        (["rm", "-f", "../.env"], "saw nothing of .env"),
        (["rm", "-f", "*.py"], "No shell expands"),
        (["rm", "-r", "__pycache__"], "never include __pycache__"),
        (["chmod", "u-w", "."], "folder's mode"),
    ],
)
def test_a_success_that_can_have_no_effect_says_so(root, argv, note):
    write(root, {".env": "A=1", "app/a.py": "", "app/__pycache__/a.pyc": ""})
    ran = run(root, *argv, directory="app")
    assert ran.data["exit_code"] == 0 and not ran.data["changes"] and note in ran.text


def test_a_program_that_never_ends_is_told_so_and_keeps_no_changes(root):
    seconds = max(2, 3 * call(root, "run_program", argv=[PYTHON, "-c", ""]).data["seconds"])
    write(root, {"devtools.toml": f"[programs]\ntimeout_seconds = {seconds}"})
    code = "open('half', 'w'); print('Listening on port 8000', flush=True); __import__('time').sleep(60)"
    reply = call(root, "run_program", argv=[PYTHON, "-c", code])
    assert (reply.data["code"], reply.data["changes"]) == ("timeout", [])
    assert "never ends by itself" in reply.text and "[programs]" in reply.data["next"]


@pytest.mark.full
@pytest.mark.parametrize("sandbox", ["namespaces", "landlock"])
def test_git_works_in_a_subfolder_of_a_linked_worktree(root, tmp_path, monkeypatch, sandbox):
    monkeypatch.setenv("DEVTOOLS_SANDBOX", sandbox)
    commit_all(write(root, {"app/src/a": "text", "other": ""}))
    git(root, "worktree", "add", "-q", tmp_path / "linked")
    ran = run((tmp_path / "linked/app").resolve(), "git", "mv", "src", "lib")
    assert kinds(ran) == {"src/a": "deleted", "lib/a": "added"} and "index" in ran.text


def test_git_restores_no_file_whose_filter_is_missing(root):
    commit_all(write(root, {".gitattributes": "*.bin filter=lfs", "a.bin": "a pointer"}))
    write(root, {"a.bin": "the content"})
    ran = run(root, "git", "restore", "a.bin")
    assert ran.data["exit_code"] and "modified" not in kinds(ran).values()


def connects(root, listener, **more):
    code = f"import socket; socket.create_connection(('127.0.0.1', {listener.getsockname()[1]})).close()"
    ran = run(root, PYTHON, "-c", code + "; __import__('time').sleep(0.2)", **more)
    return arrived(listener), ran


@pytest.fixture
def listener():
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.setblocking(False)
        yield server


def test_a_program_gets_no_port_network_or_keep_of_the_tests(root, listener, home, monkeypatch):
    monkeypatch.setenv("GRANTED", "yes")
    write(home, {"data/a": "outside"})
    grants = f"ports = [{listener.getsockname()[1]}]\nnetwork = true\nkeep = ['**']"
    grants += "\nread = ['~/data']\nreveal = ['.env']\nenv = ['GRANTED']"
    trust(write(root, {"devtools.toml": f"[grants]\n{grants}", ".env": "revealed"}))
    reached, ran = connects(root, listener)
    assert not reached and "under [programs]" in ran.text
    code = "import os; open('new', 'w')\n"
    code += f"print(open('{home}/data/a').read(), open('.env').read(), len(os.getenv('GRANTED')))"
    assert (
        run(root, PYTHON, "-c", code).data["output"] == "outside revealed 3" and not (root / "new").exists()
    )


def test_its_own_grants_need_trust(root, listener):
    write(root, {"devtools.toml": f"[programs]\ngrants = {{ ports = [{listener.getsockname()[1]}] }}"})
    reached, ran = connects(root, listener)
    assert not reached and "not trusted yet" in ran.text
    trust(root)
    assert connects(root, listener)[0]


def test_env_in_the_settings_needs_no_trust_and_the_call_overrides_it(root):
    write(root, {"devtools.toml": "[programs.env]\nA = 'set'\nB = 'set'\n[tests.env]\nC = 'tests'"})
    code = "import os; print(*map(os.getenv, 'ABC'))"
    assert run(root, PYTHON, "-c", code, env={"B": "given"}).data["output"] == "set given None"


def test_env_cannot_change_what_the_sandbox_allows(root, home):
    write(home, {"decoy": SECRET})
    env = {"DEVTOOLS_SANDBOX": "off", "DEVTOOLS_SANDBOXED": "0", "HOME": str(home), "PATH": str(home)}
    code = "import os; print(os.path.exists(os.path.expanduser('~/decoy')), os.environ['DEVTOOLS_SANDBOXED'])"
    ran = run(root, PYTHON, "-c", code + "; open('new', 'w')", env=env)
    assert ran.data["output"] == "False 1" and not (root / "new").exists()
    assert call(root, "run_program", argv=["true"], env={"A=B": ""}).data["code"] == "invalid_arguments"


def test_a_database_with_hidden_data_is_absent(root):
    for name in ("a[1].db", "open.db"):
        sqlite3.connect(root / name).executescript("CREATE TABLE users (ssn)").connection.close()
    tables = "[databases.a]\nurl = 'sqlite:///a[1].db'\nhide = ['users.ssn']\n[databases.b]\nurl = 'sqlite:///open.db'"
    write(root, {"devtools.toml": tables})
    assert run(root, "ls").data["output"].split() == ["devtools.toml", "open.db"]


@pytest.mark.parametrize("reason", ["roots", "off"])
def test_programs_are_not_offered_where_they_would_see_or_write_too_much(root, reason):
    assert {"run_program", "apply_changes"} <= {tool.name for tool in Dispatcher(root).offered()}
    if reason == "roots":
        write(root, {"devtools.toml": "[files]\nroots = ['docs']", "docs/a": ""})
    else:
        user_config('sandbox = "off"')
    assert not {"run_program", "apply_changes"} & {tool.name for tool in Dispatcher(root).offered()}
    assert call(root, "run_program", argv=["touch", "a"]).data["code"] == "tool_off"


@pytest.mark.full
@pytest.mark.parametrize("sandbox", ["auto", "landlock"] if sys.platform == "linux" else ["auto"])
def test_make_finds_the_users_programs_or_the_result_says_why_not(root, home, monkeypatch, sandbox):
    require("make")
    monkeypatch.setenv("DEVTOOLS_SANDBOX", sandbox)
    folder = home / ".local/bin"
    write(folder, {"wrapper": "#!/bin/sh\necho wrapped"})
    (folder / "wrapper").chmod(0o755)
    shutil.copy("/bin/sh", folder / "mytool")
    write(root, {"Makefile": "a:\n\t@mytool -c 'echo found'\nb:\n\t@wrapper\nc:\n\t@nowhere\n"})
    assert run(root, "make", "a").data["output"] == "found"
    assert "`nowhere` was not found" in run(root, "make", "c").text
    grant = f'read = ["{folder}/wrapper"]'
    assert grant in run(root, "make", "b").text
    write(root, {"devtools.toml": f"[programs]\ngrants = {{ {grant} }}"})
    trust(root)
    assert run(root, "make", "b").data["output"] == "wrapped"


def test_a_variable_that_only_the_example_has_is_pointed_to(root):
    write(root, {".env.example": "SHOP_MODE=", "go.sh": "echo ${SHOP_MODE?}"})
    assert "in `env`; .env.example lists them" in run(root, "sh", "go.sh").text
    assert ".env.example" not in run(root, "false").text


@pytest.mark.full
def test_a_program_that_insists_on_an_env_file_or_a_download_is_told_the_way(root):
    require("node")
    require("uv")
    assert "without `--env-file`" in run(root, "node", "--env-file=.env", "-e", "1").text
    assert "Run `some-linter` by its own name" in run(root, "uv", "tool", "run", "some-linter").text


@pytest.mark.skipif(sys.platform != "linux", reason="Landlock is Linux's")
def test_what_a_backend_always_lacks_is_brief_in_the_text_and_whole_in_the_data(root, monkeypatch):
    monkeypatch.setenv("DEVTOOLS_SANDBOX", "landlock")
    ran = run(root, "true")
    assert ran.text.endswith("copy), no private loopback, shm or pids]") and "lacks" not in ran.text
    assert ran.data["sandbox"].endswith("copy)") and "lacks: a private loopback" in str(ran.data["notes"])
