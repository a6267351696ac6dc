"""Django. The guest's side is guest/migrations/django_main.py."""

from devtools_mcp.errors import DevtoolsError
from devtools_mcp.migrations.code.format import CodeFormat
from devtools_mcp.migrations.files import Folder
from devtools_mcp.migrations.model import Entry, MigrationStatus, listed
from devtools_mcp.migrations.target import Target
from devtools_mcp.settings.project import OWN_COMMAND

_SETTINGS = "DJANGO_SETTINGS_MODULE"


class Django(CodeFormat):
    name = "django"
    module = "migrations.django_main"
    compares_with_database = False
    table_name = "django_migrations"
    columns = ("app", "name")

    def __init__(self, target: Target, folder: Folder) -> None:
        super().__init__(target, folder)
        self.directory = folder.path
        if "manage.py" not in folder.names:
            raise DevtoolsError(
                "no_migrations",
                f"There is no manage.py in `{folder.path or '.'}`.",
                f"{OWN_COMMAND} A person can set `migrations` in {target.section} to its folder.",
            )

    @classmethod
    def claims(cls, folder: Folder, *, named: bool) -> bool:
        if "manage.py" not in folder.names:
            return False
        return "django" in folder.files.text_or_nothing(folder.join("manage.py"))

    def applied_by(self, history: list[str]) -> set[str]:
        rows = set(history)
        return {name for name, node in self.nodes.items() if rows.issuperset(node.replaces or [name])}

    def add_findings(self, status: MigrationStatus, history: list[str], notes: list[str]) -> None:
        known = set(self.nodes)
        for node in self.nodes.values():
            known.update(node.replaces)
        if gone := [name for name in history if name not in known]:
            status.entries[:0] = [Entry(name, "missing") for name in gone]
            status.warnings.append(f"Applied, but no longer in the project: {listed(gone)}.")
        settings = self.target.project.settings
        if _SETTINGS in settings.tests.env and _SETTINGS not in settings.programs.env:
            status.warnings.append(
                f"This uses the tests' settings, {settings.tests.env[_SETTINGS][:200]}. "
                f"For others, a person can set {_SETTINGS} in `env` under [programs]."
            )
        for note in notes:
            way_out = "Take that dependency out of the migration that is already applied."
            status.blockers.append(DevtoolsError("inconsistent_history", note[:1000], way_out))
        try:
            self.check_latest()
        except DevtoolsError as error:  # Django then runs none at all
            status.blockers.append(error)

    def check_latest(self) -> None:
        heads_by_app: dict[str, list[str]] = {}
        for name, node in self.nodes.items():
            if node.is_head:
                heads_by_app.setdefault(name.partition(".")[0], []).append(name)
        conflicts = []
        for heads in heads_by_app.values():
            if len(heads) > 1:
                conflicts += heads
        if conflicts:
            raise DevtoolsError(
                "conflicting_migrations",
                f"An app has several last migrations: {listed(conflicts)}.",
                "Save the migration that draft_migration gives, which merges them.",
            )
