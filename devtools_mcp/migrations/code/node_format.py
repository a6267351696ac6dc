"""What Knex and TypeORM share: a linear history, and a config that is a module."""

import posixpath
import re
from abc import abstractmethod
from typing import Any, ClassVar

from devtools_mcp.databases.connection import Connection
from devtools_mcp.errors import DevtoolsError
from devtools_mcp.migrations import node_configs, other_tools
from devtools_mcp.migrations.code import runtimes
from devtools_mcp.migrations.code.format import CodeFormat
from devtools_mcp.migrations.files import Folder
from devtools_mcp.migrations.model import Entry, MigrationStatus, Step, listed
from devtools_mcp.migrations.target import Target
from devtools_mcp.migrations.undo import refuse_if_unknown
from devtools_mcp.workspace.skip_lists import is_skipped_for_migrations
from devtools_mcp.workspace.walk import walk_shallow

_MAX_FOLDERS = 2000


class NodeFormat(CodeFormat):
    title: ClassVar[str]  # as other_tools.py names the tool
    config_words: ClassVar[str]  # what to call its config in a message
    loaders: ClassVar[list[str]]  # of TypeScript, the best first
    table_key: ClassVar[str]  # in the config
    schema_key: ClassVar[str]
    default_table: ClassVar[str]

    def __init__(self, target: Target, folder: Folder) -> None:
        super().__init__(target, folder)
        self.config, *self._other_configs = self._find_configs()
        self._home = node_configs.folder_at(folder.files, posixpath.dirname(self.config))
        self._package = node_configs.package_of(self._home)
        self.directory = self.run_from(self._package)
        # The guest checks these two guesses.
        code = folder.files.text(self.config)
        self.table_name = node_configs.literal(self.table_key, code) or self.default_table
        if target.engine.has_schemas:
            self.table_schema = node_configs.literal(self.schema_key, code)

    @classmethod
    @abstractmethod
    def configs_in(cls, folder: Folder) -> list[str]:
        """The paths of the configs that this folder holds, or that its scripts name."""

    @abstractmethod
    def run_from(self, package: Folder) -> str:
        """The tool's working folder."""

    @classmethod
    def claims(cls, folder: Folder, *, named: bool) -> bool:
        if named and other_tools.owner_of(folder, named=True) == cls.title:
            return True
        return bool(cls.configs_in(folder))

    def runtime(self) -> runtimes.Runtime:
        project = self.target.project
        scripts = " ".join(node_configs.scripts_with(self._package, self.name))
        options = []
        if self.config.endswith("ts") or any(loader in scripts for loader in self.loaders):
            manifest = self.folder.files.text_or_nothing(self._package.join("package.json"))
            esm = node_configs.literal("type", manifest) == "module" or self.config.endswith(".mts")
            options = runtimes.typescript_options(project, self.directory, self.loaders, scripts, esm)
        return runtimes.node(project, self.directory, self.module, options)

    def request(self) -> dict[str, Any]:
        return {"config": self.config, "schema": self.table_schema}

    def applied_by(self, history: list[str]) -> set[str]:
        return self.nodes.keys() & set(history)

    def check_latest(self) -> None:
        """A linear history has only one `latest`, so there is nothing to check."""

    def add_findings(self, status: MigrationStatus, history: list[str], notes: list[str]) -> None:
        status.warnings += notes[:5]
        if self._other_configs:
            status.warnings.append(f"`{self.config}` is used, and not {listed(self._other_configs)}.")
        if gone := [name for name in history if name not in self.nodes]:
            status.entries[:0] = [Entry(name, "missing") for name in gone]
            status.warnings.append(f"Applied, but no longer in the project: {listed(gone)}.")
        if unloaded := self._files_not_loaded():
            status.warnings.append(
                f"`{self.config}` does not load these, so they never run: {listed(unloaded)}. "
                "Add them to its `migrations`, or build the project if it names built files."
            )

    def pick_to_undo(self, status: MigrationStatus, name: str) -> list[str]:
        names = super().pick_to_undo(status, name)
        if names:
            for later in self._history_sent[self._history_sent.index(names[-1]) :]:
                refuse_if_unknown(status.find(later))
        return names

    def review(self, names: list[str]) -> list[Step]:
        if self._steps is not None:
            return super().review(names)
        self._guest.ask("offline", names=names)
        note = f"Its SQL is unknown: {self.title} makes it only while it runs."
        return [Step(name, self.nodes[name].path, [], False, [note]) for name in names]

    def inputs(self, names: list[str]) -> list[str]:
        """A loader reads these two before the guest can watch."""
        settings = [self._package.join(name) for name in ("package.json", "tsconfig.json")]
        return list(dict.fromkeys([*super().inputs(names), *settings]))

    def source_folders(self) -> list[Folder]:
        """Those of the package that hold this tool's migrations, by the look of their files."""
        files = self.folder.files
        found = []
        for listing in walk_shallow(
            files.root, is_skipped_for_migrations, start=self._package.path, max_folders=_MAX_FOLDERS
        ):
            is_another_package = listing.depth and "package.json" in listing.names
            if is_another_package or (listing.path and files.is_hidden(f"{listing.path}/_")):
                listing.folders.clear()
            elif "migrat" in posixpath.basename(listing.path).lower():
                folder = files.folder(listing.path)
                if other_tools.owner_of(folder, named=True) == self.title:
                    found.append(folder)
        return found

    def _files_not_loaded(self) -> list[str]:
        """By their stems, since what is loaded may be a built copy."""
        loaded = {posixpath.basename(node.path).partition(".")[0] for node in self.nodes.values()}
        paths = []
        for folder in self.source_folders():
            for name in folder.names:
                is_migration = re.fullmatch(rf"[0-9][^.]*{node_configs.EXTENSION}", name)
                if is_migration and name.partition(".")[0] not in loaded:
                    paths.append(folder.join(name))
        return paths

    def _find_configs(self) -> list[str]:
        for folder in node_configs.upward(self.folder):
            if configs := self.configs_in(folder):
                return node_configs.likeliest(configs)
        raise DevtoolsError(
            "no_migrations",
            f"{self.title} needs {self.config_words}, and none is in or above `{self.folder.path or '.'}`.",
            f"Write one. Or a person can set `migrations` in {self.target.section} to its folder.",
        )

    def _history(self, connection: Connection) -> list[str]:
        """In the order in which they were applied."""
        table = self.table(connection)
        present = table.columns()
        if not present:
            return []
        if not set(self.columns).issubset(present):
            raise table.not_made_by(self.title, self.target.section)
        return list(dict.fromkeys(str(name) for _, name in table.select(["id", "name"])))
