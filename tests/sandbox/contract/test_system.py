"""What the system looks like from inside, and what a sandbox says of itself."""

import os
from pathlib import Path

import pytest

from devtools_mcp.errors import DevtoolsError
from devtools_mcp.sandbox import guarantees
from devtools_mcp.sandbox.backends import system_calls
from devtools_mcp.sandbox.policy import Command
from tests.sandbox.setups import OFF, PYTHON, VIEWS, everywhere, linux_only, on, unix_only


@linux_only
@everywhere
def test_risky_system_calls_are_refused(bench):
    script = """
        import ctypes, errno
        libc = ctypes.CDLL(None, use_errno=True)
        def refused(name):  # with arguments that would do nothing anyway
            failed = libc.syscall(numbers[name], 0, 0, 0, 0, 0) < 0
            return failed and ctypes.get_errno() in (errno.EPERM, errno.ENOSYS)
        say([refused("unshare"), refused("clone3")])
    """
    unshare, clone3 = bench.run(script, {"numbers": system_calls.numbers(os.uname().machine)}).said
    if bench.setup.confined:
        assert unshare and clone3
    elif "Seccomp:\t0" in Path("/proc/self/status").read_text():
        assert not unshare and not clone3


@unix_only
@everywhere
def test_ordinary_things_work(bench):
    script = """
        import getpass, multiprocessing, pwd, shutil, sqlite3, tempfile
        from multiprocessing import shared_memory
        if __name__ == "__main__":
            with multiprocessing.Pool(2) as pool:
                assert pool.map(abs, [-1, -2]) == [1, 2]
            shared_memory.SharedMemory(create=True, size=10).unlink()
            ours, theirs = os.openpty()
            os.write(ours, b"line\\n")
            assert os.read(theirs, 9) == b"line\\n"
            with tempfile.TemporaryDirectory() as folder:
                put(file := folder + "/file")
                os.chmod(file, 0o751)
                os.utime(file, (5, 7))
                os.chown(file, os.getuid(), -1)
                os.symlink("nowhere", folder + "/link")
                os.utime(folder + "/link", (1, 2), follow_symlinks=False)
                shutil.copytree(folder, "copied", symlinks=True)
                shutil.move(file, os.path.expanduser("~/moved"))
            assert (os.stat("copied/file").st_mode & 0o777, os.stat("copied/file").st_mtime) == (0o751, 7)
            assert os.lstat("copied/link").st_mtime == 2
            os.fchmod(descriptor := os.open("copied/file", os.O_RDONLY), 0o600)
            os.utime(descriptor)
            assert os.fstat(descriptor).st_mode & 0o777 == 0o600 and os.fstat(descriptor).st_mtime > 7
            sqlite3.connect("db").executescript("PRAGMA journal_mode=WAL; CREATE TABLE t(a)")
            subprocess.run("echo a > /dev/stdout && echo b > /dev/null", shell=True, check=True)
            say([getpass.getuser(), pwd.getpwuid(os.getuid()).pw_name])
    """
    assert all(bench.run(script).said)


@linux_only
@everywhere
def test_what_is_private(bench, home, listener):
    script = """
        say([
            os.path.exists(home),
            not attempt(lambda: socket.create_server(("127.0.0.1", port)).close()),
            "pytest" in str(read(f"/proc/{pid}/cmdline")) or os.path.exists(f"/proc/{pid}"),
            os.stat("/dev/shm").st_dev == shared,
        ])
    """
    values = {"home": home, "port": listener.getsockname()[1], "pid": os.getpid()}
    for got in bench.run(script, {**values, "shared": os.stat("/dev/shm").st_dev}).said:
        bench.expect("privacy", got)


@on(*VIEWS, OFF)
def test_a_sandbox_names_itself_and_what_it_lacks(bench):
    outcome = bench.run("sys.exit(3)")
    assert outcome.exit_code == 3
    assert outcome.process.sandbox_name.startswith(bench.setup.backend + " (")
    assert "copy" in outcome.process.sandbox_name or bench.setup.view != "copy"
    assert outcome.process.lacks == [
        each.lack for name, each in guarantees.GUARANTEES.items() if not bench.setup.gives(name)
    ]


@on(*VIEWS, OFF)
@pytest.mark.parametrize("command", [Command(["no-such-program"]), Command([PYTHON], "no-such-folder")])
def test_a_command_that_cannot_start_is_an_error(bench, command):
    with pytest.raises(DevtoolsError) as raised:
        bench.command(command)
    assert raised.value.code == "cannot_start"
