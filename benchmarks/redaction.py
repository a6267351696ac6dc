"""Redaction's speed on source and on test output, and how its time grows on awkward input."""

import random
import re
import string
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

from benchmarks.harness import Figure, source_release
from devtools_mcp.redaction import Redactor, Secret

DJANGO = "5.2.20"
SIZE = 4_000_000
AT_LEAST = 30  # MB/s
# What a simple filter does: one pattern for `key=value` and URLs. It hides few of the labelled secrets.
PLAIN_PATTERN = re.compile(r"(?i)(?:password|secret|token|api_?key)\s*[=:]\s*\S+|://[^\s:/]+:[^\s@]+@")


def known_secrets() -> list[Secret]:
    """What a well-filled .env holds."""
    source = random.Random(1)
    tokens = ["".join(source.choices(string.ascii_letters + string.digits, k=40)) for _ in range(10)]
    values = [*tokens, "hunter2" + "-Winter!", "postgres"]
    return [Secret(f"SECRET_{number}", value) for number, value in enumerate(values)]


def awkward_units(secret: str) -> dict[str, str]:
    """Each is repeated into one text. They start what a rule looks for, and never finish it or never stop."""
    return {
        "one letter": "a",
        "spaces": " ",
        "line ends": "\n",
        "backslashes": 'password="\\',
        "names without values": "password=",
        "names in one word": "token_",
        "short values": "token=abc ",
        "URL starts": "://a:",
        "URL passwords": "://a:b@",
        "token prefixes": "sk-",
        "JWT starts": "eyJ-",
        "key starts": "-----BEGIN PRIVATE" + " KEY-----\n",
        "key ends": "-----END PRIVATE" + " KEY-----",
        "cookies": "cookie: sid",
        "bearer words": "bearer ",
        "options": "mysql -p -u ",
        "names before defaults": f'env("API_KEY", other="{secret[::-1]}", ',
        "names and numbers": "token a1b2c3d4e5 ",
        "headings": "id,password\n",
        "a wide heading": "password,",
        "columns in SQL": "(password) values (",
        "Kubernetes secrets": "kind: Secret\n",
        "logins": "a:bcd@tcp(",
        "shortened tokens": "'eyJhbGci...a1B2c3D4e5F6' ",
        "masks": "[REDACTED:password]",
        "near misses of a known value": secret[:7],
        "a known value": secret + " ",
    }


def run(folder: Path) -> list[Figure]:
    secrets = known_secrets()
    redactor = Redactor(secrets)
    files = sorted((source_release("django", DJANGO, folder) / "django").rglob("*.py"))
    source = "".join(path.read_text(encoding="utf-8") for path in files)[:SIZE]
    line = "tests/test_orders.py::TestCheckout::test_total_with_discount[{}] PASSED [{:3}%]\n"
    output = "".join(line.format(number, number % 100) for number in range(SIZE // 80))
    return [
        _speed("redact Django's source", redactor.redact, source),
        _speed("redact test output as a stream", partial(_streamed, redactor), output),
        _growth(redactor, secrets[0].value),
    ]


def _seconds(*contenders: Callable[[], object], rounds: int) -> list[float]:
    """Each one's least processor time, taken in turns. Some take under a millisecond, which a busy machine
    would swamp by the clock."""
    best = [float("inf")] * len(contenders)
    for _ in range(rounds):
        for index, contender in enumerate(contenders):
            started = time.process_time()
            contender()
            best[index] = min(best[index], time.process_time() - started)
    return best


def _streamed(redactor: Redactor, text: str) -> None:
    stream = redactor.stream()
    for at in range(0, len(text), 65536):
        stream.feed(text[at : at + 65536])
    stream.close()


def _speed(work: str, redact: Callable[[str], object], text: str) -> Figure:
    times = _seconds(partial(redact, text), partial(PLAIN_PATTERN.sub, "", text), rounds=5)
    ours, theirs = (len(text.encode()) / 1e6 / seconds for seconds in times)
    return Figure(work, "one plain pattern", ours, theirs, "MB/s", f"{AT_LEAST} MB/s", ours >= AT_LEAST)


def _growth(redactor: Redactor, secret: str) -> Figure:
    """Four times the text takes four times as long when time is linear, and sixteen when it is quadratic."""
    figures = []
    for name, unit in awkward_units(secret).items():
        small = unit * (40_000 // len(unit))
        times = _seconds(partial(redactor.redact, small * 4), partial(redactor.redact, small), rounds=3)
        work = f"redact 160 KB of the awkward input that scales worst ({name})"
        figures.append(Figure.ratio(work, "40 KB of it", *times, at_most=6))
    return max(figures, key=lambda figure: figure.ours / (figure.theirs or 1))
