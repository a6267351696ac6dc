"""Runs one git command after another, since opening a sandbox costs more than most of them.

The request for command N is the file N.json in the exchange folder, and is whole once N.ready exists.
Its input is N.in, its outputs go to N.out and N.err, and its exit code is printed as one line.
"""

import itertools
import json
import os
import subprocess
import sys
import time

_SHORTEST_PAUSE = 0.0003
_LONGEST_PAUSE = 0.02


def main() -> None:
    exchange = sys.argv[1]
    for number in itertools.count():
        stem = os.path.join(exchange, str(number))
        _wait_for(f"{stem}.ready")
        print(_run(stem), flush=True)


def _wait_for(path: str) -> None:
    started = time.monotonic()
    while not os.path.exists(path):
        waited = time.monotonic() - started
        time.sleep(min(_SHORTEST_PAUSE + waited / 20, _LONGEST_PAUSE))


def _run(stem: str) -> int:
    with open(f"{stem}.json", encoding="ascii") as file:
        request = json.load(file)
    with (
        open(f"{stem}.in", "rb") as given,
        open(f"{stem}.out", "wb") as out,
        open(f"{stem}.err", "wb") as err,
    ):
        env = {**os.environ, **request["env"]}
        try:
            return subprocess.call(
                request["argv"], cwd=request["directory"], env=env, stdin=given, stdout=out, stderr=err
            )
        except OSError as error:
            err.write(str(error).encode(errors="replace"))
            return 127


if __name__ == "__main__":
    main()
