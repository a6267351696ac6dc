"""Flyway: versioned, repeatable and baseline files, and a history with checksums."""

import functools
import posixpath
import re
import zlib
from collections.abc import Iterator
from typing import Any, ClassVar

from devtools_mcp.databases.connection import Connection
from devtools_mcp.migrations.engines.engine import LockKey
from devtools_mcp.migrations.files import Folder
from devtools_mcp.migrations.formats import flyway_settings
from devtools_mcp.migrations.model import MigrationStatus, listed
from devtools_mcp.migrations.sql.executor import Ledger, SimpleLedger
from devtools_mcp.migrations.sql.format import CODE, File, Row, SqlFormat, invalid, stem
from devtools_mcp.migrations.sql.history import HistoryTable, is_true
from devtools_mcp.migrations.sql.script import Body, Script, role
from devtools_mcp.migrations.target import Target
from devtools_mcp.migrations.undo import no_way_down
from devtools_mcp.settings.project import OWN_COMMAND

_NAME = re.compile(r"(?:(?P<kind>[VB])(?P<version>[0-9]+(?:[._][0-9]+)*)|R(?=__))(?:__(?P<words>.*))?")
_UNDO_NAME = re.compile(r"U([0-9]+(?:[._][0-9]+)*)__")
_IN_BASELINE = "It is part of the baseline."
_CALLBACK = r"^(before|after)[A-Z]"
_PLACEHOLDER = re.compile(r"\$\{([^}\n]+)\}")
_REPEATABLE = "R:"
_BASELINE_FILES = ("SQL_BASELINE", "JDBC_BASELINE")  # types of history rows
_BASELINES = ("BASELINE", *_BASELINE_FILES)
_LOCK_BASE = 0x466C79776179  # "Flyway"
_SCHEMA_IS_THE_DATABASE = ("mysql",)  # so a copy's schema has another name


class Flyway(SqlFormat):
    name = "flyway"
    columns = ("installed_rank", "version", "description", "type", "script", "checksum", "success")
    history_is_in_order = True
    refuses: ClassVar[dict[str, str]] = {
        "late": "Rename it with a version after the last applied one.",
        "edited": "Put the file back as it was, and make the change in a new migration.",
        "missing": "Restore the file. Or a person can run `flyway repair`.",
        "failed": "A person must undo what it did by hand, then run `flyway repair`.",
        "unmanaged": "A person can run `flyway baseline`.",
    }

    def __init__(self, target: Target, folder: Folder) -> None:
        super().__init__(target, folder)
        self.settings = flyway_settings.load(folder)
        self.table_name = self.settings.values.get("table", "flyway_schema_history")
        if is_true(self.settings.values.get("outoforder")):
            self.waived = ("late",)
        self._schema = ""
        self._baseline = ""  # the version of the B file that this database starts from

    @classmethod
    def claims(cls, folder: Folder, *, named: bool) -> bool:
        for name in folder.names:
            if name.endswith(".sql") and "__" in name and _NAME.fullmatch(stem(name)):
                return True
        may_be_nested = named or folder.path.endswith("db/migration")
        return may_be_nested and any(re.search(r"/V[0-9][^/]*__[^/]*\.sql$", path) for path in _walk(folder))

    @functools.cached_property
    def _paths(self) -> list[str]:
        paths = list(_walk(self.folder))
        for language in ("java", "kotlin"):
            code = self.folder.path.replace("src/main/resources", f"src/main/{language}")
            if code != self.folder.path and self.folder.files.exists(code):
                paths += _walk(self.folder.files.folder(code))
        return [path for path in paths if path.endswith(".sql") or CODE.search(path)]

    def _all_files(self) -> Iterator[tuple[str, File]]:
        """Each with its kind: V, B or R."""
        for path in self._paths:
            name = stem(posixpath.basename(path))
            found = _NAME.fullmatch(name)
            if found and found["kind"]:
                yield found["kind"], File(name, _version(found["version"]), path)
            elif found:
                yield "R", File(name, _REPEATABLE + _description(name), path, repeatable=True)

    def scan(self) -> list[File]:
        files = [file for kind, file in self._all_files() if self._counts(kind, file)]
        return sorted(files, key=lambda file: (file.repeatable, self.sort_key(file.key), file.key))

    def _counts(self, kind: str, file: File) -> bool:
        """The baseline file stands in for every version up to its own."""
        if kind == "B":
            return file.key == self._baseline
        if file.repeatable or not self._baseline:
            return True
        return self.sort_key(file.key) > self.sort_key(self._baseline)

    def sort_key(self, key: str) -> list[int]:
        return [] if key.startswith(_REPEATABLE) else [int(part) for part in key.split(".")]

    def read_status(self, connection: Connection) -> MigrationStatus:
        """A new database starts from the newest B file, and then the files up to it do not count."""
        table = self.table(connection)
        rows = [(version, kind) for _, version, _, kind, *_ in self._select(table) if kind != "SCHEMA"]
        baselines = [file.key for kind, file in self._all_files() if kind == "B"]
        if rows:
            used = [_version(version) for version, kind in rows if kind in _BASELINE_FILES]
            baselines = [key for key in baselines if key in used]
        self._baseline = max(baselines, key=self.sort_key, default="")
        self._schema = "" if self.engine.name in _SCHEMA_IS_THE_DATABASE else table.schema
        return super().read_status(connection)

    def body(self, file: File, text: str) -> Body:
        own = flyway_settings.read_conf(self.folder.files, file.path + ".conf")
        if "shouldexecute" in own:
            raise invalid(file, "has a `shouldExecute` condition", OWN_COMMAND)
        settings = self.settings.values | own
        wrapped = is_true(settings.get("executeintransaction", True))
        if is_true(settings.get("placeholderreplacement", True)):
            text = _PLACEHOLDER.sub(lambda found: self._placeholder(file, found[1]), text)
        return Body(text, "if_possible" if wrapped else "never")

    def _placeholder(self, file: File, name: str) -> str:
        known = dict(self.settings.values)
        known["placeholders.flyway:filename"] = posixpath.basename(file.path)
        known["placeholders.flyway:table"] = self.table_name
        if self._schema:
            known["placeholders.flyway:defaultschema"] = self._schema
        value = known.get(f"placeholders.{name.lower()}")
        if value is None:
            raise invalid(
                file,
                f"uses the placeholder `{name[:80]}`, which has no value here",
                "Set it in flyway.toml or flyway.conf. Or a person can apply it with Flyway.",
            )
        return value

    def inputs(self, names: list[str]) -> list[str]:
        paths = super().inputs(names)
        return [*paths, *(path + ".conf" for path in paths), *self.settings.paths]

    def notes(self, file: File, script: Script) -> list[str]:
        roles = {role(statement, self.engine) for statement in script.statements}
        if not self.engine.commits_implicitly and roles >= {"alone", "plain"}:
            return ["Flyway itself runs such a mix only with `mixed` or `executeInTransaction=false`."]
        return []

    def checksum(self, file: File) -> int:
        text = self.folder.files.text(file.path)
        return checksum(self.body(file, text).text if file.repeatable else text)

    def matches(self, file: File, row: Row) -> bool:
        return row.checksum is None or bool(CODE.search(file.path)) or row.checksum == self.checksum(file)

    def rows(self, found: list[tuple[Any, ...]]) -> dict[str, Row]:
        rows: dict[str, Row] = {}
        keys = {file.key for file in self.files.values()}
        for _, version, description, kind, script, crc, success in found:
            key = _version(version) if version else _REPEATABLE + description
            if kind == "DELETE" or kind.startswith("UNDO"):
                rows.pop(key, None)
            elif kind in _BASELINES and key != self._baseline and is_true(success):
                for each in keys:
                    if not each.startswith(_REPEATABLE) and self.sort_key(each) <= self.sort_key(key):
                        rows[each] = Row(each, detail=_IN_BASELINE)
            elif kind != "SCHEMA" and (version or key in keys or not is_true(success)):
                name = posixpath.basename(script).removesuffix(".sql")
                rows[key] = Row(name, crc, failed=not is_true(success))
        return rows

    def is_rollback(self, path: str) -> bool:
        return bool(_UNDO_NAME.match(posixpath.basename(path)))

    def down_path(self, file: File) -> str:
        for path in self._paths:
            found = _UNDO_NAME.match(posixpath.basename(path))
            if found and _version(found[1]) == file.key:
                return path
        raise no_way_down(f"`{file.name}` has no undo file", f"Write U{file.name[1:]}.sql beside it.")

    def pick_to_undo(self, status: MigrationStatus, name: str) -> list[str]:
        names = super().pick_to_undo(status, name)
        for entry in status.entries:
            is_in_baseline = entry.detail == _IN_BASELINE or entry.name.startswith("B")
            if is_in_baseline and entry.name in names:
                raise no_way_down(f"`{entry.name}` is part of this database's baseline")
        return names

    def is_accounted_for(self, path: str) -> bool:
        name = posixpath.basename(path)
        is_versioned = name.endswith(".sql") and _NAME.fullmatch(stem(name))
        return bool(is_versioned or name.endswith(".conf") or re.match(_CALLBACK, name))

    def add_findings(self, status: MigrationStatus, table: HistoryTable, rows: dict[str, Row]) -> None:
        if unused := [file.name for kind, file in self._all_files() if not self._counts(kind, file)]:
            start = f"the baseline {self._baseline}" if self._baseline else "no baseline file"
            status.warnings.append(f"Never run here, as this database starts from {start}: {listed(unused)}.")
        if callbacks := [path for path in self._paths if re.match(_CALLBACK, posixpath.basename(path))]:
            status.warnings.append(f"Flyway's callbacks are not run: {listed(callbacks)}.")

    def lock_keys(self, connection: Connection) -> list[LockKey]:
        code = java_hash(self.table(connection).quoted)
        keys: dict[str, list[LockKey]] = {"postgresql": [_LOCK_BASE + code], "mysql": [f"Flyway-{code}"]}
        return keys.get(self.engine.name, [])

    def ledger(self, table: HistoryTable) -> Ledger:
        table.create(
            "installed_rank INT NOT NULL PRIMARY KEY, version VARCHAR(50), "
            "description VARCHAR(200) NOT NULL, type VARCHAR(20) NOT NULL, "
            "script VARCHAR(1000) NOT NULL, checksum INT, "
            "installed_by VARCHAR(100) NOT NULL, installed_on TIMESTAMP NOT NULL DEFAULT CURRENT_TIMESTAMP, "
            "execution_time INT NOT NULL, success BOOLEAN NOT NULL"
        )
        return _Ledger(self, table)

    def undo_ledger(self, table: HistoryTable) -> Ledger:
        """The rows are removed, which every edition reads alike. Only the paid ones have `flyway undo`."""

        def erase(file: File) -> None:
            for rank, version in table.select(["installed_rank", "version"]):
                if version and _version(version) == file.key:
                    table.delete(installed_rank=rank)

        return SimpleLedger(erase)


class _Ledger(Ledger):
    def __init__(self, flyway: Flyway, table: HistoryTable) -> None:
        self.flyway = flyway
        self.table = table
        self._rank = 0

    def start(self, file: File) -> None:
        [(last_rank,)] = self.table.select(["max(installed_rank)"])
        self._rank = (last_rank or 0) + 1
        found = _NAME.fullmatch(file.name)
        self.table.insert(
            installed_rank=self._rank,
            version=found["version"].replace("_", ".") if found and found["kind"] else None,
            description=_description(file.name),
            type="SQL_BASELINE" if file.name.startswith("B") else "SQL",
            script=posixpath.relpath(file.path, self.flyway.folder.path or "."),
            checksum=self.flyway.checksum(file),
            installed_by=self.table.connection.url.user[:100],
            execution_time=0,
            success=False,
        )

    def retract(self, file: File) -> None:
        self.table.delete(installed_rank=self._rank)

    def record(self, file: File, script: Script, milliseconds: int, *, started: bool) -> None:
        if not started:
            self.start(file)
        self.table.update({"installed_rank": self._rank}, execution_time=milliseconds, success=True)


def checksum(text: str) -> int:
    return _signed(zlib.crc32(text.replace("\r", "").replace("\n", "").encode()))


def java_hash(text: str) -> int:
    """Java's String.hashCode."""
    code = 0
    for unit in memoryview(text.encode("utf-16")[2:]).cast("H"):
        code = (31 * code + unit) % 2**32
    return _signed(code)


def _signed(number: int) -> int:
    return number - 2**32 if number >= 2**31 else number


def _version(written: str) -> str:
    """One spelling for `1_2`, `01.2` and `1.2.0`."""
    parts = [str(int(part)) for part in re.findall("[0-9]+", written)] or ["0"]
    return re.sub(r"(\.0)+$", "", ".".join(parts))


def _description(name: str) -> str:
    words = name.partition("__")[2].replace("_", " ")
    return words if len(words) <= 200 else words[:197] + "..."


def _walk(folder: Folder) -> Iterator[str]:
    yield from map(folder.join, folder.names)
    for name in folder.folders:
        if name not in folder.links:
            yield from _walk(folder.files.folder(folder.join(name)))
