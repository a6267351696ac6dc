"""A project with migrations in any format, on any engine."""

import contextlib
import json
import os

import pytest

from devtools_mcp.errors import DevtoolsError
from devtools_mcp.jobs.running import RunningJob
from devtools_mcp.jobs.store import JobStore, Record
from devtools_mcp.migrations import job, plans, preview
from devtools_mcp.migrations.rehearsal.copy import NoRehearsal
from devtools_mcp.migrations.results import MigrationRun
from devtools_mcp.migrations.spec import ApplySpec, RehearseSpec
from devtools_mcp.redaction import Redactor
from devtools_mcp.settings.project import project_state
from tests.databases.servers import fresh_database
from tests.support import call, trust, write

# The path of migration number {n} called {words}, its name, and its text with and without a transaction.
LAYOUTS = {
    "plain": ("migrations/{}.sql", "{n:03}_{words}", "{}", "{}"),
    "dbmate": (
        "db/migrations/{}.sql",
        "{n:03}_{words}",
        "-- migrate:up\n{}\n-- migrate:down\nDROP TABLE never;\n",
        "-- migrate:up transaction:false\n{}\n-- migrate:down\n",
    ),
    "supabase": (
        "supabase/migrations/{}.sql",
        "202603201400{n:02}_{words}",
        "{}",
        "-- pg-delta: transaction=false\n{}",
    ),
    "prisma": ("prisma/migrations/{}/migration.sql", "202601010000{n:02}_{words}", "{}", "{}"),
    "flyway": ("src/main/resources/db/migration/{}.sql", "V{n}__{words}", "{}", "{}"),
    "goose": (
        "migrations/{}.sql",
        "{n:05}_{words}",
        "-- +goose Up\n{}\n-- +goose Down\nDROP TABLE never;\n",
        "-- +goose NO TRANSACTION\n-- +goose Up\n{}\n",
    ),
    "golang-migrate": ("db/migrations/{}.up.sql", "{n:06}_{words}", "{}", "{}"),
    "drizzle": ("drizzle/{}.sql", "{n:04}_{words}", "{}", "{}"),
}
EVERY_PAIR = [
    pytest.param((format, engine), id=f"{format}-{engine}", marks=[pytest.mark.full] * (engine != "sqlite"))
    for format in LAYOUTS
    for engine in ("sqlite", "postgresql", "mysql")
    if format != "supabase" or engine == "postgresql"
]
# A statement that makes a file run outside a transaction.
ALONE = {"sqlite": "VACUUM", "postgresql": "VACUUM items", "mysql": "ANALYZE TABLE items"}
ITEMS = "CREATE TABLE items (id INT PRIMARY KEY, label VARCHAR(40));"


class Site:
    """`preview` and `apply` run a job's work in this process, which is quicker than a worker."""

    def __init__(self, root, database, format="plain"):
        self.root, self.database, self.format, self.engine = root, database, format, database.engine
        self.configure()

    def configure(self, **settings):
        settings = {"url": self.database.reader, "migrator_url": self.database.migrator, **settings}
        lines = [f"{key} = {json.dumps(value)}" for key, value in settings.items() if value is not None]
        write(self.root, {"devtools.toml": "\n".join(["[databases.dev]", *lines])})
        trust(self.root)

    def path(self, name):
        return self.root / LAYOUTS[self.format][0].format(name)

    def add(self, n, words, sql, *, bare=False):
        _, pattern, wrapped, unwrapped = LAYOUTS[self.format]
        name = pattern.format(n=n, words=words)
        self.path(name).parent.mkdir(parents=True, exist_ok=True)
        self.path(name).write_bytes((unwrapped if bare else wrapped).format(sql).encode())
        if self.format == "drizzle":
            self.write_journal()
        return name

    def write_journal(self):
        tags = sorted(path.stem for path in self.root.glob("drizzle/*.sql"))
        entries = [{"tag": tag, "when": 1_700_000_000_000 + int(tag[:4])} for tag in tags]
        write(self.root, {"drizzle/meta/_journal.json": json.dumps({"entries": entries})})

    def edit(self, path, old, new):
        text = (self.root / path).read_text()
        assert old in text
        (self.root / path).write_text(text.replace(old, new))

    def call(self, tool, **arguments):
        reply = call(self.root, tool, **arguments)
        while reply.data.get("status") == "working":
            reply = call(self.root, "get_job", job_id=reply.data["job_id"])
        return reply

    def listing(self):
        return self.call("list_migrations").data

    def states(self):
        return [each["state"] for each in self.listing()["migrations"]]

    def rows(self, sql):
        return self.database.run(sql)

    def ids(self):
        return [row[0] for row in self.rows("SELECT id FROM items ORDER BY id")]

    def has(self, table):
        with self.database.connect() as connection:
            return connection.table_exists(table)

    def preview(self, name="latest", *, rehearse=True, undo=False):
        """Without `rehearse` it is as if no copy could be made: quick, and a bad migration gets a plan."""
        with pytest.MonkeyPatch.context() as patch:
            if not rehearse:
                patch.setattr(preview, "rehearse", _no_copy)
            return self._job(
                job.rehearse, RehearseSpec, name=name, plan_id=plans.new_id(), warnings=[], undo=undo
            )

    def apply(self, plan, *, approved=True):
        assert plan.plan_id, plan.text()
        spec = {"name": plan.migration, "plan_id": plan.plan_id, "approved": approved, "undo": plan.undo}
        return self._job(job.apply, ApplySpec, **spec)

    def migrate(self, name="latest", *, rehearse=False):
        done = self.apply(self.preview(name, rehearse=rehearse))
        assert done.applied, done.text()
        return done

    def undo(self, name="latest", *, rehearse=False):
        done = self.apply(self.preview(name, rehearse=rehearse, undo=True))
        assert done.applied, done.text()
        return done

    def refusal(self, name="latest", *, undo=False):
        with pytest.raises(DevtoolsError) as raised:
            self.preview(name, rehearse=False, undo=undo)
        return raised.value

    def _job(self, work, kind, **spec):
        store = JobStore(project_state(self.root))
        record = Record(store.new_id(), "run_migration")
        lock = store.create(record)
        try:
            running = RunningJob(store, record, self.root, Redactor([]), 120)
            return MigrationRun(**work(running, kind(database="dev", **spec)))
        finally:
            os.close(lock)


def _no_copy(*_):
    raise NoRehearsal("There is no copy.", "Go on without.")


@pytest.fixture
def make_site(root):
    with contextlib.ExitStack() as stack:
        yield lambda format="plain", engine="sqlite": Site(
            root, stack.enter_context(fresh_database(engine, root)), format
        )


@pytest.fixture
def site(make_site):
    """Plain migrations on SQLite."""
    return make_site()


@pytest.fixture(params=EVERY_PAIR)
def any_site(request, make_site):
    return make_site(*request.param)
