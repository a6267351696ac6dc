"""A real failure under each backend gets the note that would lift it."""

import pytest

from devtools_mcp.sandbox import hints
from tests.sandbox.setups import OFF, each_view, named, on
from tests.support import write


def notes(bench, script, **values):
    outcome = bench.run(script, values)
    assert outcome.exit_code == 1
    return " ".join(hints.as_notes(hints.explain_failure(outcome.process, outcome.output), "trust"))


@each_view
def test_a_server_on_the_machine(bench, listener):
    said = notes(bench, "socket.create_connection(('127.0.0.1', port))", port=listener.getsockname()[1])
    assert ("loopback = true" if bench.setup.backend == "seatbelt" else "ports = [") in said


@each_view
def test_a_file_outside(bench):
    said = notes(bench, "open('/no-such-folder/a')")
    assert "read = [" in said and "loopback" not in said


@on(*named("landlock-3-docker", "seatbelt"))
@pytest.mark.parametrize(
    ("script", "expected"),
    [
        ("socket.socket(type=socket.SOCK_DGRAM).bind(('127.0.0.1', 0))", "loopback = true"),
        ("open(folder + '/a', 'w')", "$TMPDIR"),
    ],
)
def test_what_only_a_sandbox_without_namespaces_refuses(bench, short_folder, script, expected):
    assert expected in notes(bench, script, folder=short_folder)


@on(*named("landlock-3-docker", "seatbelt"))
def test_apples_mktemp(bench):
    message = "mktemp: mkdtemp failed on /var/folders/ab/cd/T/tmp.x1Y2: Operation not permitted"
    assert 'mktemp "$TMPDIR/tmp.XXXXXX"' in notes(bench, "sys.exit(message)", message=message)


@on(OFF)
def test_no_sandbox_is_blamed_when_there_is_none(bench):
    write(bench.root, {".env": "A=1"})
    assert notes(bench, "sys.exit('connection refused, and no .env')") == ""


@each_view
def test_a_call_with_no_mock_in_sight_is_told_of_the_grant_last(bench):
    said = notes(bench, "sys.exit('plugins: respx-0.22.0; Temporary failure in name resolution')")
    assert said.index("Mock the call") < said.index("network = true")


@on(*named("landlock-3-docker", "seatbelt"))
def test_ts_node_that_found_the_real_project(bench):
    assert "TS_NODE_PROJECT" in notes(
        bench, """sys.exit("error TS5083: Cannot read file 'tsconfig.json'.")"""
    )
