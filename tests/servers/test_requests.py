"""send_request: what it says, and what it keeps between requests."""

import base64
import gzip
import json
import os
from urllib.parse import urlencode

import pytest

from devtools_mcp.sandbox.policy import Policy
from devtools_mcp.servers import events
from devtools_mcp.servers.cookies import Cookies
from devtools_mcp.servers.snapshot import Snapshot
from tests.sandbox.setups import unix_only
from tests.support import fake_secret, trust, write

pytestmark = unix_only


def answer_with(agent, body=b"", headers=None, **more):
    return agent.send(f"/set?{urlencode(headers or {})}", method="POST", body=body.hex(), **more)


def received(agent, body="", header="", **more):
    headers = {"X-Sent": header} if header else {}
    reply = agent.send("/received?header=X-Sent", method="POST", body=body, headers=headers, **more)
    return reply["body"][::2]


def jwt(seed):
    parts = ['{"alg":"HS256"}', json.dumps({"sub": seed}), fake_secret(seed)]
    return ".".join(base64.urlsafe_b64encode(part.encode()).decode().rstrip("=") for part in parts)


def test_a_request_arrives_as_given_and_a_response_comes_back_readable(agent):
    agent.start()
    echoed = json.loads(agent.send("/echo?q=a b&é=%2F#part", method="post", body='{"é": 1}')["body"])
    assert echoed == {"path": "/echo?q=a%20b&%C3%A9=%2F", "body": '{"é": 1}', "type": "application/json"}
    for body, headers in (
        (gzip.compress("café".encode()), {"Content-Encoding": "gzip"}),
        ("café".encode("utf-16"), {}),
        ("café".encode("utf-8-sig"), {"Content-Type": "text/plain; charset=nonsense"}),
        ("café".encode("latin-1"), {"Content-Type": "text/plain; charset=ISO-8859-1"}),
    ):
        assert answer_with(agent, body, headers)["body"] == "café"
    assert "not text: 3 bytes" in answer_with(agent, b"\x89\0\1")["notes"][0]

    long = answer_with(agent, b"word\n" * 10_000 + b"last")
    assert long["truncated"] and long["complete"] and len(long["body"]) == 8000
    stored = long["notes"][0].split('test="')[1].split('"')[0]
    assert "last" in agent.call("read_job_output", job_id=long["job_id"], test=stored, search="last").text
    assert not answer_with(agent, b"word\n" * 40_000)["complete"]

    failed = agent.send("/raise")
    (problem,) = failed["problems"]
    assert (problem["file"], problem["line"], problem["message"]) == ("words.py", 4, "ValueError: planted")
    assert failed["status_code"] is None and "planted" not in agent.send()["log"]

    assert answer_with(agent, headers={"Set-Cookie": "theme=dark"})["status_code"] == 200
    assert agent.send("/received?header=Cookie")["body"][::2] == "theme=dark"
    crashed = agent.send("/exit")
    assert "goodbye" in crashed["log"] and "The server exited with code 3." in crashed["notes"]


@pytest.mark.full
def test_a_stream_or_a_hang_ends_at_a_deadline_with_what_came(agent):
    agent.start()
    streamed = agent.send("/stream?type=text/event-stream")
    assert (streamed["body"], streamed["complete"]) == ("data: first\n\n", False)
    agent.caller.wait_seconds = 6
    assert agent.send("/stream?type=text/plain")["body"] == "data: first\n\n"
    hung = agent.send("/hang")
    assert (hung["status_code"], hung["complete"], hung["log"]) == (None, False, "stuck")


@pytest.mark.full
def test_a_masked_token_goes_back_to_its_own_server_alone(agent):
    first, second = (agent.start("python3", "app.py", "0", name)["job_id"] for name in "ab")
    masks = [answer_with(agent, jwt(seed).encode(), job_id=first)["body"] for seed in "xy"]
    assert masks == ["[REDACTED:jwt]", "[REDACTED:jwt-2]"]
    assert received(agent, masks[0], job_id=first) == jwt("x")
    assert received(agent, header=f"Bearer {masks[1]}", job_id=first) == f"Bearer {jwt('y')}"
    assert received(agent, masks[0], job_id=second) == masks[0]


def test_no_other_mask_is_filled_in(agent, root):
    secret = fake_secret("servers")
    trust(write(root, {".env": f"API_KEY={secret}\n", "devtools.toml": '[grants]\nreveal = [".env"]\n'}))
    agent.start()
    shown = answer_with(agent, secret.encode(), {"X-Key": secret})
    mask = shown["body"]
    assert mask.startswith("[REDACTED:API_KEY") and shown["headers"]["x-key"] == mask
    assert secret not in json.dumps(shown)
    assert received(agent, f"{mask} [REDACTED:jwt]") == f"{mask} [REDACTED:jwt]"
    assert "went as plain text" in agent.send("/?[REDACTED:jwt]")["notes"][0]


def test_cookies_follow_their_path_and_their_end():
    cookies = Cookies()
    for header in (
        "a=1; Path=/; Secure",
        'b="x y"',
        "c=3; path=/admin",
        "d=4; Path=/",
        "e=5; Path=/",
        "=",
        "",
    ):
        cookies.take(header, "/shop/login?next=/x/y")
    cookies.take("d=; Path=/; Max-Age=0", "/")
    cookies.take("e=; Path=/; expires=Thu, 01 Jan 1970 00:00:00 GMT", "/")
    assert cookies.header_for("/shop/cart") == 'b="x y"; a=1'
    assert cookies.header_for("/admin?page=2") == "c=3; a=1"
    assert cookies.header_for("/administer") == "a=1"


EDITS = {
    "src/a.py": lambda root: (root / "src/a.py").write_text("b"),
    "src/new": lambda root: (root / "src/new").mkdir(),
    "src/b.py": lambda root: (root / "src/b.py").unlink(),
    "linked.py": lambda root: (root.parent / "outside").write_text("b"),
    "node_modules/new": lambda root: (root / "node_modules/new").mkdir(),
    None: lambda root: write(
        root, {"app.log": "", "src/.a.py.swp": "", "src/__pycache__/a.pyc": "", ".env": ""}
    ),
}


@pytest.mark.parametrize("with_events", [True, False])
@pytest.mark.parametrize("path", EDITS)
def test_a_snapshot_notices_an_edit_made_at_once(root, monkeypatch, path, with_events):
    write(root, {"src/a.py": "a", "src/b.py": "", "node_modules/old/a.js": "", "linked.py": "a", ".env": "A"})
    os.link(root / "linked.py", root.parent / "outside")
    if not with_events:
        monkeypatch.setattr(events, "_MAX_FOLDERS", 0)
    snapshot = Snapshot(Policy(str(root), ""))
    assert snapshot.changed() is None
    EDITS[path](root)
    assert snapshot.changed() == snapshot.changed() == path
    snapshot.close()
