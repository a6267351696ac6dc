"""What can be checked of the macOS backend on any Unix. The contract suite does the rest, on macOS."""

import contextlib
import os
import subprocess
import sys

import pytest

if sys.platform == "win32":
    pytest.skip("needs Unix", allow_module_level=True)

from devtools_mcp.launcher import processes
from devtools_mcp.sandbox import selftest
from devtools_mcp.sandbox.backends import seatbelt, seatbelt_profile
from devtools_mcp.sandbox.backends.path_rules import PathRules
from devtools_mcp.sandbox.base import Unavailable
from devtools_mcp.sandbox.policy import Policy
from tests.support import require, write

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


@pytest.fixture
def sandbox_exec(tmp_path, monkeypatch):
    def install(script):
        (program := write(tmp_path, {"sandbox-exec": f"#!/bin/sh\n{script}"}) / "sandbox-exec").chmod(0o755)
        monkeypatch.setattr(seatbelt, "SANDBOX_EXEC", str(program))

    return install


@pytest.mark.parametrize(
    ("script", "reason"),
    [
        ('while [ "$1" != -- ]; do shift; done; shift; exec "$@"', "cannot be connected to.*it got through"),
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
