import errno

import pytest

from devtools_mcp.jobs import faults
from devtools_mcp.sandbox.base import Unavailable


@pytest.mark.parametrize(
    ("error", "code"),
    [
        (OSError(errno.ENOSPC, "full"), "state_unwritable"),
        (OSError(errno.EMFILE, "too many"), "machine_busy"),
        (Unavailable("the launcher ended early"), "sandbox_failed"),
        (PermissionError(errno.EACCES, "denied", "not ours"), "internal_error"),
    ],
)
def test_the_machines_faults_are_told_from_ours(root, error, code):
    assert faults.explain(error, root, root / "state", "reference").code == code
