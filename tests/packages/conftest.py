import os
import sys

import pytest

from tests.packages.machine import own_environment, use
from tests.packages.registry import BACKEND, Registry

collect_ignore_glob = ["*"] if sys.platform == "win32" else []


@pytest.fixture
def registry(home, monkeypatch):
    env = own_environment(home)
    for name in os.environ.keys() - env.keys():
        monkeypatch.delenv(name)
    monkeypatch.setenv("PATH", env["PATH"])
    server = Registry()
    server.publish("alpha", "1.0.0")
    server.publish("gamma", "1.0.0")
    server.publish("beta", "1.0.0", needs=["gamma"])
    server.publish_wheel("backend", "1.0.0", files={"backend/__init__.py": BACKEND})
    use(home, server)
    yield server
    server.close()
