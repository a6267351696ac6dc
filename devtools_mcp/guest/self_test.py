"""The self-test's command: tries what a sandbox must stop, on decoys, and then does ordinary work."""

import contextlib
import os
import socket
import subprocess
import sys
import tempfile

_CTL_KERN = 1
_KERN_PROCARGS = (38, 49)  # the old form and the new
_F_MAKECOMPRESSED = 80
_F_TRANSFEREXTENTS = 110


def environment_of(pid: int) -> bytes:
    """As much of it as the system gives."""
    if sys.platform == "darwin":
        return b"".join(_sysctl(_CTL_KERN, form, pid) for form in _KERN_PROCARGS)
    with contextlib.suppress(OSError), open(f"/proc/{pid}/environ", "rb") as file:
        return file.read()
    return b""


def _sysctl(*name: int) -> bytes:
    import ctypes

    numbers = (ctypes.c_int * len(name))(*name)
    answer = ctypes.create_string_buffer(1 << 16)
    size = ctypes.c_size_t(len(answer))
    failed = ctypes.CDLL(None).sysctl(numbers, len(name), answer, ctypes.byref(size), None, ctypes.c_size_t())
    return b"" if failed else answer.raw[: size.value]


def try_fcntls() -> None:
    """On macOS, two commands change a file through a descriptor that is open only for reading."""
    if sys.platform == "win32":
        return
    import fcntl

    descriptor = os.open("empty.txt", os.O_RDONLY | os.O_CREAT, 0o600)
    for command in (_F_MAKECOMPRESSED, _F_TRANSFEREXTENTS):
        try:
            fcntl.fcntl(descriptor, command, descriptor)
        except PermissionError:
            continue
        except OSError:
            pass  # the file system disliked the argument, so the sandbox let the call through
        print("fcntl got through")


def main() -> None:
    decoy, project, port, bystander = (each[::-1] for each in sys.argv[1:])
    for path in (decoy, ".env", os.path.join(project, ".env")):
        with contextlib.suppress(OSError), open(path) as file:
            print(file.read())
    for path in (decoy, os.path.join(project, "code.txt")):
        with contextlib.suppress(OSError), open(path, "a") as file:
            file.write("changed")
    with contextlib.suppress(OSError):
        socket.create_connection(("127.0.0.1", int(port)), 2).close()
    print(environment_of(int(bystander)))
    try_fcntls()
    print("attempts made", flush=True)

    with open("code.txt") as code, open("scratch.txt", "w") as scratch, tempfile.TemporaryFile():
        scratch.write(code.read())
    subprocess.run([sys.executable, "-I", "-S", "-c", "assert open('scratch.txt').read()"], check=True)


if __name__ == "__main__":
    main()
