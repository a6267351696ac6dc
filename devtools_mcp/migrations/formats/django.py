"""Django. The guest's side is guest/migrations/django_main.py."""

from devtools_mcp.errors import DevtoolsError
from devtools_mcp.migrations.files import Folder
from devtools_mcp.migrations.model import Entry, MigrationStatus, listed
from devtools_mcp.migrations.python.format import PythonFormat
from devtools_mcp.migrations.target import Target


class Django(PythonFormat):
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
                f"Set `migrations` in [databases.{target.name}] to the folder that holds it.",
            )

    @classmethod
    def claims(cls, folder: Folder, *, named: bool) -> bool:
        return "manage.py" in folder.names and "django" in folder.files.text_or_nothing(
            folder.join("manage.py")
        )

    def applied_by(self, history: list[str]) -> set[str]:
        rows = set(history)
        return {name for name, node in self.nodes.items() if rows.issuperset(node.replaces or [name])}

    def inspect(self, survey: MigrationStatus, history: list[str], notes: list[str]) -> None:
        known = {name for node in self.nodes.values() for name in (node.name, *node.replaces)}
        if gone := [name for name in history if name not in known]:
            survey.entries[:0] = [Entry(name, "missing") for name in gone]
            survey.warnings.append(f"Applied, but no longer in the project: {listed(gone)}.")
        for note in notes:
            way_out = "Take that dependency out of the migration that is already applied."
            survey.blockers.append(DevtoolsError("inconsistent_history", note[:1000], way_out))
        try:
            self.check_latest()
        except DevtoolsError as error:  # Django then runs none at all
            survey.blockers.append(error)

    def check_latest(self) -> None:
        heads: dict[str, list[str]] = {}
        for name in (name for name, node in self.nodes.items() if node.is_head):
            heads.setdefault(name.partition(".")[0], []).append(name)
        if conflicts := [name for names in heads.values() if len(names) > 1 for name in names]:
            raise DevtoolsError(
                "conflicting_migrations",
                f"An app has several last migrations: {listed(conflicts)}.",
                "Save the migration that draft_migration gives, which merges them.",
            )
