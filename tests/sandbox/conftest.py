import os
import shutil
import socket
import tempfile
from pathlib import Path

import pytest

from tests.sandbox.setups import Bench


@pytest.fixture
def bench(setup, root, tmp_path, monkeypatch):
    setup.apply(monkeypatch)
    return Bench(setup, root, tmp_path.resolve() / "cache")


@pytest.fixture
def mail(tmp_path):
    """A folder that both the test and its sandbox may write."""
    (folder := tmp_path.resolve() / "mail").mkdir()
    return folder


@pytest.fixture
def short_folder():
    """The path of a unix socket must be short."""
    folder = Path(tempfile.mkdtemp(dir=None if os.name == "nt" else "/tmp")).resolve()
    yield folder
    shutil.rmtree(folder)


@pytest.fixture
def listener():
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.setblocking(False)
        yield server
