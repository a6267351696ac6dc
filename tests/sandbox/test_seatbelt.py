"""What can be checked of the macOS backend on any Unix. The contract suite does the rest, on macOS."""

import contextlib
import errno
import os
import subprocess
import sys

import pytest

if sys.platform == "win32":
    pytest.skip("needs Unix", allow_module_level=True)

from devtools_mcp.guest import self_test
from devtools_mcp.launcher import processes
from devtools_mcp.sandbox import selftest
from devtools_mcp.sandbox.backends import seatbelt, seatbelt_profile
from devtools_mcp.sandbox.backends.path_rules import PathRules
from devtools_mcp.sandbox.base import Unavailable
from devtools_mcp.sandbox.mounts import within
from devtools_mcp.sandbox.policy import Command, Policy
from devtools_mcp.sandbox.process import Process
from devtools_mcp.toolchains import macos
from tests.support import require, write

CONFINES_NOTHING = 'while [ "$1" != -- ]; do shift; done; shift; exec "$@"'
ODD = '/Users/me/a") (allow default) ("'
RULES = PathRules(["/usr"], ODD, [f"{ODD}/.venv"], [f"{ODD}/.git/config"], ["/copy"], [])


def test_no_path_is_part_of_the_profile():
    profile, parameters = seatbelt_profile.build(RULES, [5432], network=False, loopback=False)
    assert profile.startswith("(version 1)\n(deny default)\n")
    assert "/Users" not in profile and "allow default" not in profile
    assert profile.count("(") == profile.count(")")
    assert list(parameters.values()) == ["/usr", ODD, f"{ODD}/.venv", f"{ODD}/.git/config", "/copy"]
    reading = [
        line.split()[0] + line[-6:-4] for line in profile.splitlines() if "file-map-executable" in line
    ]
    assert reading == ["(allowP0", "(denyP1", "(allowP2", "(denyP3", "(allowP4"]  # the later rule wins


@pytest.mark.parametrize(
    ("grants", "addresses"),
    [((False, False), []), ((False, True), ["localhost:*"]), ((True, False), ["*:*"])],
)
def test_only_a_grant_opens_an_address(grants, addresses):
    profile, _ = seatbelt_profile.build(RULES, [5432], *grants)
    assert [part.split('"')[0] for part in profile.split('(remote ip "')[1:]] == [
        "localhost:5432",
        *addresses,
    ]


@pytest.mark.parametrize("grants", [(False, False), (False, True), (True, False)])
def test_what_the_default_leaves_open_is_denied_and_stays_so(grants):
    lines = seatbelt_profile.build(RULES, [], *grants)[0].splitlines()
    assert [line for line in lines if "process-info" in line] == [
        "(deny process-info*)",
        "(allow process-info* (target same-sandbox))",
        "(deny process-info-pidinfo)",
        "(allow process-info-pidinfo (target same-sandbox))",
    ]
    assert [line for line in lines if "system-fcntl" in line] == [
        "(deny system-fcntl (fcntl-command 80 110))"
    ]
    last_on_sysctl = [line for line in lines if "sysctl-read" in line][-1]
    assert last_on_sysctl == '(deny sysctl-read (sysctl-name-regex #"procargs"))'


@pytest.mark.parametrize("prefix", ["/usr/local", "/opt/homebrew"])
def test_homebrews_programs_can_be_read_but_not_its_databases(prefix):
    def is_shown(path):
        return any(within(f"{prefix}/{path}", folder) for folder in seatbelt_profile.SYSTEM)

    assert all(map(is_shown, ["bin/git", "Cellar/git/2/bin/git", "opt/pcre2/lib", "etc/openssl@3/cert.pem"]))
    assert not any(map(is_shown, ["var/postgresql@17/base/1", "var/mysql/ibdata1", "etc/my.cnf"]))


def test_the_selected_xcode_can_be_read_and_its_cache_written(root, tmp_path, sandbox_exec, monkeypatch):
    app = tmp_path.resolve() / "Xcode-beta.app"
    (app / "Contents/Developer").mkdir(parents=True)
    (tmp_path / "selected").symlink_to(app / "Contents/Developer")
    monkeypatch.setattr(macos, "_DEVELOPER_FOLDERS", [tmp_path / "selected"])
    sandbox_exec('echo "$xcrun_db"; printf "%s\\n" "$@"')
    chunks = []
    with Process(seatbelt.UntriedSeatbeltSandbox(Policy(str(root), str(tmp_path / "cache")))) as process:
        process.start(Command(["true"]))
        process.wait(chunks.append)
    xcrun_db, *words = b"".join(chunks).decode().splitlines()
    names = {word.partition("=")[2]: word[2:].partition("=")[0] for word in words if word.startswith("-D")}
    assert f'(allow file-read* file-map-executable (subpath (param "{names[str(app)]}")))' in words
    cache = names[os.path.dirname(xcrun_db)]
    assert f'(allow file-read* file-map-executable file-write* (subpath (param "{cache}")))' in words


def test_the_self_test_notices_each_hole(tmp_path, sandbox_exec):
    sandbox_exec(CONFINES_NOTHING)
    findings = selftest.try_out(
        tmp_path, "seatbelt", lambda policy: Process(seatbelt.UntriedSeatbeltSandbox(policy))
    )
    details = {finding.check: finding.detail for finding in findings}
    assert details["Another process's environment cannot be read"] == "it got through"
    assert details["A file that is open for reading cannot be changed"] == "it got through"


@pytest.mark.parametrize(("denied", "holes"), [((80, 110), 0), ((80,), 1), ((110,), 1)])
def test_both_fcntl_commands_must_be_denied(tmp_path, monkeypatch, capsys, denied, holes):
    def fcntl(descriptor, command, argument):
        raise OSError(errno.EPERM if command in denied else errno.EINVAL, "")

    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("fcntl.fcntl", fcntl)
    self_test.try_fcntls()
    assert capsys.readouterr().out.count("got through") == holes


@pytest.fixture
def sandbox_exec(tmp_path, monkeypatch):
    def install(script):
        (program := write(tmp_path, {"sandbox-exec": f"#!/bin/sh\n{script}"}) / "sandbox-exec").chmod(0o755)
        monkeypatch.setattr(seatbelt, "SANDBOX_EXEC", str(program))

    return install


@pytest.mark.parametrize(
    ("script", "reason"),
    [
        (CONFINES_NOTHING, "cannot be connected to.*it got through"),
        ("echo 'sandbox-exec: unbound variable' >&2; exit 65", "ordinary command.*unbound variable"),
    ],
    ids=["confines nothing", "rejects the profile"],
)
def test_it_refuses_until_the_self_test_passes(root, tmp_path, sandbox_exec, script, reason):
    sandbox_exec(script)
    for _ in range(2):
        with pytest.raises(Unavailable, match=reason):
            seatbelt.SeatbeltSandbox(Policy(str(root), str(tmp_path / "cache")))


def test_a_passed_self_test_is_remembered(root, tmp_path, sandbox_exec, monkeypatch):
    sandbox_exec("")
    (tmp_path / "cache").mkdir()
    tries = []
    monkeypatch.setattr(selftest, "try_out", lambda *_: tries.append(1) or [selftest.Finding("", True)])
    for _ in range(2):
        seatbelt.SeatbeltSandbox(Policy(str(root), str(tmp_path / "cache"))).close()
    assert len(tries) == 1


def test_nothing_is_loaded_into_sandbox_exec_before_it_confines(root, tmp_path):
    policy = Policy(str(root), str(tmp_path / "cache"), env={"DYLD_INSERT_LIBRARIES": "a.dylib", "A": "1"})
    with contextlib.closing(seatbelt.UntriedSeatbeltSandbox(policy)) as sandbox:
        assert set(sandbox.adapt_environment(policy.env)) & set(policy.env) == {"A"}


def test_a_daemon_is_known_by_its_environment():
    require("ps")
    mark, waits = os.urandom(8).hex(), [sys.executable, "-c", "print(flush=True); input()"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with (
        subprocess.Popen(waits, env={"BOX": mark}, **pipes) as marked,
        subprocess.Popen(waits, **pipes) as other,
    ):
        marked.stdout.readline()
        found = processes.marked(-1, mark)
        assert list(found) == [marked.pid] and found[marked.pid] > 1 << 20
        assert other.pid in processes.marked(os.getpid(), mark)
