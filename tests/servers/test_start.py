"""start_server: its answer, its job, and how it ends."""

import os
import signal
import urllib.request

import pytest

from devtools_mcp.dispatch.dispatcher import Dispatcher
from devtools_mcp.jobs import output
from devtools_mcp.redaction import Redactor
from devtools_mcp.servers import starting
from tests.sandbox.setups import on, unix_only
from tests.servers.apps import APP, BACKENDS, WORDS, free_port, is_open, worker_of
from tests.support import RawServer, fake_secret, processes_with, wait_until, write

pytestmark = unix_only

DAEMON = """
import subprocess, sys
argv = [sys.executable, "-c", "import time; time.sleep(600)", sys.argv[2]]
subprocess.Popen(argv, start_new_session=True)
"""


def fetch(url):
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(url, timeout=60) as response:
        return response.read().decode()


@on(*BACKENDS)
def test_a_server_starts_answers_shows_an_edit_and_stops(backend, agent, root):
    marker = fake_secret(str(root), 12)
    started = agent.start("python3", "app.py", "0", marker)
    job_id = started["job_id"]
    assert (
        started["status"] == "working" and agent.call("get_job", job_id=job_id).data["url"] == started["url"]
    )
    first = agent.send()
    assert (first["status_code"], first["body"], first["restarted"]) == (200, "hello", False)
    assert '"GET / HTTP/1.1" 200' in first["log"]

    before = (root / "words.py").stat()
    write(root, {"words.py": WORDS.replace("hello", "salut")})
    os.utime(root / "words.py", ns=(before.st_atime_ns, before.st_mtime_ns))
    second = agent.send()
    assert (second["body"], second["restarted"]) == ("salut", True) and "words.py" in second["notes"][0]
    write(root, {"words.py": WORDS.replace("hello", "hallo")})
    assert fetch(started["url"]) == "hallo"

    assert "Restarting" in agent.call("read_job_output", job_id=job_id).data["content"]
    assert agent.call("cancel_job", job_id=job_id).data["status"] == "cancelled"
    assert not processes_with(marker) and not is_open(int(started["url"].rpartition(":")[2]))
    assert agent.send()["code"] == "no_server"


def test_an_exit_before_it_listens_gives_the_cause(agent, root):
    write(root, {"words.py": "import json\njson.loads('{')\n"})
    reply = agent.call("start_server", argv=["python3", "app.py", "0"])
    (problem,) = reply.data["problems"]
    assert (problem["file"], problem["line"]) == ("words.py", 2) and reply.text.startswith("FAILED")
    assert (reply.data["code"], reply.data["exit_code"], reply.data["ports"]) == ("server_exited", 1, [])


@pytest.mark.full
def test_a_program_that_ends_or_never_listens_is_no_server(agent, root):
    assert "run_program" in agent.call("start_server", argv=["true"]).data["next"]
    assert agent.call("start_server", argv=["sh", "-c", "true"]).data["code"] == "shell_refused"
    write(root, {"devtools.toml": "[programs]\ntimeout_seconds = 1\n"})
    assert agent.call("start_server", argv=["sleep", "600"]).data["code"] == "timeout"


@pytest.mark.full
def test_an_edit_that_breaks_it_is_reported_until_it_is_fixed(agent, root):
    agent.start()
    write(root, {"words.py": "import os\ndef (\n"})
    for _ in range(2):
        refused = agent.send()
        assert refused["code"] == "server_failed" and "words.py:2: SyntaxError" in refused["message"]
    write(root, {"words.py": WORDS})
    assert agent.send()["body"] == "hello"


@pytest.mark.full
def test_a_file_that_becomes_hidden_is_gone_by_the_next_request(agent, root):
    write(root, {"notes.txt": "private", "devtools.toml": ""})
    (port,) = agent.start("python3", "-m", "http.server", str(free_port()), "--bind", "127.0.0.1")["ports"]
    assert agent.send("/notes.txt")["body"] == "private"
    write(root, {"devtools.toml": '[files]\nhide = ["notes.txt"]\n'})
    code = f"""
import http.client
link = http.client.HTTPConnection("127.0.0.1", {port})
link.request("GET", "/notes.txt")
print(link.getresponse().status)
"""
    assert agent.python(code) == "404"
    assert agent.send("/notes.txt")["status_code"] == 404


@pytest.mark.full
def test_the_port_that_it_names_is_the_main_one(agent, root):
    early = "import socket, time\nside = socket.create_server(('127.0.0.1', 0))\ntime.sleep(0.1)\n"
    write(root, {"app.py": early + APP})
    port = free_port()
    assert agent.start("python3", "app.py", str(port), port=port)["ports"][0] == port
    other = agent.start()
    wait_until(lambda: len(agent.call("get_job", job_id=other["job_id"]).data["ports"]) == 2)
    assert agent.send()["code"] == "server_required"
    assert agent.send(port=port)["body"] == "hello"
    missed = agent.send("/set?status=404", job_id=other["job_id"])
    assert f"This went to port {missed['port']}. The server also listens on" in missed["notes"][0]
    assert agent.send(job_id=other["job_id"])["notes"] == []


@pytest.mark.full
def test_a_request_waits_for_a_port_that_was_only_tried(agent, root):
    port = free_port()
    trial = f"""
import socket, time
with socket.create_server(("127.0.0.1", {port})) as trial:
    first, _ = trial.accept()
first.close()
time.sleep(3)
"""
    write(root, {"app.py": trial + APP})
    agent.start("python3", "app.py", str(port))
    assert agent.send()["status_code"] is None  # which ends the trial
    assert agent.send()["body"] == "hello"


@pytest.mark.full
def test_an_app_that_crashes_inside_its_reloader_is_no_longer_called_listening(agent, root):
    reloader = """
import socket, time
with socket.create_server(("127.0.0.1", 0)) as app:
    app.accept()
print("Error: out of cheese")
time.sleep(600)
"""
    write(root, {"app.py": reloader})
    job_id = agent.start()["job_id"]
    assert agent.send()["status_code"] is None
    assert "out of cheese" in agent.call("send_request", path="/").text
    wait_until(lambda: not agent.call("get_job", job_id=job_id, wait_seconds=0).data["ports"])
    write(root, {"app.py": APP})
    assert agent.send()["body"] == "hello"


@pytest.mark.full
def test_four_run_at_once_and_take_no_slot(agent):
    started = [agent.start("python3", "app.py", "0", str(number)) for number in range(4)]
    assert agent.python("print(1)") == "1"
    assert agent.call("start_server", argv=["python3", "app.py", "0"]).data["code"] == "too_many_servers"
    again = agent.start("python3", "app.py", "0", "2")
    assert started[2]["job_id"] in again["notes"][0]
    assert agent.call("get_job", job_id=started[2]["job_id"]).data["status"] == "cancelled"


@pytest.mark.full
def test_a_port_of_another_server_is_named_as_taken(agent):
    port = str(agent.start()["ports"][0])
    refused = agent.call("start_server", argv=["python3", "app.py", port]).data
    assert refused["code"] == "server_exited" and port in refused["notes"][0]


@pytest.mark.full
def test_an_idle_server_is_stopped(agent, monkeypatch):
    monkeypatch.setattr(starting, "IDLE_SECONDS", 3)
    job_id = agent.call("start_server", argv=["python3", "app.py", "0"]).data["job_id"]
    wait_until(lambda: "without a request" in agent.call("get_job", job_id=job_id).data["next"])
    assert agent.send()["code"] == "no_server"


def test_a_rolling_log_keeps_its_newest_lines(tmp_path, monkeypatch):
    monkeypatch.setattr(output, "HEAD_BYTES", 4000)
    monkeypatch.setattr(output, "TAIL_BYTES", 1000)
    writer = output.OutputWriter(tmp_path, Redactor())
    writer.rolls = True
    for number in range(2000):
        writer.write(f"line {number}\n".encode())
    stored = writer.stored()
    assert len(stored) < 4100 and stored.endswith("line 1999\n") and "not kept" in stored


@pytest.mark.full
@pytest.mark.parametrize("victim", ["mcp server", "worker", "app"])
@on(*BACKENDS)
def test_a_kill_leaves_no_process_or_port(backend, root, victim):
    marker = fake_secret(str(root), 12)
    write(root, {"app.py": DAEMON + APP, "words.py": WORDS})
    with RawServer(root) as server:
        server.initialize()
        started = server.call("start_server", argv=["python3", "app.py", "0", marker])
        (app,) = processes_with(f"app.py 0 {marker}")
        worker = worker_of(app)
        os.kill({"mcp server": server.process.pid, "worker": worker, "app": app}[victim], signal.SIGKILL)
        wait_until(lambda: not processes_with(marker))
        wait_until(lambda: worker not in processes_with("devtools_mcp.jobs.worker"))
        assert not is_open(started["ports"][0]) and not is_open(int(started["url"].rpartition(":")[2]))
        if victim in ("worker", "app"):
            assert server.call("send_request", path="/")["code"] == "no_server"
            assert server.call("get_job", job_id=started["job_id"])["status"] == "failed"


@pytest.mark.parametrize("why", ["roots", "off"])
def test_servers_are_not_offered_where_programs_are_not(root, monkeypatch, why):
    assert "start_server" in [tool.name for tool in Dispatcher(root).offered()]
    if why == "off":
        monkeypatch.setenv("DEVTOOLS_SANDBOX", "off")
    else:
        write(root, {"devtools.toml": '[files]\nroots = ["docs"]\n'})
    assert not {"start_server", "send_request"} & {tool.name for tool in Dispatcher(root).offered()}


def test_on_macos_the_refusal_says_what_loopback_opens(agent, monkeypatch):
    monkeypatch.setattr(starting, "sys", type("Mac", (), {"platform": "darwin"}))
    refused = agent.call("start_server", argv=["python3", "app.py", "0"]).data
    assert refused["code"] == "grant_required" and "all local ports" in refused["message"]


@pytest.mark.full
def test_an_app_that_gives_up_under_its_watcher_has_failed(agent, root):
    write(root, {".env": "SHOP_MODE=dev", ".env.example": "SHOP_MODE="})
    watcher = "import time; print('Invalid env: SHOP_MODE'); time.sleep(600)"
    reply = agent.call("start_server", argv=["python3", "-c", watcher])
    assert reply.text.startswith("NOT LISTENING") and "Invalid env" in reply.data["output"]
    assert (
        "Absent in the sandbox: .env. Pass the variables that it needs in `env`; .env.example" in reply.text
    )
