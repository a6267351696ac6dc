"""A lock file from the days of SHA-1, whose hash npm replaces."""

import base64
import hashlib
import json

import pytest

from devtools_mcp.packages.accepted import accepted_path
from tests.packages.projects import bare, install, make, preview, switch_on
from tests.support import write

pytestmark = pytest.mark.full


def lock_gamma_by_sha1(root, registry):
    make(root, "npm", needs=["beta"])
    digest = hashlib.sha1(registry.pages["/npm/gamma/-/gamma-1.0.0.tgz"]).digest()
    locked = json.loads((root / "package-lock.json").read_text())
    locked["packages"]["node_modules/gamma"]["integrity"] = f"sha1-{base64.b64encode(digest).decode()}"
    write(root, {"package-lock.json": json.dumps(locked)})


@pytest.mark.parametrize("case", ["same", "republished", "never accepted"])
def test_a_new_hash_is_accepted_only_for_the_accepted_bytes(root, registry, case):
    lock_gamma_by_sha1(root, registry)
    accepted_path(root).unlink()  # it has the SHA-512
    if case != "never accepted":
        switch_on(root)
    bare(root, "npm", "ci")
    if case == "republished":
        registry.publish_node("gamma", "1.0.0", files={"index.js": "other code"})

    result = preview(root, add=["gamma"])

    assert result["approval_required"] is (case != "same"), result
    if case == "same":
        install(root, add=["gamma"])
        assert "sha1-" not in (root / "package-lock.json").read_text()
