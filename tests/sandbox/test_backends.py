"""The choice of a backend, the refusal when there is none, and the self-test."""

import json
import os
import subprocess
import sys

import pytest

from devtools_mcp.errors import DevtoolsError
from devtools_mcp.sandbox import guarantees
from devtools_mcp.sandbox.advice import advice
from devtools_mcp.sandbox.backends import registry
from devtools_mcp.sandbox.policy import Policy
from devtools_mcp.sandbox.selftest import self_test
from tests.sandbox.setups import CONTAINER, OFF, VIEWS, linux_only, named, on
from tests.support import CHECKOUT, COMMAND, call, missing, require, user_config, write

PROBES = {"win32": 4, "linux": 5, "darwin": 6}[sys.platform]


def refusal(root, backend="auto"):
    with pytest.raises(DevtoolsError) as raised:
        registry.open_sandbox(Policy(str(root), str(root.parent / "cache"), backend))
    return raised.value


@on(*VIEWS, OFF)
def test_the_self_test_tells_confined_from_unconfined(bench):
    bench.run("")
    findings = self_test(bench.cache, bench.setup.backend)
    assert [each.ok for each in findings] == [bench.setup.confined] * PROBES + [True], findings
    assert not list((bench.cache / "self-test").iterdir())


def test_a_self_test_that_cannot_run_proves_nothing(tmp_path, monkeypatch):
    write(tmp_path, {"broken.py": "raise SystemExit('broken')"})
    monkeypatch.setattr("devtools_mcp.sandbox.selftest.ATTEMPTS", tmp_path / "broken.py")
    findings = self_test(tmp_path, "off")
    assert [(each.ok, each.detail) for each in findings] == [(False, "not tried")] * PROBES + [
        (False, "broken")
    ]


@on(*named("landlock-3-docker"))
def test_without_user_namespaces_landlock_is_chosen_and_the_result_says_so(bench, python_root):
    bench.run("")
    test = (
        "def test_scratch():\n    open('scratch', 'w').write('x')\n    assert open('scratch').read() == 'y'"
    )
    write(python_root, {"test_a.py": test})
    argv = [*CONTAINER, "docker", *COMMAND, "test", "--json", "--root", str(python_root)]
    result = json.loads(subprocess.run(argv, capture_output=True).stdout)
    if result["sandbox"].startswith("bubblewrap"):
        missing("A system on which a test may use up its namespaces")
    assert result["sandbox"].startswith("landlock")
    assert [(each["file"], each["line"]) for each in result["failures"]] == [("test_a.py", 3)]
    assert guarantees.GUARANTEES["privacy"].lack in str(result["notes"])
    assert not (python_root / "scratch").exists()


@linux_only
def test_an_unknown_architecture_is_refused_by_every_backend(root, monkeypatch):
    require("bwrap")
    monkeypatch.setattr(os, "uname", lambda real=os.uname(): os.uname_result((*real[:4], "riscv64")))  # noqa: B008
    error = refusal(root)
    assert error.code == "no_sandbox"
    assert error.message.count("no system call table for riscv64") >= 2
    assert "DEVTOOLS_SANDBOX=off" in error.next


@linux_only
def test_landlock_before_abi_3_is_refused_with_the_machines_advice(root, monkeypatch):
    monkeypatch.setattr("devtools_mcp.sandbox.backends.landlock.abi", lambda: 2)
    monkeypatch.setattr("devtools_mcp.sandbox.advice.advice", lambda: "The fix.")
    error = refusal(root, "landlock")
    assert "ABI 2 is too old" in error.message
    assert error.next.startswith("The fix. Only `landlock` was tried")


def test_off_is_never_chosen_unasked(root, monkeypatch):
    monkeypatch.setattr(registry, "BACKENDS", {"off": registry.BACKENDS["off"]})
    assert refusal(root).code == "no_sandbox"


def test_a_slip_in_the_name_is_named(root):
    assert "Did you mean `landlock`?" in refusal(root, "landlok").message


def test_only_the_user_can_switch_the_sandbox_off(python_root):
    write(python_root, {"test_a.py": "def test_a(): pass", "devtools.toml": 'sandbox = "off"'})
    assert "invalid_settings" in str(call(python_root, "run_tests"))
    (python_root / "devtools.toml").unlink()
    user_config('sandbox = "off"')
    reply = str(call(python_root, "run_tests"))
    assert "off (unconfined" in reply and guarantees.GUARANTEES["reads"].lack in reply


@on(*named("bubblewrap-overlay"))
def test_bubblewrap_without_overlays_gives_a_copy(bench, tmp_path, monkeypatch):
    refuses = 'case "$*" in *--overlay-src*) echo "bwrap: Unknown option --overlay-src" >&2; exit 1;; esac'
    write(tmp_path, {"bin/bwrap": f'#!/bin/sh\n{refuses}\nexec {require("bwrap")} "$@"'})
    (tmp_path / "bin/bwrap").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    outcome = bench.run("say(put('a'))")
    assert (outcome.process.sandbox_name, outcome.said) == ("bubblewrap (copy)", True)


@on(*named("bubblewrap-overlay"))
def test_a_bubblewrap_in_the_project_is_never_run(bench, mail, monkeypatch):
    write(bench.root, {"bin/bwrap": f"#!/bin/sh\n: > {mail}/ran"})
    (bench.root / "bin/bwrap").chmod(0o755)
    monkeypatch.setenv("PATH", f"{bench.root}/bin:{os.environ['PATH']}")
    assert bench.run("").exit_code == 0
    assert not (mail / "ran").exists()


RESTRICTED = {"proc/sys/kernel/apparmor_restrict_unprivileged_userns": "1\n"}
PROFILE = {"etc/apparmor.d/bwrap-userns-restrict": ""}


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({}, None),
        (RESTRICTED, "apparmor_parser -r /etc/apparmor.d/bwrap-userns-restrict"),
        (RESTRICTED | PROFILE, "`sudo apt install bubblewrap`"),
        (RESTRICTED | PROFILE | {"usr/bin/bwrap": ""}, None),
        (RESTRICTED | {".dockerenv": "", "proc/self/status": "Seccomp:\t2\n"}, "--security-opt"),
        ({".dockerenv": "", "proc/self/status": "Seccomp:\t0\n"}, None),
        ({"proc/sys/kernel/osrelease": "4.4.0-19041-Microsoft\n"}, "wsl --set-version"),
        ({"proc/sys/kernel/osrelease": "6.6.87.2-microsoft-standard-WSL2\n"}, None),
        ({"proc/sys/user/max_user_namespaces": "0\n"}, "sysctl user.max_user_namespaces"),
        ({"proc/sys/kernel/unprivileged_userns_clone": "0\n"}, "sysctl kernel.unprivileged_userns_clone=1"),
    ],
)
def test_advice_fits_the_machine(root, files, expected):
    given = advice("linux", write(root, files))
    assert given is None if expected is None else expected in given
    assert "apparmor_restrict" not in (given or "")  # never the machine-wide switch


def test_advice_on_windows_names_the_opt_in_and_wsl2():
    assert "DEVTOOLS_SANDBOX=off" in advice("win32") and "WSL2" in advice("win32")


def test_the_table_in_the_docs_is_current():
    assert list(guarantees.MISSING) == list(registry.BACKENDS)
    docs = (CHECKOUT / "docs" / "sandbox.md").read_text(encoding="utf-8")
    assert f"\n\n{guarantees.table()}\n" in docs, f"paste in `{sys.executable} -m {guarantees.__name__}`"


def test_the_contract_suite_tries_every_guarantee():
    suite = "".join(path.read_text("utf-8") for path in CHECKOUT.glob("tests/sandbox/contract/*.py"))
    assert [name for name in guarantees.GUARANTEES if f'expect("{name}"' not in suite] == []
