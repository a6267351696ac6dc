"""Looks at a project by reading its files. Nothing is run."""

import contextlib
import os
import re
from dataclasses import dataclass, field

from devtools_mcp.cli.init import django_module
from devtools_mcp.cli.init.env_files import loaded_by_tests
from devtools_mcp.cli.init.named_database import named_sqlite_file
from devtools_mcp.cli.init.propose import Proposal, propose_all
from devtools_mcp.cli.init.services import ProposedService, propose_services
from devtools_mcp.cli.init.variables import ProposedVariables, propose_variables
from devtools_mcp.errors import DevtoolsError
from devtools_mcp.migrations.detect import formats_by_folder
from devtools_mcp.migrations.files import ProjectFiles
from devtools_mcp.packages.hints import could_mend
from devtools_mcp.packages.model import Package
from devtools_mcp.packages.trusting import packages_held
from devtools_mcp.settings.project import Project
from devtools_mcp.storage import READ_FLAGS
from devtools_mcp.testing.runners.registry import runner_named
from devtools_mcp.testing.runners.runner import Suite
from devtools_mcp.testing.spec import SuiteSettings
from devtools_mcp.testing.suites import find_suites
from devtools_mcp.toolchains.programs import find_program
from devtools_mcp.workspace import hidden
from devtools_mcp.workspace.scan import scan
from devtools_mcp.workspace.walk import walk_project

NOT_INSTALLED = "not installed yet"

_SQLITE_ENDINGS = (".db", ".sqlite", ".sqlite3")
_SQLITE_HEADER = b"SQLite format 3\0"
# A database in a folder by one of these names is not the one that the developer works with.
_NOT_IN_USE = {"test", "tests", "testdata", "fixtures", "examples", "backup", "backups", "vendor"}
_VERSION_OR_EXTRAS = re.compile(r"[ ;<=>!~\[].*")  # of a line in a requirements file
_PACKAGE_OF = {"tsc": "typescript", "biome": "@biomejs/biome"}  # where it is not named like its program


@dataclass
class Survey:
    tests: list[str] = field(default_factory=list)  # a line for each suite
    test_folders: list[str] = field(default_factory=list)
    pytest_suites: list[Suite] = field(default_factory=list)
    checks: dict[str, Proposal] = field(default_factory=dict)
    uninstalled: dict[str, Proposal] = field(default_factory=dict)  # as where only pre-commit has the program
    packages: list[Package] = field(default_factory=list)  # read only if a check lacks its program
    migrations: dict[str, str] = field(default_factory=dict)  # folder -> format
    sqlite_files: list[str] = field(default_factory=list)
    empty_sqlite_files: list[str] = field(default_factory=list)
    named_sqlite_file: str | None = None  # by the project's own settings; it may not exist yet
    env_files: list[str] = field(default_factory=list)
    services: dict[str, ProposedService] = field(default_factory=dict)
    variables: ProposedVariables = field(default_factory=ProposedVariables)

    @property
    def lacks_an_install(self) -> bool:
        return any(line.endswith(NOT_INSTALLED) for line in self.tests)


def survey(project: Project) -> Survey:
    root = project.root
    hide = project.settings.files.hide
    is_hidden = hidden.matcher(hide)
    secret_files = [path for path in scan(str(root)).secret_files if not is_hidden(path)]
    proposed = propose_all(root)
    lacking = {name: check for name, check in proposed.items() if not _is_installed(project, check)}
    packages = packages_held(root) if lacking else []
    uninstalled = _without_a_package(lacking, packages)
    try:
        suites = find_suites(root, SuiteSettings.of(project.settings.tests), hide)
        tests = [_line_for(project, suite) for suite in suites]
    except DevtoolsError as error:
        suites = []
        tests = [str(error)]
    migrations = _migrations(project)
    sqlite_files = _sqlite_files(project)
    env_files = sorted(path for path in secret_files if _is_env_file(path))
    test_folders = [suite.directory for suite in suites]
    services = propose_services(root, env_files)
    loaded = loaded_by_tests(root, env_files, test_folders or [""])
    variables = propose_variables(root, services, loaded, hide)
    variables = _with_django_settings(project, variables, migrations, env_files)
    url_names = {each.table["url_env"]: "" for each in services.values() if "url_env" in each.table}
    return Survey(
        tests=tests,
        test_folders=test_folders,
        pytest_suites=[suite for suite in suites if suite.runner == "pytest"],
        checks={name: check for name, check in proposed.items() if name not in uninstalled},
        uninstalled=uninstalled,
        packages=packages,
        migrations=migrations,
        sqlite_files=sqlite_files,
        empty_sqlite_files=[path for path in sqlite_files if not os.path.getsize(root / path)],
        named_sqlite_file=_named_sqlite_file(project, migrations, env_files, url_names | variables.programs),
        env_files=env_files,
        services=services,
        variables=variables,
    )


def _line_for(project: Project, suite: Suite) -> str:
    try:
        toolchain = runner_named(suite.runner).toolchain(project.root, suite).description
    except DevtoolsError as error:
        toolchain = NOT_INSTALLED if could_mend(project, error) else f"but: {error}"
    where = f" in {suite.directory}" if suite.directory else ""
    return f"{suite.runner}{where}, {toolchain}"


def _without_a_package(checks: dict[str, Proposal], packages: list[Package]) -> dict[str, Proposal]:
    """The others can run after an install: a fresh clone has no environment yet."""
    dependencies = {_VERSION_OR_EXTRAS.sub("", package.name) for package in packages}
    left = {}
    for name, check in checks.items():
        program = check.argv[0]
        if _PACKAGE_OF.get(program, program) not in dependencies:
            left[name] = check
    return left


def _is_installed(project: Project, check: Proposal) -> bool:
    try:
        find_program(project.root, check.directory, check.argv[0], project.settings.tests.python)
    except DevtoolsError:
        return False
    return True


def _migrations(project: Project) -> dict[str, str]:
    with contextlib.suppress(DevtoolsError):  # the migration tools will say what is wrong
        return formats_by_folder(ProjectFiles(project))
    return {}


def _with_django_settings(
    project: Project, variables: ProposedVariables, migrations: dict[str, str], env_files: list[str]
) -> ProposedVariables:
    folders = [project.root / folder for folder, format in migrations.items() if format == "django"]
    if len(folders) != 1:
        return variables
    name = django_module.VARIABLE
    tests, programs = dict(variables.tests), dict(variables.programs)
    module = django_module.for_development(project.root, folders[0], env_files, project.settings.files.hide)
    if module:
        programs[name] = module
    if for_tests := django_module.for_tests(project.root, folders[0], module):
        tests.setdefault(name, for_tests)
    return ProposedVariables(tests, programs, [each for each in variables.left_out if each not in programs])


def _named_sqlite_file(
    project: Project, migrations: dict[str, str], env_files: list[str], given: dict[str, str]
) -> str | None:
    if len(migrations) != 1:
        return None
    [(folder, format)] = migrations.items()
    path = named_sqlite_file(project.root, folder, format, env_files, project.settings.files.hide, given)
    if path is None or not path.isprintable() or hidden.reason(path, False, project.settings.files.hide):
        return None
    return path


def _is_env_file(path: str) -> bool:
    name = hidden.fold(path.rpartition("/")[2])
    return name.startswith(".env.") or name.endswith(".env")


def _sqlite_files(project: Project) -> list[str]:
    found = []
    for path, entry, _ in walk_project(str(project.root)):
        if not entry.name.lower().endswith(_SQLITE_ENDINGS) or not entry.is_file(follow_symlinks=False):
            continue
        if _may_be_proposed(project, path) and _starts_like_sqlite(entry.path):
            found.append(path)
    return sorted(found)


def _may_be_proposed(project: Project, path: str) -> bool:
    folders = path.lower().split("/")[:-1]
    if any(name in _NOT_IN_USE or name.startswith(".") for name in folders):
        return False
    return not hidden.reason(path, False, project.settings.files.hide) and path.isprintable()


def _starts_like_sqlite(path: str) -> bool:
    try:
        with open(os.open(path, READ_FLAGS), "rb") as file:
            header = file.read(len(_SQLITE_HEADER))
            return header in (b"", _SQLITE_HEADER)  # an empty file is a valid database
    except OSError:
        return False
