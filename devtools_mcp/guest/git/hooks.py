"""Runs a commit's hooks in turn, as git does, until one fails.

`hooks.json` in the exchange folder lists their commands. The name of the one that is running is kept in
`hooks.current`, and what they staged beyond the commit is listed in `hooks.staged`.
"""

import errno
import json
import os
import subprocess
import sys

_CANNOT_RUN = 127


def main() -> int:
    exchange = sys.argv[1]
    with open(os.path.join(exchange, "hooks.json"), encoding="ascii") as file:
        request = json.load(file)
    _lead_git_to(exchange)
    subprocess.call([request["git"], "update-index", "-q", "--refresh"])
    for argv in request["hooks"]:
        with open(os.path.join(exchange, "hooks.current"), "w", encoding="ascii") as file:
            file.write(os.path.basename(argv[0]))
        if code := _run(argv):
            return code if code > 0 else 128 - code
    with open(os.path.join(exchange, "hooks.staged"), "wb") as staged:
        words = ["diff-index", "--cached", "--name-only", "-z", request["tree"], "--"]
        subprocess.call([request["git"], *words], stdout=staged)
    return 0


def _lead_git_to(private: str) -> None:
    """Through the view's own `.git`, since lint-staged drops GIT_DIR and a test must not inherit it."""
    if not os.path.isdir(".git"):
        with open(".git", "wb") as file:
            file.write(b"gitdir: %s\n" % os.fsencode(private))
        return
    with open(".git/commondir", "wb") as file:
        file.write(os.fsencode(private))
    for entry in list(os.scandir(".git")):
        # git still writes these here, and in a copy of the project they are links that cannot be written.
        if entry.is_symlink() and (entry.name == "logs" or entry.name.isupper()):
            os.unlink(entry.path)


def _run(argv: list[str]) -> int:
    try:
        return subprocess.call(argv, stdin=subprocess.DEVNULL)
    except OSError as error:
        if error.errno == errno.ENOEXEC:  # a script with no `#!` line
            return _run(["/bin/sh", *argv])
        print(f"{argv[0]}, or its interpreter, cannot be started: {error.strerror}", flush=True)
        return _CANNOT_RUN


if __name__ == "__main__":
    sys.exit(main())
