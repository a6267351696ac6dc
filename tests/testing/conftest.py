import os

import pytest

from tests.support import CHECKOUT, REAL_HOME


@pytest.fixture(autouse=True)
def real_toolchains(home, monkeypatch):
    """The fake home has no compilers of its own."""
    monkeypatch.setenv("PATH", os.pathsep.join([str(CHECKOUT / ".tools" / "bin"), os.environ["PATH"]]))
    monkeypatch.setenv("RUSTUP_HOME", os.environ.get("RUSTUP_HOME") or str(REAL_HOME / ".rustup"))
    for name in ("CARGO_HOME", "GOPATH", "GOMODCACHE", "NVM_DIR"):
        monkeypatch.delenv(name, raising=False)
