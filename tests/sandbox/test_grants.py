"""Each grant opens what it names and no more."""

import contextlib
import os
import socket
import sys
import threading

import pytest

from devtools_mcp.sandbox import guarantees
from devtools_mcp.sandbox.policy import Relay
from tests.sandbox.decoys import SECRET, arrived
from tests.sandbox.setups import OFF, SETUPS, VIEWS, each_view, linux_only, named, on, unix_only
from tests.support import write

pytestmark = unix_only  # Windows confines nothing, so it has nothing to grant
confined = on(*(setup for setup in SETUPS if setup.confined))
ECHO = """
    def echo(port):
        with socket.create_connection(("localhost", port), 5) as connection:
            connection.sendall(b"hello")
            return connection.recv(9).decode()
"""


@contextlib.contextmanager
def echoing(address, family=socket.AF_INET):
    def serve():
        with contextlib.suppress(OSError), server.accept()[0] as connection:
            connection.sendall(connection.recv(9).upper())

    with socket.create_server(address, family=family) as server:
        server.settimeout(30)
        threading.Thread(target=serve, daemon=True).start()
        yield server.getsockname()


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


@confined
def test_ports_opens_that_port_only(bench, listener):
    with echoing(("127.0.0.1", 0)) as (_, port):
        script = ECHO + "    say([echo(port), attempt(lambda: echo(other))])"
        outcome = bench.run(script, {"port": port, "other": listener.getsockname()[1]}, relays=[Relay(port)])
    assert outcome.said == ["HELLO", False]
    assert not arrived(listener)


@on(*VIEWS, OFF)
def test_a_relay_can_lead_to_a_unix_socket(bench, short_folder):
    with echoing(str(short_folder / "s"), socket.AF_UNIX) as path:
        port = free_port()
        assert (
            bench.run(ECHO + "    say(echo(port))", {"port": port}, relays=[Relay(port, path)]).said
            == "HELLO"
        )


@confined
def test_network_opens_the_network_but_not_unix_sockets(bench, short_folder):
    addresses = [str(short_folder / "s"), *[f"\0decoy-{os.urandom(4).hex()}"] * (sys.platform == "linux")]
    script = ECHO + "    say([echo(port), [attempt(lambda: socket.socket(1).connect(a)) for a in addresses]])"
    with contextlib.ExitStack() as stack:
        _, port = stack.enter_context(echoing(("127.0.0.1", 0)))
        for address in addresses:
            stack.enter_context(socket.create_server(address, family=socket.AF_UNIX))
        outcome = bench.run(script, {"port": port, "addresses": addresses}, network=True)
    answer, (by_path, *abstract) = outcome.said
    assert (answer, by_path) == ("HELLO", False)
    assert any(abstract) is (guarantees.GUARANTEES["sockets"].lack in outcome.process.lacks)


@on(*named("landlock"))
def test_loopback_opens_udp_and_says_so(bench):
    script = """
        def exchange():
            server, client = (socket.socket(type=socket.SOCK_DGRAM) for _ in range(2))
            server.bind(("127.0.0.1", 0))
            client.connect(server.getsockname())
            client.send(b"x")
            return server.recv(1).decode()
        say(attempt(exchange))
    """
    assert bench.run(script).said is False
    outcome = bench.run(script, loopback=True)
    assert outcome.said == "x"
    assert guarantees.GUARANTEES["ports"].lack in outcome.process.lacks


@linux_only
@on(*named("landlock"))
def test_a_server_on_every_address_stays_tied_to_loopback(bench):
    script = """
        server = socket.create_server(("", 0))
        untied = attempt(lambda: server.setsockopt(socket.SOL_SOCKET, socket.SO_BINDTODEVICE, b""))
        say([untied, server.getsockopt(socket.SOL_SOCKET, socket.SO_BINDTODEVICE, 16).decode()])
    """
    assert bench.run(script).said == [False, "lo\0"]


@each_view
def test_read_shows_one_folder_and_only_to_read(bench, tmp_path):
    write(tmp_path, {"fixtures/data.txt": "data", "beside/data.txt": SECRET})
    (tmp_path / "fixtures" / "out").symlink_to(tmp_path / "beside")
    (bench.root / "link").symlink_to("../fixtures")
    paths = [tmp_path / "fixtures/data.txt", "../fixtures/data.txt", "link/data.txt"]
    paths += [tmp_path / "beside/data.txt", tmp_path / "fixtures/out/data.txt"]
    script = "say([read(path) for path in paths] + [put(paths[0]), put(paths[0] + '.new')])"
    said = bench.run(script, {"paths": paths}, read=[tmp_path / "fixtures"]).said
    assert said == ["data"] * 3 + [False] * 4


@each_view
def test_reading_the_folder_above_does_not_reveal_the_projects_secrets(bench, tmp_path):
    bench.root = write(tmp_path.resolve() / "above" / "project", {".env": SECRET, "../data.txt": "data"})
    paths = [bench.root / ".env", "../project/.env", "../data.txt"]
    outcome = bench.run("say([read(path) for path in paths])", {"paths": paths}, read=[bench.root.parent])
    assert outcome.said == [False, False, "data"]
    assert outcome.process.can_prestart is outcome.process.paths.is_relocated


@each_view
def test_reveal_and_hide(bench):
    names = [".env.test", ".env", "customers/a.csv", "node_modules/a/private.js", "node_modules/a/index.js"]
    write(bench.root, dict.fromkeys(names, "text"))
    script = "say([bool(read(path)) and read(path) for path in paths])"
    paths = names + [bench.root / name for name in names[1:]]
    outcome = bench.run(script, {"paths": paths}, reveal=[".env.test"], hide=["customers/**", names[3]])
    shown = [False, False, False, "text"]
    assert [got if got == "text" else False for got in outcome.said] == ["text", *shown, *shown]
    assert ".env.test" in outcome.process.view.scan.secret_files


@each_view
def test_a_right_guess_at_a_secret_is_not_confirmed(bench):
    write(bench.root, {".env": "guess"})
    assert bench.run("put('.env', 'guess')").written == [".env"]


@each_view
def test_the_folders_that_are_read_afterwards_cannot_become_links(bench):
    script = """
        folders = [os.getcwd(), os.path.dirname(sys.argv[1]), cache]
        os.chdir("/")
        home = os.environ["HOME"]
        say([attempt(lambda: os.rename(each, f"{home}/{n}")) for n, each in enumerate(folders)])
    """
    assert bench.run(script).said == [False] * 3


@each_view
def test_caches_last_between_runs_and_stay_out_of_the_project(bench):
    write(bench.root, {"target/host": "built outside"})
    names = "['target/a', 'web/build/a', cache + '/a']"
    folders = ["target", "web/build"]
    assert all(bench.run(f"say([put(name) for name in {names}])", cached=folders).said)
    outcome = bench.run(f"say([read(name) for name in {names}] + [read('target/host')])", cached=folders)
    assert outcome.said == ["changed"] * 3 + [False]
    assert [path.name for path in bench.root.rglob("*")] == ["target", "host"]


@each_view
@pytest.mark.parametrize("folder", ["target", "link/target"])
def test_a_cached_folder_that_is_a_link_leads_nowhere(bench, home, folder):
    (bench.root / folder.split("/")[0]).symlink_to(home)
    assert bench.run(f"put('{folder}/a')", cached=[folder]).exit_code == 0
    assert not list(home.iterdir())
