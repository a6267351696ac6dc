"""Asks the system keyring for this project's secrets."""

import queue
import threading
from collections.abc import Iterator

from devtools_mcp.cli.doctor.context import DoctorContext
from devtools_mcp.cli.doctor.finding import Finding, from_error, ok, warning
from devtools_mcp.settings.secrets import find_secret, missing_secret, secret_names
from devtools_mcp.text import plural

_TIMEOUT_SECONDS = 20  # a locked keyring waits for a dialog that may never be shown
_INSTEAD = "put secrets in the server's environment, under `env` in the editor's MCP settings."


def check(context: DoctorContext) -> Iterator[Finding]:
    root = context.project.root
    answers: queue.Queue[Finding] = queue.Queue()
    threading.Thread(target=lambda: answers.put(_try_keyring()), daemon=True).start()
    try:
        yield answers.get(timeout=_TIMEOUT_SECONDS)
    except queue.Empty:
        yield warning(f"It did not answer in {_TIMEOUT_SECONDS} s.", f"Unlock it, or {_INSTEAD}")
        return
    names = secret_names(root)
    lost = [name for name in names if not find_secret(root, name)]
    for name in lost:
        yield from_error(missing_secret(root, name))
    if names and not lost:
        yield ok(f"{plural(len(names), 'stored secret')} can be read.")


def _try_keyring() -> Finding:
    import keyring

    try:
        backend = keyring.get_keyring()
        backend.get_password("devtools-mcp", "doctor")
        if backend.priority > 0:
            return ok(f"{backend.name} answers.")
        why = "it is switched off"
    except Exception as error:  # each backend has errors of its own
        why = type(error).__name__
    return warning(f"There is no usable keyring ({why}).", f"Only `secret set` needs one: {_INSTEAD}")
