"""The proxy, between a client and registries on loopback."""

import socket

import httpx2
import pytest

from devtools_mcp.packages.proxy import Proxy
from tests.packages.registry import Registry


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setattr("urllib.request.getproxies", dict)
    registry = Registry()
    registry.publish("alpha", "1.0.0")
    yield registry
    registry.close()


def through(proxy):
    return httpx2.Client(proxy=proxy.url, trust_env=False)


def test_the_proxy_reaches_only_the_registries(server):
    with Proxy(set()) as proxy, through(proxy) as client:
        assert "is no registry" in client.get(f"{server.url}/npm/alpha").text
        with pytest.raises(httpx2.ProxyError, match="403"):
            client.get(server.url.replace("http", "https"))
    assert server.requests == []


def test_a_registry_can_be_read_and_not_written(server):
    with Proxy({server.server_address}) as proxy, through(proxy) as client:
        assert client.get(f"{server.url}/npm/alpha").json()["name"] == "alpha"
        assert "is no download" in client.put(f"{server.url}/npm/alpha").text


def test_the_users_own_proxy_is_followed(server, monkeypatch):
    monkeypatch.setattr("urllib.request.getproxies", lambda: {"http": server.url})
    monkeypatch.setattr("urllib.request.proxy_bypass", lambda host: False)

    with Proxy({server.server_address}) as proxy, through(proxy) as client:
        client.get(f"{server.url}/npm/alpha")

    assert server.requests == [f"{server.url}/npm/alpha"]  # only a proxy is sent the whole address


def test_a_registry_that_answers_a_second_try_is_not_unreachable(server, monkeypatch):
    with socket.socket() as closed, Proxy({server.server_address}) as proxy, through(proxy) as client:
        closed.bind(("127.0.0.1", 0))
        monkeypatch.setattr("urllib.request.proxy_bypass", lambda host: False)
        broken = {"http": f"http://127.0.0.1:{closed.getsockname()[1]}"}
        monkeypatch.setattr("urllib.request.getproxies", lambda: broken)
        assert client.get(f"{server.url}/npm/alpha").status_code == 502 and proxy.unreachable

        broken.clear()
        assert client.get(f"{server.url}/npm/alpha").is_success and not proxy.unreachable
