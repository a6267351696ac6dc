"""docs/limits.md is true and whole, and input far past a limit is refused while the server goes on."""

import json
import re
import time

import pytest

from devtools_mcp.dispatch.catalog import TOOLS
from release import limits
from tests.stress.scenes import LONG
from tests.support import CHECKOUT, RawServer, commit_all, user_config, write

NOT_LIMITS = {"files.needles.MAX_NEEDLE"}  # only chooses how to search
HUGE = 900_000  # characters: a message still holds them
# Each keeps another rule of the redactor busy.
FILLERS = ("password=", "a/", "x://a:", "\x1b[m") if LONG else ("password=",)
SETTINGS = """
[checks.a]
argv = ["true", "{path}"]
[databases.dev]
url = "sqlite:///dev.db"
"""


def test_the_page_has_the_numbers_of_the_code():
    for name, text in limits.files().items():
        assert (CHECKOUT / name).read_text(encoding="utf-8") == text, "run scripts/generate"
        assert "{" not in text


def test_the_page_has_every_public_maximum():
    package = CHECKOUT / "devtools_mcp"
    maxima = {
        ".".join([*path.relative_to(package).with_suffix("").parts, name])
        for path in package.rglob("*.py")
        for name in re.findall(r"(?m)^MAX_\w+", path.read_text(encoding="utf-8"))
    }
    listed = set(re.findall(r"\{([\w.]+)", limits.TEMPLATE.read_text(encoding="utf-8")))
    assert maxima - listed == NOT_LIMITS, f"add a row to {limits.TEMPLATE}"


class Timed:
    """A real server, and how long each of its refusals took."""

    def __init__(self, server):
        self.server, self.seconds = server, {}

    def refusal(self, label, line):
        started = time.monotonic()
        self.server.send_line(line)
        answer = self.server.answer()
        self.seconds[label] = time.monotonic() - started
        assert len(json.dumps(answer)) < 100_000, label
        return (answer.get("error") or answer["result"]["structuredContent"]).get("code")

    def call(self, label, tool, /, **arguments):
        params = {"name": tool, "arguments": arguments}
        message = {"jsonrpc": "2.0", "id": label, "method": "tools/call", "params": params}
        return self.refusal(label, json.dumps(message).encode())


@pytest.fixture
def timed(root, request, figures):
    commit_all(write(root, {"devtools.toml": SETTINGS, "migrations/1_a.sql": "SELECT 1;", "dev.db": ""}))
    user_config("standby = false")
    with RawServer(root) as server:
        server.initialize()
        server.call("query_readonly", sql="SELECT 1")  # loads the libraries
        yield (timed := Timed(server))
        write(root, {"devtools.toml": SETTINGS})
        assert server.call("list_directory")["entries"]
    slowest = sorted(timed.seconds.items(), key=lambda each: -each[1])
    figures(
        f"{len(slowest)} refusals: " + "; ".join(f"{label} {1000 * s:.0f} ms" for label, s in slowest[:6])
    )


def holding(text, field):
    """A value for the field that has this text in it. None for a number or a switch."""
    return {"string": text, "array": [text], "object": {"A": text}}.get(field.get("type"))


@pytest.mark.full
def test_every_text_argument_refuses_a_huge_value(timed):
    for listed in timed.server.request("tools/list")["result"]["tools"]:
        schema = TOOLS[listed["name"]].arguments.model_json_schema()
        fields = schema["properties"]
        for name in (name for name, field in fields.items() if holding("a", field)):
            for filler in FILLERS:
                arguments = {each: holding("a", fields[each]) for each in schema.get("required", ())}
                arguments[name] = holding(filler * (HUGE // len(json.dumps(filler)[1:-1])), fields[name])
                if arguments.get("input") or arguments.get("body"):  # these may be that large
                    continue
                code = timed.call(
                    label := f"{listed['name']}({name}={filler!r}...)", listed["name"], **arguments
                )
                assert code not in (None, "internal_error", "rate_limited"), label


@pytest.mark.full
def test_what_is_too_large_too_deep_or_too_frequent_is_refused(root, timed):
    assert timed.refusal("a line of 64 MB", b"x" * (64 << 20)) == -32600
    assert timed.refusal("900,000 brackets", b"[" * HUGE) == -32700
    assert timed.refusal("100 levels", b'{"a":' * 100 + b"1" + b"}" * 100) == -32600
    assert timed.call("a huge tool name", "a" * HUGE) == -32602
    unknown = {f"key{number}": 1 for number in range(50_000)}
    assert timed.call("50,000 unknown arguments", "run_tests", **unknown) == "invalid_arguments"
    for label, pattern in {"repeats": "((a{999}){999}){999}", "groups": "(" * 499 + ")" * 499}.items():
        assert timed.call(label, "search_documents", query=pattern, regex=True) == "invalid_pattern"
    assert timed.call("a glob", "search_documents", query="a", glob="{a,b}" * 99) == "invalid_pattern"
    for label, sql in {"nested SQL": "(" * 40_000 + "1" + ")" * 40_000, "columns": "1," * 999 + "1"}.items():
        assert timed.call(label, "query_readonly", sql=f"SELECT {sql}") in ("query_refused", "sql_error")
    write(root, {"migrations/2_b.sql": b" " * (33 << 20)})
    assert timed.call("a migration of 33 MB", "run_migration", name="latest") == "too_large"
    codes = {timed.call("a rate", "delete_branch") for _ in range(400)}
    assert codes == {"invalid_arguments", "rate_limited"}
    for label, text in {
        "large settings": "#" * (1 << 20),
        "nested settings": "a = " + "[" * 100_000,
        "a dotted key": "a" + ".a" * 5000 + " = 1",
        "20,000 unknown keys": "".join(f"k{number} = 1\n" for number in range(20_000)),
    }.items():
        write(root, {"devtools.toml": text})
        assert timed.call(label, "list_directory") == "invalid_settings"
