"""The keys of devtools.toml."""

from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field, StringConstraints

# Names go into the tools' schemas, which must stay small. A database's name goes into five of them.
MAX_NAMED = 20  # suites, checks or actions
MAX_DATABASES = 10
MAX_SERVICES = 6

Name = Annotated[str, StringConstraints(pattern=r"^[A-Za-z][A-Za-z0-9_-]{0,31}$")]
Text = Annotated[str, StringConstraints(pattern=r"^[^\x00]*$", max_length=4096)]
Word = Annotated[str, StringConstraints(pattern=r"^[^\x00\r\n]+$", max_length=4096)]
Words = Annotated[list[Word], Field(max_length=500)]
Argv = Annotated[list[Text], Field(min_length=1, max_length=500)]
VariableName = Annotated[str, StringConstraints(pattern=r"^[A-Za-z_][A-Za-z0-9_]*$", max_length=200)]
ModuleName = Annotated[str, StringConstraints(pattern=r"^[A-Za-z_][A-Za-z0-9_.]*$", max_length=200)]
Login = Annotated[str, StringConstraints(pattern=r"^[^\x00-\x1f]*$", max_length=63)]
Seconds = Annotated[float, Field(gt=0, allow_inf_nan=False)]
Registry = Annotated[str, StringConstraints(pattern=r"^https?://[^\s@?#]+$", max_length=500)]  # with no login
Approval = Literal["always", "risky", "never"]


class Table(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, strict=True, defer_build=True)


class Suite(Table):
    runner: Text = ""
    directory: Text = ""
    python: Text = ""
    argv: list[Text] = []  # for a runner that we do not know
    report: Text = ""  # where that runner writes JUnit XML: a file or a glob
    # In package.json. Empty: the runner alone, with none of a script's steps.
    script: Annotated[str, Field(max_length=200, pattern=r"^(?:\w[\w:./-]*)?$")] = "test"


class Tests(Table):
    timeout_seconds: Seconds = 300
    python: Text = ""
    preload: list[ModuleName] = []
    standby: bool = True
    view: Literal["auto", "copy"] = "auto"
    env: dict[VariableName, Text] = {}  # plain values; secrets go through [grants] env
    suites: Annotated[dict[Name, Suite], Field(max_length=MAX_NAMED)] = {}


class Check(Table):
    argv: Argv
    directory: Text = ""
    timeout_seconds: Seconds = 300


class Files(Table):
    hide: Words = []
    roots: Words = []


class Grants(Table):
    ports: Annotated[list[Annotated[int, Field(ge=1, le=65535)]], Field(max_length=64)] = []
    read: Words = []
    keep: Words = []
    delete: bool = False  # whether `keep` also deletes
    env: list[VariableName] = []
    reveal: Words = []
    network: bool = False
    loopback: bool = False

    @property
    def reaches_out(self) -> bool:
        """`loopback` counts too: on some backends it opens more than the command's own servers."""
        return self.network or self.loopback or bool(self.ports)


class Action(Table):
    argv: Argv
    apply_argv: Argv
    directory: Text = ""
    timeout_seconds: Seconds = 300
    grants: Grants = Grants()
    approval: Approval = "risky"


class Programs(Table):
    timeout_seconds: Seconds = 300
    env: dict[VariableName, Text] = {}  # plain values, for servers too
    grants: Grants = Grants()


class Packages(Table):
    approval: Approval = "risky"
    min_age_days: Annotated[int, Field(ge=0, le=3650)] = 7
    registries: Annotated[list[Registry], Field(max_length=20)] = []
    timeout_seconds: Seconds = 900


class Reference(Table):
    """A value that is kept out of the file: exactly one of the two is set."""

    env: Text = ""
    secret: Text = ""


class Database(Table):
    url: Word | Reference
    migrator_url: Word | Reference | None = None
    rehearsal_url: Word | Reference | None = None
    migrations: Text = ""
    format: Text = ""
    hide: Words = []
    approval: Approval = "risky"
    timeout_seconds: Seconds = 600  # for a rehearsal or an apply
    lock_timeout_seconds: Seconds = 10
    query_timeout_seconds: Seconds = 15
    copy_limit_mb: Annotated[int, Field(ge=0)] = 1024


class ServiceDatabase(Database):
    """A service as the database tools see it. No file can declare one."""


class Service(Table):
    """What is left out is as usual for its kind."""

    kind: Literal["postgresql", "mysql", "mariadb", "redis"]
    port: Annotated[int, Field(ge=1024, le=65535)] | None = None
    user: Login = ""
    password: Login = ""
    database: Login = ""
    url_env: VariableName | None = None
    migrations: Text = ""
    format: Text = ""


class Settings(Table):
    tests: Tests = Tests()
    checks: Annotated[dict[Name, Check], Field(max_length=MAX_NAMED)] = {}
    files: Files = Files()
    grants: Grants = Grants()
    programs: Programs = Programs()
    packages: Packages | None = None
    actions: Annotated[dict[Name, Action], Field(max_length=MAX_NAMED)] = {}
    databases: Annotated[dict[Name, Database], Field(max_length=MAX_DATABASES)] = {}
    services: Annotated[dict[Name, Service], Field(max_length=MAX_SERVICES)] = {}
