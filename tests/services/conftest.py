from tests.changes.helpers import backend
from tests.sandbox.conftest import listener
from tests.servers.apps import agent

__all__ = ["agent", "backend", "listener"]
