"""Keeps a redactor that knows every secret value within the project's reach."""

import contextlib
import os
import time
from pathlib import Path

from devtools_mcp.errors import DevtoolsError
from devtools_mcp.redaction import Redactor, Secret, secrets_in_environment, secrets_in_url
from devtools_mcp.settings.project import Project
from devtools_mcp.settings.secrets import find_secret, secret_names
from devtools_mcp.storage import signature
from devtools_mcp.text import decode
from devtools_mcp.workspace.scan import Scan, scan
from devtools_mcp.workspace.secret_values import MAX_FILES, named_for_secrets, secrets_of, secrets_of_named

# Known secret files and the root are checked on every call. The walk that finds new ones
# deeper down takes at most this share of the time, and is never older than the maximum.
_WALK_SHARE = 0.02
_MAX_AGE_SECONDS = 30


class Masks:
    def __init__(self, root: Path) -> None:
        self._root = str(root)
        self._from_environment = secrets_in_environment(os.environ)
        self.redactor = Redactor(self._from_environment)
        self._project: Project | None = None
        self._configured: list[Secret] = []
        self._watched: list[str] = []
        self._scan = Scan()
        self._stamp: object = None
        self._good_until = 0.0

    def is_current(self, project: Project | None) -> bool:
        if project is not self._project or time.monotonic() >= self._good_until:
            return False
        return self._stamp == [signature(path) for path in self._watched]

    def refresh(self, project: Project | None) -> None:
        """Blocks on the disk and the keyring. `project` is None while the settings are broken."""
        if project is not None and project is not self._project:
            self._configured = _configured_secrets(project)
        started = time.monotonic()
        root_stamp = signature(self._root)
        self._scan = scan(self._root, earlier=self._scan)
        files, named = self._scan.secret_files, named_for_secrets(self._scan.listings)
        watched = [os.path.join(self._root, path) for path in files[:MAX_FILES] + named]
        stamp = [root_stamp, *map(signature, watched)]
        from_files = secrets_of(self._root, files, decode) + secrets_of_named(self._root, named)
        secrets = dict.fromkeys([*self._from_environment, *self._configured, *from_files])
        if set(secrets) != set(self.redactor.secrets):
            self.redactor = Redactor(secrets)
        self._project = project
        self._watched = [self._root, *watched]
        self._stamp = stamp
        took = time.monotonic() - started
        self._good_until = time.monotonic() + min(took / _WALK_SHARE, _MAX_AGE_SECONDS)


def _configured_secrets(project: Project) -> list[Secret]:
    granted = list(project.settings.grants.env)
    for action in project.settings.actions.values():
        granted += action.grants.env
    secrets = []
    for name in dict.fromkeys([*granted, *secret_names(project.root)]):
        if value := find_secret(project.root, name):
            secrets += secrets_in_url(name, value) or [Secret(name, value)]

    # A password that is written in devtools.toml is masked even while its database is not trusted.
    literal = {name: each for name, each in project.written.databases.items() if isinstance(each.url, str)}
    for name, database in (literal | project.settings.databases).items():
        for source in (database.url, database.migrator_url, database.rehearsal_url):
            if not source:
                continue
            with contextlib.suppress(DevtoolsError):  # not set: the database's own tools will say so
                secrets += secrets_in_url(name, project.value(source))
    return secrets
