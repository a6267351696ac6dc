"""TypeORM. The guest's side is guest/migrations/node/typeorm_main.cjs."""

import posixpath
import re
from typing import Any, ClassVar

from devtools_mcp.migrations import node_configs, other_tools
from devtools_mcp.migrations.code.messages import Event
from devtools_mcp.migrations.code.node_format import NodeFormat
from devtools_mcp.migrations.engines.mysql import is_mariadb
from devtools_mcp.migrations.files import Folder
from devtools_mcp.migrations.target import Target
from devtools_mcp.workspace.skip_lists import is_skipped_for_migrations
from devtools_mcp.workspace.walk import walk_shallow

_CONFIG_NAME = re.compile(rf"(?i).*(?:data.?source|orm.?config|typeorm).*{node_configs.EXTENSION}")
_MAX_FOLDERS = 500


class TypeOrm(NodeFormat):
    name = "typeorm"
    title = "TypeORM"
    config_words = "a file that exports its DataSource, such as data-source.ts"
    module = "typeorm_main.cjs"
    # tsx comes last, as it leaves out the types that decorators ask for.
    loaders: ClassVar[list[str]] = ["ts-node", "@swc-node/register", "tsx"]
    compares_with_database = True
    table_key = "migrationsTableName"
    schema_key = "schema"
    default_table = "migrations"
    side_tables: tuple[str, ...] = ("typeorm_metadata",)
    columns = ("id", "name", "timestamp")

    def __init__(self, target: Target, folder: Folder) -> None:
        if other_tools.has_old_typeorm(folder):
            raise other_tools.old_typeorm()
        super().__init__(target, folder)

    @classmethod
    def configs_in(cls, folder: Folder) -> list[str]:
        files = folder.files
        named = node_configs.named_by_scripts(folder, "typeorm", "-d|--dataSource")
        if named:
            return named
        is_package = "package.json" in folder.names
        uses_it = is_package and '"typeorm"' in files.text_or_nothing(folder.join("package.json"))
        paths = []
        for listing in walk_shallow(
            files.root,
            is_skipped_for_migrations,
            start=folder.path,
            max_folders=_MAX_FOLDERS if uses_it else 1,
        ):
            names = sorted(filter(_CONFIG_NAME.fullmatch, listing.names))
            paths += [posixpath.join(listing.path, name) for name in names]
        return [
            path for path in paths if re.search(r"new (?:\w+\.)?DataSource\(", files.text_or_nothing(path))
        ]

    def run_from(self, package: Folder) -> str:
        return package.path

    def request(self) -> dict[str, Any]:
        """TypeORM misreads MariaDB's columns if it takes the server for MySQL."""
        if self.target.engine.name != "mysql":
            return super().request()
        with self.target.reader() as connection:
            return {**super().request(), "mariadb": is_mariadb(connection)}

    def draft(self, message: str, empty: bool) -> Event:
        """What it loads may be built files, so the folder for a new one is found here."""
        sources = [folder.join(folder.names[0]) for folder in self.source_folders()]
        loaded = [node.path for node in self.nodes.values()]
        beside = next((path for path in sources if path in loaded), next(iter(sources or loaded), ""))
        return self._guest.ask("draft", message=message, empty=empty, hidden=self._hidden(), beside=beside)
