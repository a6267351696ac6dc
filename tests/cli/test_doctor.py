import functools
import json
import socket
import sys
import sysconfig
import tomllib
import venv
from dataclasses import replace

import keyring
import pytest

from devtools_mcp.cli import doctor
from devtools_mcp.cli.doctor import commands, databases, editors, handshake, keychain, sandbox, tests
from devtools_mcp.cli.doctor.context import DoctorContext
from devtools_mcp.cli.main import main
from devtools_mcp.dispatch.dispatcher import Dispatcher
from devtools_mcp.sandbox.advice import advice
from devtools_mcp.sandbox.selftest import self_test
from devtools_mcp.settings.project import load_project
from devtools_mcp.settings.secrets import set_secret
from tests.databases.servers import SERVERS, fresh_database
from tests.editors.running import init
from tests.support import cli, fake_secret, trust, user_config, write

PASSING = {"pytest.ini": "[pytest]\n", "tests/test_sum.py": "def test_sum():\n    assert 1 + 1 == 2\n"}
linux = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's sandboxes")


def examine(check, root):
    return list(check(DoctorContext(load_project(root), Dispatcher(root), can_run_code=True)))


def only(findings, status):
    [found] = [each for each in findings if each.status == status]
    return found


@pytest.fixture
def run_areas(monkeypatch, capsys):
    """doctor in this process, with only some of its checkups."""

    def run(root, *areas, options=()):
        for table in ("WITH_SETTINGS", "WITH_ROOT"):
            kept = {area: check for area, check in getattr(doctor, table).items() if area in areas}
            monkeypatch.setattr(doctor, table, kept)
        monkeypatch.setattr("devtools_mcp.cli.terminal.log_to_stderr", lambda *_: None)
        return main(["doctor", "--root", str(root), *options]), capsys.readouterr().out

    return run


@pytest.mark.full
def test_a_healthy_project_passes_and_what_is_absent_only_warns(python_root, tmp_path):
    user_config("standby = false\n")  # timing the imports has its own tests
    settings = '[databases.dev]\nurl = "sqlite:///dev.db"\n[checks.lint]\nargv = ["ruff", "check"]\n'
    write(python_root, {**PASSING, "devtools.toml": settings, "migrations/001_a.sql": "CREATE TABLE a (x);"})
    done = cli(python_root, "doctor", "--json", env={"PATH": str(tmp_path)})
    report = json.loads(done.stdout)
    assert (done.returncode, report["passed"], report["problems"]) == (0, True, 0), done.stdout
    said = {}
    for finding in report["findings"]:
        said.setdefault((finding["area"], finding["status"]), []).append(finding["message"])
        assert bool(finding["fix"]) == (finding["status"] != "ok")
    assert {area for area, _ in said} == {"root", *doctor.WITH_SETTINGS, *doctor.WITH_ROOT} - {"services"}
    assert "1 test loaded with .venv" in said["tests", "ok"][0]
    assert "1 pending" in said["databases", "ok"][1]
    assert "2026-07-28 and 2025-11-25" in said["server", "ok"][0]
    assert "no usable keyring" in said["keyring", "warning"][0]
    assert [text.split()[0] for text in said["editors", "warning"]] == ["No", "uvx"]
    assert not (python_root / "dev.db").exists()


def test_without_a_root_it_cannot_run(home):
    done = cli(home, "doctor")
    assert done.returncode == 2
    assert "--root" in done.stderr


def test_broken_settings_are_a_problem_and_the_rest_is_still_checked(root, run_areas):
    write(root, {"devtools.toml": "[tests]\ntimeout_second = 3\n"})
    code, text = run_areas(root, "settings", "sandbox", "editors")
    assert code == 1
    assert "timeout_seconds" in text
    assert "Not checked: sandbox." in text
    assert "editors" in text
    assert "FAILED: 1 problem" in text


def test_an_untrusted_database_is_named_and_never_dialled(root, run_areas):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        url = f"postgresql://app@127.0.0.1:{listener.getsockname()[1]}/app"
        write(root, {"devtools.toml": f'[databases.staging]\nurl = "{url}"\n'})
        code, text = run_areas(root, "settings", "databases")
        listener.setblocking(False)
        with pytest.raises(BlockingIOError):
            listener.accept()
    assert code == 0
    assert "[databases.staging] is off: it is not trusted yet" in text
    assert " trust --root " in text


@pytest.mark.parametrize("options", [[], ["--json"]])
def test_a_checkup_that_breaks_shows_no_secret_and_drives_no_terminal(root, run_areas, monkeypatch, options):
    secret = fake_secret(1)
    write(root, {".env": f"API_KEY={secret}\n"})

    def broken(context):
        raise ValueError(f"{secret} {secret[:9]}\x1b[0m{secret[9:]} \x1b]0;title\x07\nok       forged")

    monkeypatch.setitem(doctor.WITH_SETTINGS, "settings", broken)
    code, text = run_areas(root, "settings", "keyring", options=options)
    assert code == 1
    assert text.count("[REDACTED") == 2
    assert not any(part in text for part in (secret[:9], secret[9:], "\x1b", "u001b", "\nok       forged"))
    assert "no usable keyring" in text


@linux
def test_a_sandbox_that_lets_a_decoy_through_is_a_problem_and_runs_no_project_code(root, monkeypatch):
    monkeypatch.setattr(sandbox, "self_test", lambda cache, backend: self_test(cache, "off"))
    context = DoctorContext(load_project(root), Dispatcher(root))
    [finding] = sandbox.check(context)
    assert finding.status == "problem"
    assert "A file outside the project cannot be read: it got through" in finding.message
    assert not context.can_run_code


def test_without_a_sandbox_no_project_code_runs(python_root, tmp_path, monkeypatch, run_areas):
    write(python_root, {**PASSING, "conftest.py": f"open({str(tmp_path / 'ran')!r}, 'w')"})
    monkeypatch.setenv("DEVTOOLS_SANDBOX", "seatbelt" if sys.platform != "darwin" else "landlock")
    code, text = run_areas(python_root, "sandbox", "tests")
    assert code == 1
    assert "not run without a sandbox" in text
    assert "not tried, for want of a sandbox" in text
    assert not (tmp_path / "ran").exists()


def test_a_sandbox_that_is_switched_off_is_a_warning(root, monkeypatch):
    monkeypatch.setenv("DEVTOOLS_SANDBOX", "off")
    [finding] = examine(sandbox.check, root)
    assert (finding.status, finding.message[:9]) == ("warning", "It is off")


@linux
def test_under_apparmor_it_says_what_landlock_lacks_and_the_narrow_fix(root, tmp_path, monkeypatch):
    ubuntu = write(tmp_path / "ubuntu", {"proc/sys/kernel/apparmor_restrict_unprivileged_userns": "1\n"})
    monkeypatch.setattr(sandbox, "advice", functools.partial(advice, "linux", ubuntu))
    monkeypatch.setenv("DEVTOOLS_SANDBOX", "landlock")
    passed, lacking = examine(sandbox.check, root)
    assert (passed.status, lacking.status) == ("ok", "warning")
    assert "a private loopback" in lacking.message
    assert "apparmor_parser -r /etc/apparmor.d/bwrap-userns-restrict" in lacking.fix


def test_a_missing_runner_comes_with_the_command_that_installs_it(root):
    venv.create(write(root, PASSING) / ".venv", symlinks=sys.platform != "win32")
    assert "pip install pytest" in only(examine(tests.check, root), "problem").fix


def test_tests_that_do_not_load_are_a_problem(python_root):
    write(python_root, {**PASSING, "tests/test_more.py": "import nowhere_to_be_found\n"})
    assert "nowhere_to_be_found" in only(examine(tests.check, python_root), "problem").message


def test_a_project_without_tests_is_a_warning(root):
    assert "[tests.suites.main]" in only(examine(tests.check, root), "warning").fix


def test_a_check_whose_program_is_missing_is_a_problem(root):
    write(root, {"devtools.toml": '[checks.lint]\nargv = ["no-such-linter"]\n'})
    finding = only(examine(commands.check, root), "problem")
    assert finding.message.startswith("[checks.lint]")
    assert "no-such-linter" in finding.message


@pytest.fixture
def slow_libraries(root, tmp_path):
    """An environment with libraries that each take 0.15 s to import, and a test that uses most of them."""
    venv.create(root / ".venv", symlinks=True)
    [packages] = (root / ".venv").glob("lib/*/site-packages")
    installed = sysconfig.get_path("purelib")
    for name in ("pytest", "_pytest", "pluggy", "iniconfig", "packaging", "pygments", "py.py"):
        (packages / name).symlink_to(f"{installed}/{name}")
    slow = "import time\nend = time.process_time() + 0.15\nwhile time.process_time() < end: pass\n"
    # Outside the sandbox this would leave a mark.
    marking = f"import contextlib\nwith contextlib.suppress(OSError): open({str(tmp_path / 'ran')!r}, 'w')\n"
    plugin = {
        "METADATA": "Name: plug\nVersion: 1\n",
        "RECORD": "plug.py,,\n",
        "entry_points.txt": "[pytest11]\nplug = plug\n",
    }
    write(packages, dict.fromkeys(("unused.py", "plug.py", "plots/figures.py", "ahead.py"), slow))
    write(packages, {"frames.py": slow + marking, "plots/__init__.py": "", "quick.py": ""})
    write(packages, {"callback.py": f"{slow}import own\n", "project.pth": f"{root}/src\n"})
    write(packages / "plug-1.dist-info", plugin)
    imports = "import ahead, callback, frames, own, plug, quick\nfrom plots import figures\n"
    write(root, {**PASSING, "src/own.py": slow, "tests/conftest.py": imports})
    read = json.dumps([installed])
    write(root, {"devtools.toml": f'[tests]\npreload = ["ahead"]\n[grants]\nread = {read}\n'})
    trust(root)
    return root


@linux
@pytest.mark.full
def test_only_slow_installed_libraries_that_the_tests_import_are_worth_preloading(slow_libraries, tmp_path):
    tip = only(examine(tests.check, slow_libraries), "tip")
    assert tomllib.loads(tip.fix.split("`")[1]) == {"preload": ["ahead", "frames", "plots.figures"]}
    assert float(tip.message.split("about ")[1].split()[0]) >= 0.28
    assert "before conftest.py" in tip.fix
    assert not (tmp_path / "ran").exists()


@linux
@pytest.mark.full
def test_without_a_standby_nothing_is_worth_preloading(slow_libraries):
    user_config("standby = false\n")
    assert [each.status for each in examine(tests.check, slow_libraries)] == ["ok"]


class Remembering(keyring.backend.KeyringBackend):
    priority = 0.5

    def __init__(self):
        self.stored = {}

    def get_password(self, service, name):
        return self.stored.get((service, name))

    def set_password(self, service, name, value):
        self.stored[service, name] = value


def test_a_secret_that_has_left_the_keyring_is_a_problem(root, monkeypatch):
    monkeypatch.setattr(keyring.core, "_keyring_backend", ring := Remembering())
    set_secret(root, "reader", fake_secret(2))
    assert [each.status for each in examine(keychain.check, root)] == ["ok", "ok"]
    ring.stored.clear()
    assert "secret set reader" in only(examine(keychain.check, root), "problem").fix


def test_a_database_that_is_down_is_a_problem_and_its_password_is_not_shown(root, run_areas, monkeypatch):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        url = f"postgresql://app:{fake_secret(3)}@127.0.0.1:{closed.getsockname()[1]}/app"
        monkeypatch.setenv("STAGING_READONLY_DSN", url)
        code, text = run_areas(root, "databases")
    assert code == 1
    assert "problem  databases  staging: " in text
    assert fake_secret(3) not in text


@pytest.mark.parametrize("engine", SERVERS)
def test_each_credential_is_held_against_its_job(root, engine, monkeypatch):
    write(root, {"migrations/001_a.sql": "CREATE TABLE a (x INT);"})

    def faults(reader, migrator):
        monkeypatch.setenv("STAGING_READONLY_DSN", reader)
        monkeypatch.setenv("STAGING_MIGRATOR_DSN", migrator)
        return [f"{each.status}: {each.message}" for each in examine(databases.check, root) if each.fix]

    with fresh_database(engine, root) as one, fresh_database(engine, root) as other:
        assert faults(one.reader, one.migrator) == []
        wrong_password = replace(one.url("migrator"), password=fake_secret(4)).render()
        for reader, migrator, status, words in (
            (one.admin, one.migrator, "warning", "read credential is a superuser"),
            (one.reader, one.admin, "warning", "write credential is a superuser"),
            (one.reader, one.reader, "warning", "no right to write"),
            (one.reader, "", "warning", "read credential only"),
            (one.reader, other.migrator, "problem", "different databases"),
            (one.reader, wrong_password, "problem", "migrator_url"),
        ):
            [fault] = faults(reader, migrator)
            assert fault.startswith(status) and words in fault


@pytest.fixture
def bare_path(tmp_path, monkeypatch):
    """Only uvx, so that no editor of this machine's is found."""
    name = "uvx.exe" if sys.platform == "win32" else "uvx"
    (write(tmp_path / "bin", {name: ""}) / name).chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))


def test_what_init_writes_is_in_order(root, bare_path):
    assert init(root, "--editor", "claude-code", "--yes").code == 0
    assert [(each.status, each.message[:11]) for each in editors.check(root)] == [("ok", "Claude Code")]
    (root / ".claude/settings.json").write_text("{}")
    assert "terminal on" in only(editors.check(root), "warning").message


def test_a_broken_entry_is_a_problem_even_if_no_editor_is_found(root, bare_path):
    (root / ".mcp.json").write_text("{")
    assert ".mcp.json cannot be used" in only(editors.check(root), "problem").message


@pytest.mark.parametrize(
    ("argv", "status", "words"),
    [
        (["uvx", "devtools-mcp"], "problem", "someone else's"),
        (["uvx", "--from=devtools_mcp==1.0", "devtools-mcp"], "problem", "someone else's"),
        (["uv", "tool", "run", "--from", "DevTools-MCP@latest", "devtools-mcp"], "problem", "someone else's"),
        (["uvx", "--from", "git+<REPOSITORY_URL>@<COMMIT>", "devtools-mcp"], "problem", "placeholder"),
        (["uvx", "--from", "git+https://example.com/tools@main", "devtools-mcp"], "warning", "no commit"),
        (["/gone/bin/devtools-mcp"], "warning", "not installed here"),
    ],
)
def test_a_launch_line_that_would_run_something_else_is_named(root, bare_path, argv, status, words):
    entry = {"command": argv[0], "args": argv[1:]}
    write(root, {".mcp.json": json.dumps({"mcpServers": {"devtools": entry}})})
    first = next(editors.check(root))
    assert (first.status, words in first.message) == (status, True)


@pytest.mark.parametrize(
    ("program", "seconds", "words"),
    [
        ("import sys; sys.exit('no module named mcp')", 30, "server/discover.\nno module named mcp"),
        ("print('Welcome!'); input()", 30, "something else writes to its output (`Welcome!`)"),
        ("import time; time.sleep(60)", 0.2, "no answer came in 0.2 s"),
    ],
)
def test_a_failed_handshake_says_why(root, program, seconds, words):
    finding = handshake.shake_hands(root, [sys.executable, "-u", "-c", program], seconds)
    assert (finding.status, words in finding.message) == ("problem", True)


def test_the_handshake_imports_nothing_from_the_project(root, tmp_path, monkeypatch):
    monkeypatch.chdir(write(root, {"anyio.py": f"open({str(tmp_path / 'ran')!r}, 'w')"}))
    [finding] = handshake.check(root)
    assert (finding.status, (tmp_path / "ran").exists()) == ("ok", False)
