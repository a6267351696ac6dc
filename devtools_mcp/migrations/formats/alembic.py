"""Alembic, with Flask-Migrate too. The guest's side is guest/migrations/alembic_main.py."""

import contextlib
import posixpath
import re
from typing import Any

from devtools_mcp.errors import DevtoolsError
from devtools_mcp.migrations import other_tools
from devtools_mcp.migrations.code.format import CodeFormat
from devtools_mcp.migrations.files import Folder
from devtools_mcp.migrations.model import Entry, MigrationStatus, listed
from devtools_mcp.migrations.target import Target
from devtools_mcp.toolchains.toolchain import table_at, toml_of


class Alembic(CodeFormat):
    name = "alembic"
    module = "migrations.alembic_main"
    compares_with_database = True
    columns = ("version_num",)

    def __init__(self, target: Target, folder: Folder) -> None:
        super().__init__(target, folder)
        home = _config_folder(folder)
        self._ini, self._toml = _configs(folder, home)
        from_toml = _toml_settings(folder, self._toml)
        ini = folder.files.text_or_nothing(self._ini)

        def setting(key: str) -> str:
            return str(from_toml[key]) if key in from_toml else _ini_setting(key, ini)

        self.directory, scripts = self._find_folders(home, setting("script_location"))
        env = folder.files.text_or_nothing(posixpath.join(scripts, "env.py"))
        if not (env or self._ini or self._toml) and (tool := other_tools.owner_of(folder, named=True)):
            raise other_tools.folder_is_foreign(folder.path, tool, target.section)
        self._is_flask = bool(re.search(r"""extensions\[["']migrate["']\]""", env))
        if self._is_flask:
            self.directory = self._flask_home(scripts)
        # None leaves it to Alembic's own settings to say where the scripts are.
        self._scripts = scripts if self._is_flask or "env.py" in folder.names else None
        self.table_name = setting("version_table") or _argument("version_table", env) or "alembic_version"
        self.table_schema = setting("version_table_schema") or _argument("version_table_schema", env)

    @classmethod
    def claims(cls, folder: Folder, *, named: bool) -> bool:
        if "env.py" in folder.names and "alembic" in folder.files.text_or_nothing(folder.join("env.py")):
            return True
        has_config_file = "alembic.ini" in folder.names or "pyproject.toml" in folder.names
        return has_config_file and any(_configs(folder, folder.path))

    def request(self) -> dict[str, Any]:
        def local(path: str) -> str:
            return posixpath.relpath(f"/{path}", f"/{self.directory}")

        return {
            "flask": self._is_flask,
            "ini": self._ini and local(self._ini),
            "toml": self._toml and local(self._toml),
            "scripts": "" if self._scripts is None else local(self._scripts),
            "schema": self.table_schema,
        }

    def applied_by(self, history: list[str]) -> set[str]:
        return self.with_ancestors(history)

    def add_findings(self, status: MigrationStatus, history: list[str], notes: list[str]) -> None:
        status.warnings += [note[:1000] for note in notes]
        if unknown := [name for name in history if name not in self.nodes]:
            status.entries[:0] = [Entry(name, "missing") for name in unknown]
            status.blockers.append(
                DevtoolsError(
                    "migration_missing",
                    f"The database is at {listed(unknown)}, which no file in the project has.",
                    "It may come from another branch: merge that, or restore the file.",
                )
            )
        try:
            self.check_latest()
        except DevtoolsError as error:
            status.warnings.append(str(error))

    def check_latest(self) -> None:
        heads = [name for name, node in self.nodes.items() if node.is_head]
        if len(heads) > 1 and not self.applied.issuperset(heads):
            raise DevtoolsError(
                "several_heads",
                f"There are several heads, so `latest` has no one meaning: {listed(heads)}.",
                "Pass one as the name, or save the revision that draft_migration gives, which merges them.",
            )

    def _find_folders(self, home: str, script_location: str) -> tuple[str, str]:
        """Where Alembic is run, and the folder of env.py. A relative location counts from the first."""
        location = script_location.replace(":", "/").replace("%(here)s", f"/{home}")
        for start in _upward(home):
            scripts = posixpath.normpath(posixpath.join(f"/{start}", location)).lstrip("/")
            if location and self.folder.files.text_or_nothing(posixpath.join(scripts, "env.py")):
                directory = _run_from(start, scripts)
                if "env.py" in self.folder.names:
                    return directory, self.folder.path
                return directory, scripts
        return _run_from(home, self.folder.path), self.folder.path

    def _flask_home(self, scripts: str) -> str:
        """The nearest folder above the scripts in which `flask` would find the app."""
        parent = posixpath.dirname(scripts)
        for home in _upward(parent):
            for name in (".flaskenv", "wsgi.py", "app.py"):
                with contextlib.suppress(DevtoolsError):
                    if self.folder.files.exists(posixpath.join(home, name)):
                        return home
        return parent


def _run_from(start: str, scripts: str) -> str:
    """With alembic.ini beside env.py, the project's code is one folder up."""
    return posixpath.dirname(start) if start == scripts else start


def _config_folder(folder: Folder) -> str:
    """The nearest one, from `folder` upward, that has Alembic's settings."""
    for candidate in _upward(folder.path):
        if any(_configs(folder, candidate)):
            return candidate
    return folder.path


def _upward(path: str) -> list[str]:
    """`path` and each folder above it."""
    parts = path.split("/") if path else []
    return ["/".join(parts[:end]) for end in range(len(parts), -1, -1)]


def _configs(folder: Folder, home: str) -> tuple[str, str]:
    """The paths of alembic.ini and of a pyproject.toml that speaks of Alembic, where `home` has them."""
    ini = posixpath.join(home, "alembic.ini")
    toml = posixpath.join(home, "pyproject.toml")
    if not folder.files.text_or_nothing(ini):
        ini = ""
    if not _toml_settings(folder, toml):
        toml = ""
    return ini, toml


def _toml_settings(folder: Folder, path: str) -> dict[str, Any]:
    return table_at(toml_of(folder.files.text_or_nothing(path)), "tool", "alembic")


def _ini_setting(key: str, settings: str) -> str:
    found = re.search(rf"""(?m)^{key}[ \t]*[=:][ \t]*["']?([^"'\n]*)""", settings)
    return found[1].strip() if found else ""


def _argument(key: str, code: str) -> str:
    """Its value where env.py spells it out, in the call or in a constant. The guest checks this guess."""
    code = re.sub(r"(?m)^\s*#.*", "", code)
    if named := re.search(rf"\b{key}\s*=\s*([A-Za-z_]\w*)\s*[,)]", code):
        key = named[1]
    found = re.search(rf"""\b{key}\s*=\s*["']([^"'\n]+)["']""", code)
    return found[1] if found else ""
