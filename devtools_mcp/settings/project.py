"""One project as a call sees it: its root and the settings in force."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TypeVar

from devtools_mcp.errors import DevtoolsError, did_you_mean
from devtools_mcp.settings import toml_file
from devtools_mcp.settings.effective import in_force, sqlite_file
from devtools_mcp.settings.environment import variable
from devtools_mcp.settings.folders import cache_folder, project_key, state_folder
from devtools_mcp.settings.launch import command_line
from devtools_mcp.settings.root import SETTINGS_FILE
from devtools_mcp.settings.schema import Action, Database, Packages, Reference, Settings
from devtools_mcp.settings.secrets import find_secret, index_path, missing_secret
from devtools_mcp.settings.trust import load_trusted, trust_path
from devtools_mcp.settings.user import UserConfig, load_user_config, user_config_path
from devtools_mcp.storage import signature

Entry = TypeVar("Entry")

SERVICE_PREFIX = "service:"
HOW_TO_ADD_A_DATABASE = (
    f'A person can add the lines `[databases.dev]` and `url = "sqlite:///PATH"` to {SETTINGS_FILE}, where '
    "PATH is the app's file, or a new one, from the project's root. For a throwaway server, they are "
    '`[services.db]` and `kind = "postgresql"` or `"mysql"`. Neither needs trust'
)
# What an agent can do alone where the migration tools cannot serve.
OWN_COMMAND = (
    "Run the project's own migration command with run_program. That way is not rehearsed, and no data loss "
    f"is measured. It changes a service, or the scratch copy of a SQLite file that {SETTINGS_FILE} declares. "
    "For an undeclared SQLite file in the project, apply_changes then saves the change."
)
_WHERE_ENV_BELONGS = (
    'Plain values, as in `env = { NAME = "value" }`, go under [tests] for tests and checks, and under '
    '[programs] for programs and servers. The names of secrets, as in `env = ["NAME"]`, go under [grants].'
)
_MAX_LISTED_CHARACTERS = 320  # the names go into the schemas of five tools


@dataclass(frozen=True)
class Project:
    root: Path
    settings: Settings  # in force: untrusted entries are gone, trusted restrictions added
    written: Settings  # as the file has them: only for deciding what to offer and to explain
    untrusted: dict[str, str]  # entry -> why it is off
    user: UserConfig
    services_named: dict[str, Database] = field(default_factory=dict)  # by this call's `database`

    @property
    def state(self) -> Path:
        """Jobs, plans, backups and the audit log."""
        return project_state(self.root)

    @property
    def cache(self) -> Path:
        """What sandboxed code keeps between runs."""
        return project_cache(self.root)

    @property
    def database_names(self) -> list[str]:
        return list({**self.written.databases, **self.settings.databases})

    @property
    def scratch_files(self) -> dict[str, str]:
        """By the database's name, each SQLite file of which programs and servers share a copy."""
        files = {}
        for name, database in self.settings.databases.items():
            file = sqlite_file(self.root, database.url)
            if file and self.root in file.parents and not database.hide:
                files[name] = file.relative_to(self.root).as_posix()
        return files

    def service_names(self, with_files: bool) -> list[str]:
        """What `database` can name beside the real ones. Only queries reach the scratch copies."""
        services = self.settings.services
        names = [name for name, service in services.items() if service.kind != "redis"]
        if with_files:
            names += [name for name in self.scratch_files if name not in services]
        return [SERVICE_PREFIX + name for name in names]

    @property
    def has_database(self) -> bool:
        return bool(self.database_names or self.service_names(with_files=False))

    @property
    def default_service(self) -> str:
        """The only service. Empty beside a declared database, trusted or not, which a call would mean."""
        services = self.service_names(with_files=False)
        return services[0] if len(services) == 1 and not self.database_names else ""

    def database_choices(self, with_files: bool) -> list[str]:
        """For a tool's schema. None where they are too many to list: then any text is let through."""
        names = [*self.database_names, *self.service_names(with_files)]
        return names if len("".join(names)) <= _MAX_LISTED_CHARACTERS else []

    def with_services_named(self, databases: dict[str, Database]) -> "Project":
        return replace(self, services_named=databases)

    def command_line(self, *words: str) -> str:
        return command_line(self.root, *words)

    def why_off(self, entry: str) -> str:
        """A sentence that says why an entry is off. Empty if it is on."""
        return str(self._untrusted_error(entry)) if entry in self.untrusted else ""

    def why_no_database(self) -> str:
        return f"{SETTINGS_FILE} names no database. {HOW_TO_ADD_A_DATABASE}"

    def database(self, name: str = "") -> tuple[str, Database]:
        """The named database, or the only one."""
        name = name or self.default_service
        if name in self.services_named:
            return name, self.services_named[name]
        names = self.database_names
        if not name and len(names) != 1:
            choices = [*names, *self.service_names(with_files=False)]
            steps = [f"Pass `database`: {', '.join(choices)}."] if choices else []
            if not choices:
                steps.append(OWN_COMMAND)
            if not names:
                steps.append(f"{HOW_TO_ADD_A_DATABASE}.")
            raise DevtoolsError(
                "database_required", f"This project has {len(choices)} databases.", " ".join(steps)
            )
        name = name or names[0]
        return name, self._entry("databases", name, self.settings.databases, names)

    def action(self, name: str) -> Action:
        return self._entry("actions", name, self.settings.actions, list(self.written.actions))

    def packages(self) -> Packages:
        if self.settings.packages is None:
            raise self._untrusted_error("packages")
        return self.settings.packages

    def value(self, source: str | Reference) -> str:
        """A URL as written, or fetched from the environment or the keyring."""
        if isinstance(source, str):
            return source
        if bool(source.env) == bool(source.secret):
            problem = 'a URL must be text, `{ env = "NAME" }` or `{ secret = "name" }`.'
            raise toml_file.invalid(self.root / SETTINGS_FILE, [problem])
        value = variable(source.env) if source.env else find_secret(self.root, source.secret)
        if value:
            return value
        if source.secret:
            raise missing_secret(self.root, source.secret)
        raise DevtoolsError(
            "secret_missing",
            f"{source.env} is not set in the server's environment.",
            "A person can add it to the server's `env` in the editor's MCP settings and restart the server.",
        )

    def _entry(self, table: str, name: str, usable: dict[str, Entry], names: list[str]) -> Entry:
        if name in usable:
            return usable[name]
        if f"{table}.{name}" in self.untrusted:
            raise self._untrusted_error(f"{table}.{name}")
        raise DevtoolsError(
            "not_found",
            f"There is no [{table}.{name[:80]}].{did_you_mean(name, names)}",
            f"Use one of: {', '.join(names) or 'none'}.",
        )

    def _untrusted_error(self, entry: str) -> DevtoolsError:
        return DevtoolsError(
            "untrusted",
            f"[{entry}] in {SETTINGS_FILE} is off: it is {self.untrusted[entry]}.",
            f"A person can review it with `{self.command_line('trust')}`.",
        )


def project_state(root: Path) -> Path:
    return state_folder() / "projects" / project_key(root)


def project_cache(root: Path) -> Path:
    return cache_folder() / "projects" / project_key(root)


def load_project(root: Path) -> Project:
    if not root.is_dir():
        raise DevtoolsError(
            "no_root", f"The project root {root} is gone.", "Restore it, or restart the server on another."
        )
    written = toml_file.load(root / SETTINGS_FILE, Settings, {"env": _WHERE_ENV_BELONGS})
    settings, untrusted = in_force(root, written, load_trusted(root))
    return Project(root, settings, written, untrusted, load_user_config())


class ProjectSource:
    """Reloads the project whenever a file that it is made from has changed."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self.files = (root / SETTINGS_FILE, trust_path(root), user_config_path(), index_path(root))
        self._loaded: tuple[object, Project] | None = None  # one value, so that threads see a matching pair

    def current(self) -> Project:
        signatures = (self.root.is_dir(), *map(signature, self.files))
        if self._loaded:
            stamp, project = self._loaded
            if stamp == (signatures, self._sqlite_files(project)):
                return project
        project = load_project(self.root)
        stamp = (signatures, self._sqlite_files(project))
        self._loaded = (stamp, project)
        return project

    def _sqlite_files(self, project: Project) -> list[Path | None]:
        """Where a SQLite file really is decides whether it needs trust, and a link can move."""
        return [sqlite_file(self.root, database.url) for database in project.written.databases.values()]
