"""What a request and a server can reach, and who can reach a server. Every listener is the test's own."""

import socket

import pytest

from tests.sandbox.decoys import arrived
from tests.sandbox.setups import linux_only, on, unix_only
from tests.servers.apps import BACKENDS, WORDS, free_port
from tests.support import trust, write

pytestmark = unix_only

FETCH = "import urllib.request\nbody = urllib.request.urlopen('http://localhost:{}/').read().decode()\n"


@on(*BACKENDS)
def test_a_request_goes_to_a_servers_own_port_and_nowhere_else(backend, agent, root, listener):
    port = listener.getsockname()[1]
    with open(root / "devtools.toml", "a") as settings:
        settings.write(f"[programs]\ngrants = {{ ports = [{port}] }}\n")
    trust(root)
    job_id = agent.start()["job_id"]
    address = f"127.0.0.1:{port}"
    assert agent.send(port=port)["code"] == "no_server"
    assert agent.send(port=port, job_id=job_id)["code"] == "server_unreachable"
    for bad in (
        {"path": f"http://{address}/"},
        {"path": f"@{address}/"},
        {"method": "CONNECT"},
        {"method": "GET / HTTP/1.1\r\n"},
        {"headers": {"A": f"b\r\nHost: {address}"}},
    ):
        assert agent.send(**bad)["code"] == "invalid_arguments"
    assert agent.send(f"//{address}/", headers={"Host": address})["body"] == "hello"
    redirected = agent.send(f"/set?status=302&Location=http://{address}/")
    assert (redirected["status_code"], redirected["headers"]["location"]) == (302, f"http://{address}/")
    assert not arrived(listener)


@pytest.mark.full
def test_a_server_gets_no_port_of_the_tests(agent, root, listener):
    port = listener.getsockname()[1]
    trust(write(root, {"devtools.toml": f"[grants]\nports = [{port}]\n"}))
    agent.start()
    assert agent.send(f"/fetch?port={port}")["body"] == "refused" and not arrived(listener)


@pytest.mark.full
@linux_only
def test_the_url_is_on_127_0_0_1_alone(agent):
    started = agent.start()
    # Only a listener on every address would stand in the way of this one.
    with socket.socket() as beside:
        beside.bind(("127.0.0.2", int(started["url"].rpartition(":")[2])))


@pytest.mark.full
@on(*BACKENDS)
def test_tests_programs_and_servers_reach_it_at_its_own_port(backend, python_root, agent, root):
    early = agent.start("python3", "app.py", "0", "early")["job_id"]
    port = agent.start("python3", "app.py", str(free_port()))["ports"][0]
    assert agent.send(f"/fetch?port={port}", job_id=early)["body"] == "hello"
    write(root, {"words.py": WORDS.replace("hello", "salut")})
    assert agent.python(FETCH.format(port) + "print(body)") == "salut"
    write(root, {"test_a.py": FETCH.format(port) + "def test_a():\n    assert body == 'salut'\n"})
    assert agent.call("run_tests").data["counts"]["passed"] == 1
