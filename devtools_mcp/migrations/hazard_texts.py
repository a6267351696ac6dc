"""For each hazard: its kind, what it risks, and the safer way. `{}` stands for what it is about."""

_RETIRE = "Stop using it first, and drop it in a later migration, once its data is saved or unwanted."
_EXPAND = "Add the new name beside the old, move clients over, then drop the old one."
_COPY_COLUMN = "Add a column of the new type, fill it in batches, move clients over, then drop the old one."

HAZARDS = {
    "drop_table": ("loss", "Drops the table {} with its rows.", _RETIRE),
    "drop_column": ("loss", "Drops the column {} with its values.", _RETIRE),
    "drop_schema": ("loss", "Drops {} with everything in it.", _RETIRE),
    "drop_partition": ("loss", "Removes a partition of {} with its rows.", "Copy its rows elsewhere first."),
    "truncate": ("loss", "Empties {}.", "Delete only the rows that must go, with a WHERE."),
    "unfiltered_delete": ("loss", "Deletes every row of {}.", "Add a WHERE."),
    "unfiltered_update": (
        "loss",
        "Writes every row of {}.",
        "Add a WHERE, such as `column IS NULL` for a backfill.",
    ),
    "change_type": (
        "loss",
        "Changes the type of {}: a narrower type can round, cut or reject values.",
        _COPY_COLUMN,
    ),
    "cascade": (
        "loss",
        "CASCADE also removes whatever depends on {}.",
        "Leave CASCADE out, and name each thing that is to go.",
    ),
    "required_column": (
        "fails_on_data",
        "Adds {} as NOT NULL without a default, so rows that exist have no value for it.",
        "Give it a default. Or add it as nullable, fill it, then make it NOT NULL.",
    ),
    "set_not_null": (
        "fails_on_data",
        "Makes {} NOT NULL, which fails if it holds a null and reads the whole table under a lock.",
        "Fill the nulls. On PostgreSQL, first add CHECK (column IS NOT NULL) NOT VALID and validate it.",
    ),
    "new_unique": ("fails_on_data", "Fails if {} holds duplicates.", "Find and resolve duplicates first."),
    "new_constraint": (
        "fails_on_data",
        "Fails if a row of {} breaks the new constraint.",
        "Find and correct those rows first.",
    ),
    "plain_index": (
        "blocks",
        "Blocks writes to {} while the index is built.",
        "Use CREATE INDEX CONCURRENTLY, in a migration of its own that runs outside a transaction.",
    ),
    "plain_drop_index": (
        "blocks",
        "Dropping {} waits for, and blocks, every query on its table.",
        "Use DROP INDEX CONCURRENTLY, in a migration of its own that runs outside a transaction.",
    ),
    "unique_under_lock": (
        "blocks",
        "Blocks reads and writes of {} while the constraint's index is built.",
        "CREATE UNIQUE INDEX CONCURRENTLY first, then ADD CONSTRAINT ... USING INDEX.",
    ),
    "validated_under_lock": (
        "blocks",
        "Blocks writes to {} while every row is checked.",
        "Add it NOT VALID, and VALIDATE CONSTRAINT in a later migration.",
    ),
    "type_rewrite": ("blocks", "Most type changes rewrite {}, blocking it meanwhile.", _COPY_COLUMN),
    "column_rewrite": (
        "blocks",
        "A volatile default, serial or stored column rewrites {}, blocking it meanwhile.",
        "Add a plain nullable column, set its default apart, and fill it in batches.",
    ),
    "table_rewrite": (
        "blocks",
        "Rewrites or rebuilds {}, blocking it meanwhile.",
        "Do it when the table is quiet, or with an online tool or CONCURRENTLY.",
    ),
    "copy_algorithm": (
        "blocks",
        "MySQL may copy {} for this, blocking writes meanwhile.",
        "Add ALGORITHM=INPLACE, LOCK=NONE, so that it fails rather than blocks; else use an online tool.",
    ),
    "backfill_under_lock": (
        "blocks",
        "Writes rows while this transaction's schema change still locks {}.",
        "Move the backfill to a migration of its own.",
    ),
    "rename": ("breaks_clients", "Renames {}: running code that uses the old name fails.", _EXPAND),
    "needs_no_transaction": (
        "process",
        "{} cannot run in a transaction, and this one is in one.",
        "Give it a file of its own, without BEGIN and marked as outside a transaction (dbmate: "
        "`-- migrate:up transaction:false`; goose: `-- +goose NO TRANSACTION`).",
    ),
    "invalid_index_kept": (
        "process",
        "A concurrent build that fails leaves an invalid index, which IF NOT EXISTS then accepts.",
        "Put DROP INDEX CONCURRENTLY IF EXISTS before it, and leave IF NOT EXISTS out.",
    ),
    "enum_value_too_soon": (
        "process",
        "Uses the enum value {} in the transaction that adds it, which PostgreSQL refuses.",
        "Add the value in a migration of its own.",
    ),
    "nested_transaction": ("process", "Begins a transaction inside another.", "Remove the inner BEGIN."),
    "open_transaction": (
        "process",
        "Begins a transaction and never ends it. It is committed here; another tool may drop it.",
        "Add COMMIT, or remove BEGIN.",
    ),
}
