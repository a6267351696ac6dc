"""The comparison alone, on small numbers that stand for hashes."""

import tempfile
from array import array
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from devtools_mcp.databases.schema import Column, Schema, Table
from devtools_mcp.migrations.rehearsal.contents import Contents
from devtools_mcp.migrations.rehearsal.lineage.follow import Executed, Lineage
from devtools_mcp.migrations.rehearsal.lineage.tables import Naming
from devtools_mcp.migrations.rehearsal.loss import Snapshot, compare


def outcome(before, after, key=(), sql=""):
    with tempfile.TemporaryDirectory() as folder:

        def snapshot(moment, tables):
            contents = {
                name: Contents.store(
                    Table("main", name, name, columns=[Column(c, "") for c in columns], key=[*key]),
                    [array("q", values).tobytes() for values in columns.values()],
                    Path(folder, moment + name),
                )
                for name, columns in tables.items()
            }
            return Snapshot(Schema({name: each.table for name, each in contents.items()}), contents)

        old, new = snapshot("before", {"t": before}), snapshot("after", after)
        descents = Lineage(old.schema, Naming(["main"]), "sqlite", {}).follow([Executed(sql)], new.schema, {})
        return compare(old, new, descents)["t"]


@st.composite
def tables(draw):
    size = draw(st.integers(1, 6))
    column = st.lists(st.integers(0, 3), min_size=size, max_size=size)
    return {"id": list(range(11, 11 + size)), "a": draw(column), "b": [n and n + 20 for n in draw(column)]}


@given(tables(), st.data(), st.booleans(), st.booleans())
def test_reordering_renaming_backfilling_and_adding_lose_nothing(before, data, keyed, renamed):
    order = data.draw(st.permutations(range(len(before["id"]) + 1)))
    grown = {name: [*values, 99] for name, values in before.items()}
    after = {name: [values[at] for at in order] for name, values in grown.items()}
    after["a"] = [value or 7 for value in after["a"]]
    after["c"] = after.pop("b")
    sql = "ALTER TABLE t RENAME b TO c;" + ("ALTER TABLE t RENAME TO u" if renamed else "")
    assert outcome(before, {"u" if renamed else "t": after}, ["id"] * keyed, sql).loss == 0


@given(tables(), st.data(), st.booleans())
def test_any_value_that_is_overwritten_or_any_row_that_goes_is_loss(before, data, keyed):
    name, at = data.draw(st.sampled_from([(n, at) for n, c in before.items() for at, v in enumerate(c) if v]))
    changed = {
        **before,
        name: [*before[name][:at], data.draw(st.sampled_from([0, 77])), *before[name][at + 1 :]],
    }
    assert outcome(before, {"t": changed}, ["id"] * keyed).loss
    shorter = {name: values[:at] + values[at + 1 :] for name, values in before.items()}
    assert outcome(before, {"t": shorter}, ["id"] * keyed).rows_lost == 1


@pytest.mark.parametrize("key", [["id"], []])
def test_values_that_change_rows_or_columns_are_loss(key):
    before = {"id": [1, 2], "a": [5, 6], "b": [7, 8]}
    assert outcome(before, {"t": {**before, "a": [6, 5]}}, key).loss
    assert outcome(before, {"t": {**before, "a": [7, 8], "b": [5, 6]}}, key, "UPDATE t SET a = b, b = a").loss


def test_values_that_change_rows_are_loss_among_nulls_and_new_rows_too():
    before = {"a": [1, 2, 3], "b": [5, 6, 0]}
    assert outcome(before, {"t": {"a": [9, 1, 2, 3], "b": [9, 6, 5, 0]}}).shuffled == 2
    assert not outcome(before, {"t": {"a": [9, 3, 2, 1], "b": [9, 7, 6, 5]}}).loss


def test_a_backup_table_does_not_excuse_an_overwrite():
    before = {"id": [1, 2], "a": [5, 6]}
    after = {"t": {**before, "a": [9, 9]}, "backup": before}
    assert outcome(before, after, ["id"], "CREATE TABLE backup AS SELECT * FROM t").changed == {"a": 2}


def test_an_unrelated_new_table_is_no_rename():
    assert outcome({"id": [1], "a": [5], "b": [6]}, {"u": {"id": [1], "x": [8]}}, ["id"]).successor is None
