"""Random tables full of equal small values, and random migrations whose true loss is known.

A model runs beside the SQL. In it each first value carries a tag, which only a real move takes along.
"""

import random
from dataclasses import dataclass, field

NAMES = ["a", "b", "c", "d", "e", "f"]


@dataclass
class Cell:
    value: int | None
    tag: object = None


@dataclass
class Model:
    columns: list[str]
    has_key: bool  # then the first column is the key
    rows: list[dict[str, Cell]] = field(default_factory=list)

    @property
    def others(self):
        return self.columns[1:]

    def free_name(self, chance):
        return chance.choice([name for name in [*NAMES, "g", "h", "i", "j"] if name not in self.columns])


class Case:
    """`setup` makes the tables and `migration` changes them. All their names start with `prefix`."""

    def __init__(self, seed, prefix):
        self.chance = random.Random(seed)
        self.prefix = prefix
        self.tables = {}
        self.sql = []
        for _ in range(self.chance.randint(1, 3)):
            self.create()
        for table in self.tables.values():
            for row in table.rows:
                for cell in row.values():
                    cell.tag = object() if cell.value is not None else None
        first_tags = self._tags()
        self.setup, self.sql = self.sql, []

        harmless = [self.rename_table, self.rename_column, self.rebuild, self.move_column, self.seed]
        harmless += [self.create, self.add_column, self.rebuild_through_a_copy]
        harmful = [self.drop_and_create, self.drop_and_add, self.lossy_rebuild, self.delete_and_seed]
        harmful += [self.lossy_move]
        for _ in range(self.chance.randint(1, 5)):
            self.chance.choice(harmful if self.chance.random() < 0.25 else harmless)()
        self.migration = self.sql
        self.loses_data = bool(first_tags - self._tags())

    def create(self, name=None, like=None):
        name = name or self._free_table_name()
        columns = like.columns if like else ["id", *self.chance.sample(NAMES, self.chance.randint(1, 3))]
        self._make(name, Model(list(columns), like.has_key if like else self.chance.random() < 0.7))
        self.seed(name, like.rows if like else None)

    def seed(self, name=None, equal_to=None):
        """New rows, which may have just the values of rows that are gone."""
        name = name or self._any_table()
        table = self.tables[name]
        used = {row[table.columns[0]].value for row in table.rows}
        free = [number for number in range(1, 40) if number not in used][: self.chance.randint(0, 3)]
        rows = [[key, *(self._small_value() for _ in table.others)] for key in free]
        if equal_to is not None:
            rows = [[row[column].value for column in table.columns] for row in equal_to]
        for values in rows:
            table.rows.append({column: Cell(v) for column, v in zip(table.columns, values, strict=True)})
        if rows:
            texts = [", ".join("NULL" if value is None else str(value) for value in row) for row in rows]
            self.sql.append(f"INSERT INTO {name} ({', '.join(table.columns)}) VALUES ({'), ('.join(texts)})")

    def rename_table(self, old=None, new=None):
        old, new = old or self._any_table(), new or self._free_table_name()
        self.tables[new] = self.tables.pop(old)
        self.sql.append(f"ALTER TABLE {old} RENAME TO {new}")

    def rename_column(self):
        name = self._any_table()
        table = self.tables[name]
        old, new = self.chance.choice(table.columns), table.free_name(self.chance)
        table.columns[table.columns.index(old)] = new
        for row in table.rows:
            row[new] = row.pop(old)
        self.sql.append(f"ALTER TABLE {name} RENAME COLUMN {old} TO {new}")

    def add_column(self, name=None, column=None):
        name = name or self._any_table()
        table = self.tables[name]
        column, default = column or table.free_name(self.chance), self.chance.choice([1, 1, 2])
        table.columns.append(column)
        for row in table.rows:
            row[column] = Cell(default)
        self.sql.append(f"ALTER TABLE {name} ADD COLUMN {column} INT DEFAULT {default}")

    def move_column(self, *, forgets_a_row=False):
        name = self._any_table()
        table = self.tables[name]
        old = self.chance.choice(table.others)
        self.add_column(name)
        forgotten = self.chance.choice(table.rows) if forgets_a_row and table.rows else None
        for row in table.rows:
            if row is not forgotten:
                row[table.columns[-1]] = row[old]
        key = table.columns[0]
        where = f" WHERE {key} <> {forgotten[key].value}" if forgotten else ""
        self.sql.append(f"UPDATE {name} SET {table.columns[-1]} = {old}{where}")
        self._drop_column(name, old)

    def lossy_move(self):
        self.move_column(forgets_a_row=True)

    def rebuild(self, *, forgets_a_column=False, forgets_a_row=False):
        name, temporary = self._any_table(), self._free_table_name()
        old = self.tables[name]
        sources = [old.columns[0], *self.chance.sample(old.others, len(old.others))]
        new = Model(list(sources), old.has_key)
        if self.chance.random() < 0.4:
            new.columns[-1] = old.free_name(self.chance)
        if forgets_a_column:
            sources[-1] = "1"
        forgotten = self.chance.choice(old.rows) if forgets_a_row and old.rows else None
        for row in old.rows:
            cells = [row.get(source, Cell(1)) for source in sources]
            if row is not forgotten:
                new.rows.append(dict(zip(new.columns, cells, strict=True)))
        self._make(temporary, new)
        columns = self.chance.choice(["", f" ({', '.join(new.columns)})"])
        selected = "*" if sources == old.columns and self.chance.random() < 0.5 else ", ".join(sources)
        key = old.columns[0]
        where = f" WHERE {key} <> {forgotten[key].value}" if forgotten else ""
        order = self.chance.choice(["", f" ORDER BY {key} DESC"])
        self.sql.append(f"INSERT INTO {temporary}{columns} SELECT {selected} FROM {name}{where}{order}")
        self._drop(name)
        self.rename_table(temporary, name)
        if forgotten:
            cells = [forgotten.get(source, Cell(1)) for source in sources]
            self.seed(name, [dict(zip(new.columns, cells, strict=True))])

    def lossy_rebuild(self):
        self.rebuild(**{self.chance.choice(["forgets_a_column", "forgets_a_row"]): True})

    def rebuild_through_a_copy(self):
        name, copy = self._any_table(), self._free_table_name()
        table = self.tables[name]
        self.sql += [f"CREATE TABLE {copy} AS SELECT * FROM {name}", f"DROP TABLE {name}"]
        self._make(name, table)
        self.sql += [f"INSERT INTO {name} SELECT * FROM {copy}", f"DROP TABLE {copy}"]

    def drop_and_create(self):
        name = self._any_table()
        old = self._drop(name)
        self.create(self.chance.choice([name, None]), like=self.chance.choice([old, old, None]))

    def drop_and_add(self):
        name = self._any_table()
        table = self.tables[name]
        old = self.chance.choice(table.others)
        self._drop_column(name, old)
        self.add_column(name, self.chance.choice([old, None]))

    def delete_and_seed(self):
        name = self._any_table()
        table = self.tables[name]
        key, limit = table.columns[0], self.chance.choice([0, 1, 2, 9])
        deleted = [row for row in table.rows if row[key].value > limit]
        table.rows = [row for row in table.rows if row[key].value <= limit]
        self.sql.append(f"DELETE FROM {name}" + (f" WHERE {key} > {limit}" if limit else ""))
        self.seed(name, self.chance.choice([deleted, deleted, None]))

    def _make(self, name, table):
        self.tables[name] = table
        columns = [f"{column} INT" for column in table.columns]
        if table.has_key:
            columns[0] += " PRIMARY KEY"
        self.sql.append(f"CREATE TABLE {name} ({', '.join(columns)})")

    def _drop(self, name):
        self.sql.append(f"DROP TABLE {name}")
        return self.tables.pop(name)

    def _drop_column(self, name, column):
        self.tables[name].columns.remove(column)
        for row in self.tables[name].rows:
            del row[column]
        self.sql.append(f"ALTER TABLE {name} DROP COLUMN {column}")

    def _small_value(self):
        return self.chance.choice([1, 1, 1, 1, 2, None])

    def _any_table(self):
        return self.chance.choice(sorted(self.tables))

    def _free_table_name(self):
        names = [f"{self.prefix}t{number}" for number in range(10)]
        return self.chance.choice([name for name in names if name not in self.tables])

    def _tags(self):
        tags = set()
        for table in self.tables.values():
            for row in table.rows:
                tags |= {cell.tag for cell in row.values()}
        return tags - {None}
