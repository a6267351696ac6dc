import sys

from tests.changes.helpers import backend  # noqa: F401

collect_ignore_glob = ["test_*.py"] if sys.platform == "win32" else []  # it has no view
