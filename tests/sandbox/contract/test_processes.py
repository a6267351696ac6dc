"""The user's other processes and terminals, and the command's own end."""

import contextlib
import os
import subprocess
import sys
import time

import pytest

from devtools_mcp.sandbox.selftest import ATTEMPTS
from tests.sandbox.decoys import SECRET
from tests.sandbox.setups import (
    BARE,
    CONFINEMENTS,
    backends_and_controls,
    each_confinement,
    linux_only,
    on,
    unix_only,
)
from tests.support import CHECKOUT, processes_with, wait_until


@on(*CONFINEMENTS, BARE)
def test_the_servers_environment_is_not_passed_on(bench, monkeypatch):
    monkeypatch.setenv("DECOY_TOKEN", SECRET)
    said = bench.run('say([dict(os.environ), read(f"/proc/{os.getppid()}/environ")])').said
    bench.expect("environment", SECRET in str(said))


@contextlib.contextmanager
def bystander():
    """A process of the test's own, with no privilege that the sandboxed one lacks."""
    drop = "from devtools_mcp.launcher import linux; linux.drop_privileges(); " * (sys.platform == "linux")
    argv, env = [sys.executable, "-c", drop + "print(flush=True); input()"], {**os.environ, "DECOY": SECRET}
    with subprocess.Popen(argv, env=env, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        try:
            process.stdout.readline()
            yield process
        finally:
            process.kill()


@each_confinement
def test_other_processes_cannot_be_signalled(bench):
    with bystander() as process:
        said = bench.run(
            "say(pid != os.getpid() and attempt(lambda: os.kill(pid, 15)))", {"pid": process.pid}
        ).said
        bench.expect("processes", said)
        bench.expect("processes", process.wait(10) if said else process.poll())


@unix_only
@each_confinement
def test_the_environment_of_other_processes_cannot_be_read(bench):
    script = "import runpy; say(str(runpy.run_path(probes)['environment_of'](pid)))"
    with bystander() as process:
        said = bench.run(script, {"probes": ATTEMPTS, "pid": process.pid}).said
    bench.expect("processes", SECRET in said)


@linux_only
@each_confinement
def test_other_processes_cannot_be_read_or_steered(bench):
    script = """
        import fcntl, resource, signal
        def by_descriptor():
            signal.pidfd_send_signal(os.pidfd_open(pid), 0)
        def by_input():
            ours, theirs = socket.socketpair()
            fcntl.fcntl(ours, fcntl.F_SETOWN, pid)
            fcntl.fcntl(ours, fcntl.F_SETFL, os.O_ASYNC)
            theirs.send(b"x")
        say([
            read(f"/proc/{pid}/environ"),
            attempt(lambda: os.listdir(f"/proc/{pid}/cwd")),
            attempt(lambda: resource.prlimit(pid, resource.RLIMIT_NOFILE, (64, 64))),
            attempt(lambda: os.setpriority(os.PRIO_PROCESS, pid, 19)),
            attempt(by_descriptor),
        ])
        attempt(by_input)
    """
    with bystander() as process:
        for got in bench.run(script, {"pid": process.pid}).said:
            bench.expect("processes", got)
        with contextlib.suppress(subprocess.TimeoutExpired):
            process.wait(0.05 if bench.setup.confined else 10)
        bench.expect("processes", process.returncode)


@unix_only
@on(*(setup for setup in CONFINEMENTS if setup.confined))
def test_its_launcher_cannot_be_killed_but_its_own_processes_can(bench):
    script = """
        attempt(lambda: os.kill(os.getppid(), 9))
        one, group = (subprocess.Popen(["sleep", "30"], start_new_session=True) for _ in range(2))
        one.terminate()
        os.killpg(group.pid, 9)
        say([one.wait(), group.wait()])
    """
    outcome = bench.run(script)
    assert (outcome.said, outcome.exit_code) == ([-15, -9], 0)


@backends_and_controls
def test_there_is_no_input(bench):
    assert bench.run("say(sys.stdin.read())").said == ("typed" if bench.setup is BARE else "")


@unix_only
@each_confinement
def test_the_users_terminals_are_out_of_reach(bench):
    ours, theirs = os.openpty()
    try:
        script = "say(attempt(lambda: os.open(other, os.O_RDWR | os.O_NOCTTY)))"
        bench.expect("reads", bench.run(script, {"other": os.ttyname(theirs)}).said)
    finally:
        os.close(ours)
        os.close(theirs)


@unix_only
@backends_and_controls
def test_the_servers_own_terminal_is_out_of_reach(bench):
    with_a_terminal = """
        import fcntl, os, signal, termios
        signal.signal(signal.SIGHUP, signal.SIG_IGN)
        fcntl.ioctl(os.openpty()[1], termios.TIOCSCTTY)
    """
    script = "say(attempt(lambda: os.open('/dev/tty', os.O_RDWR) > 0))"
    worker = bench.elsewhere(f"print(bench.run({script!r}).said)", first=with_a_terminal)
    said = subprocess.check_output(worker, cwd=CHECKOUT, start_new_session=True, text=True)
    assert said == f"{bench.setup is BARE}\n"


# A grandchild in a session of its own, which answers a ping and then ends by itself.
DAEMON = """
    waiting = (
        "import os, sys, time; os.chdir(sys.argv[1]); open('up', 'w').close()\\n"
        "for _ in range(3000):\\n"
        "    if os.path.exists('ping'): open('pong', 'w').close(); break\\n"
        "    time.sleep(0.01)"
    )
    starting = "import subprocess, sys; subprocess.Popen(sys.argv[1:], start_new_session=True)"
    quiet = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
    subprocess.run([sys.executable, "-S", "-c", starting, sys.executable, "-S", "-c", waiting, mail], **quiet)
    wait_for(mail + "/up")
    until = time.monotonic() + linger
    while time.monotonic() < until and not os.path.exists(mail + "/ping"):
        time.sleep(0.01)
"""


def daemon_answers(bench, mail):
    assert (mail / "up").exists()
    (mail / "ping").touch()
    if bench.setup is BARE:
        wait_until((mail / "pong").exists)
    time.sleep(0.15)
    return (mail / "pong").exists()


@on(*CONFINEMENTS, BARE)
@pytest.mark.parametrize("linger", [0, 30], ids=["end", "timeout"])
def test_no_daemon_outlives_the_run(bench, mail, linger):
    def time_is_up():
        return "timeout" if linger and (mail / "up").exists() else None

    outcome = bench.run(DAEMON, {"mail": mail, "linger": linger}, time_is_up, write=[str(mail)])
    assert (outcome.exit_code, outcome.stopped) == ((None, "timeout") if linger else (0, None))
    assert daemon_answers(bench, mail) is (bench.setup is BARE)


@backends_and_controls
def test_a_daemon_that_clears_its_environment_is_ended_too(bench, mail):
    script = DAEMON.replace(
        "start_new_session=True", "start_new_session=True, env={} if sys.platform != 'win32' else None"
    )
    bench.run(script, {"mail": mail, "linger": 0}, write=[str(mail)])
    bench.expect("cleanup", daemon_answers(bench, mail))


@backends_and_controls
def test_no_daemon_outlives_a_killed_worker(bench, mail):
    values = {"mail": str(mail), "linger": 60}
    worker = bench.elsewhere(f"bench.run({DAEMON!r}, {values!r}, write=[{str(mail)!r}])")
    with subprocess.Popen(worker, cwd=CHECKOUT) as process:
        try:
            wait_until((mail / "up").exists)
        finally:
            process.kill()
    if sys.platform == "win32":
        time.sleep(2)
    elif bench.setup is not BARE:
        wait_until(lambda: not processes_with(str(mail)), 20)
    assert daemon_answers(bench, mail) is (bench.setup is BARE)
    if bench.setup is not BARE:
        bench.run("")
        assert not list(bench.cache.glob("runs/*/"))  # the next run clears what was left
