"""A small app that does whatever a test needs of a server, and a session in which to run it."""

import socket

import anyio
import pytest

from devtools_mcp.dispatch.dispatcher import Dispatcher
from devtools_mcp.services.shared import SharedSet
from devtools_mcp.toolkit.call import Caller
from devtools_mcp.toolkit.running_servers import RunningServers
from tests.changes.helpers import SETUPS
from tests.support import processes_with, write

BACKENDS = [setup for setup in SETUPS if setup.id != "namespaces-copy"]  # one view of each

APP = """
import json, os, sys, time, urllib.request
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit
import words

class Handler(BaseHTTPRequestHandler):
    def reply(self, body, status=200, headers=()):
        self.send_response(status)
        for name, value in headers:
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body if isinstance(body, bytes) else body.encode())

    def do_GET(self):
        address = urlsplit(self.path)
        self.query = dict(parse_qsl(address.query))
        self.body = self.rfile.read(int(self.headers["Content-Length"] or 0)).decode()
        getattr(self, "on_" + address.path.strip("/"), self.on_)()

    do_POST = do_GET

    def on_(self):
        self.reply(words.GREETING)

    def on_echo(self):
        self.reply(json.dumps({"path": self.path, "body": self.body, "type": self.headers["Content-Type"]}))

    def on_set(self):
        status = int(self.query.pop("status", 200))
        self.reply(bytes.fromhex(self.body), status, self.query.items())

    def on_received(self):
        # Spaced out, so that no mask can hide from a test what arrived.
        self.reply(" ".join(self.body + self.headers.get(self.query.get("header", "x"), "")))

    def on_fetch(self):
        try:
            self.reply(urllib.request.urlopen(f"http://127.0.0.1:{self.query['port']}/", timeout=20).read())
        except OSError:
            self.reply("refused")

    def on_stream(self):
        self.reply("data: first\\n\\n", headers=[("Content-Type", self.query["type"])])
        time.sleep(600)

    def on_hang(self):
        print("stuck", flush=True)
        time.sleep(600)

    def on_raise(self):
        words.fail()

    def on_exit(self):
        print("goodbye", flush=True)
        os._exit(3)

server = ThreadingHTTPServer(("127.0.0.1", int(sys.argv[1])), Handler)
print(f"http://127.0.0.1:{server.server_port}")
server.serve_forever()
"""
WORDS = 'GREETING = "hello"\n\ndef fail():\n    raise ValueError("planted")\n'


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def is_open(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def worker_of(pid):
    """The worker among the ancestors of a sandboxed process."""
    from devtools_mcp.launcher.processes import parent_of  # which Windows cannot import

    workers = processes_with("devtools_mcp.jobs.worker")
    while pid not in workers:
        pid = parent_of(pid)
        assert pid
    return pid


class Agent:
    """Calls to one dispatcher, whose event loop runs on between them, as a server's does."""

    def __init__(self, root, portal):
        self.root = root
        self.dispatcher = Dispatcher(root)
        self.caller = Caller()
        self.caller.wait_seconds = 300  # on a busy machine, a job still ends within its call
        self._portal = portal

    def call(self, tool, /, **arguments):
        return self._portal.call(self.dispatcher.call, tool, arguments, self.caller)

    def start(self, *argv, **more):
        reply = self.call("start_server", argv=list(argv or ("python3", "app.py", "0")), **more)
        assert reply.data.get("ports"), reply.text
        return reply.data

    def send(self, path="/", **more):
        return self.call("send_request", path=path, **more).data

    def python(self, code):
        reply = self.call("run_program", argv=["python3", "-"], input=code)
        assert reply.data.get("exit_code") == 0, reply.text
        return reply.data["output"]

    def close(self):
        for worker in self.dispatcher.session.memory(RunningServers).workers.values():
            worker.detach()
            self._portal.call(worker.ended.wait)
        self.dispatcher.session.memory(SharedSet).close()


@pytest.fixture
def agent(root):
    write(root, {"app.py": APP, "words.py": WORDS})
    with anyio.from_thread.start_blocking_portal() as portal:
        agent = Agent(root, portal)
        yield agent
        agent.close()
