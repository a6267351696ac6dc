"""Migration tools that we do not support. A second history beside theirs would break them, so we stop."""

import posixpath
import re

from devtools_mcp.databases.connection import Connection
from devtools_mcp.errors import DevtoolsError
from devtools_mcp.migrations import node_configs
from devtools_mcp.migrations.engines import ENGINES
from devtools_mcp.migrations.files import Folder
from devtools_mcp.settings.project import OWN_COMMAND

# In lower case. Those of the formats that we do support are here too, as each is foreign to the others.
_HISTORY_TABLES = {
    "devtools_migrations": "plain SQL files",
    "schema_migrations": "dbmate, golang-migrate, Rails or Ecto",
    "goose_db_version": "goose",
    "flyway_schema_history": "Flyway",
    "_prisma_migrations": "Prisma",
    "alembic_version": "Alembic",
    "django_migrations": "Django",
    "__drizzle_migrations": "Drizzle",
    "knex_migrations": "Knex",
    "knex_migrations_lock": "Knex",
    "typeorm_migrations": "TypeORM",
    "sequelizemeta": "Sequelize",
    "ar_internal_metadata": "Rails",
    "databasechangelog": "Liquibase",
    "atlas_schema_revisions": "Atlas",
    "_sqlx_migrations": "sqlx",
    "__diesel_schema_migrations": "Diesel",
    "seaql_migrations": "SeaORM",
    "refinery_schema_history": "refinery",
    "_yoyo_migration": "yoyo",
    "aerich": "Aerich",
    "migratehistory": "peewee-migrate",
    "pgmigrations": "node-pg-migrate",
    "kysely_migration": "Kysely",
    "mikro_orm_migrations": "MikroORM",
    "adonis_schema": "AdonisJS",
    "payload_migrations": "Payload",
    "strapi_migrations": "Strapi",
    "directus_migrations": "Directus",
    "d1_migrations": "Cloudflare D1",
    "gorp_migrations": "sql-migrate",
    "bun_migrations": "Bun",
    "gopg_migrations": "go-pg",
    "doctrine_migration_versions": "Doctrine",
    "phinxlog": "Phinx",
    "__efmigrationshistory": "Entity Framework",
    "__migrationhistory": "Entity Framework",
    "schemaversions": "DbUp",
    "play_evolutions": "Play",
    "_fluent_migrations": "Vapor",
    "grdb_migrations": "GRDB",
}
# On PostgreSQL some tools keep it in a schema of their own.
_IN_OWN_SCHEMA = {
    ("drizzle", "__drizzle_migrations"): "Drizzle",
    ("atlas_schema_revisions", "atlas_schema_revisions"): "Atlas",
    ("supabase_migrations", "schema_migrations"): "Supabase",
    ("graphile_migrate", "migrations"): "Graphile Migrate",
    ("pgroll", "migrations"): "pgroll",
    ("sqitch", "changes"): "Sqitch",
}
# TypeORM, Laravel, db-migrate and many more use a name that an application might too. The columns tell.
_COMMON_NAME = re.compile(r"_*(?:\w+_)?(?:migrations?(?:_\w+)?|schema_?(?:versions?|info|history))|changelog")
_HISTORY_COLUMN = re.compile(
    r"migration(?:_?(?:name|id))?|batch|timestamp|run_on|hash|checksum|md5|file_?name|up"
    r"|(?:applied|apply|executed|installed|migrated|run)(?:_?(?:at|on|time))?"
)
_VERSION_ONLY = {"id", "version", "name", "created_at"}

# We run these, but never as another format. Each with the file by which it is found.
NODE_TOOLS = {"Drizzle": "its migrations", "Knex": "its knexfile", "TypeORM": "its DataSource"}
_OLD_TYPEORM = "TypeORM before 0.3"

# A text that only one tool's migrations hold.
_TEXT_SIGNS = {
    "Drizzle": r"--> statement-breakpoint",
    "Liquibase": r"(?i:--\s*liquibase formatted sql)|databaseChangeLog",
    "Knex": r"\bknex\b",
    "TypeORM": r"\bMigrationInterface\b",
    "Sequelize": r"\bqueryInterface\b",
    "MikroORM": r"@mikro-orm/migrations",
    "Kysely": r"""["']kysely["']""",
    "node-pg-migrate": r"\bpgm\.|(?m:^-- Up Migration)",
    "Rails": r"ActiveRecord::Migration",
    "Sequel": r"Sequel\.migration",
    "Ecto": r"Ecto\.Migration",
    "Laravel": r"Illuminate\\Database\\Migrations",
    "Doctrine or Phinx": r"\bAbstractMigration\b",
    "Entity Framework": r"EntityFrameworkCore\.Migrations",
    "yoyo": r"from yoyo import",
    "sql-migrate": r"(?m:^--\s*\+migrate Up)",
    "tern": r"---- create above / drop below ----",
    "Play": r"(?m:^(?:#|--).*!Ups)",
    "MyBatis": r"//\s*@UNDO",
    "Graphile Migrate": r"(?m:^--! Hash: sha1:)",
}
# A file that the tool keeps among its migrations.
_FILE_SIGNS = {
    "Drizzle": ["meta/_journal.json"],
    "Atlas": ["atlas.sum"],
    "Sqitch": ["sqitch.plan"],
    "Flask-Alembic": ["script.py.mako"],  # with an env.py beside it, Alembic has claimed the folder
}
_SUBFOLDER_SIGNS = {"snapshot.json": "Drizzle", "up.sql": "Diesel or Hasura"}
# A file in a folder above the migrations, and what it must hold. These tools run bare SQL files.
_SETTINGS_SIGNS = {
    "sqlx": ("Cargo.toml", r"(?m)^\s*sqlx\b"),
    "refinery": ("Cargo.toml", r"(?m)^\s*refinery\b"),
    "Cloudflare D1": ("wrangler.toml wrangler.json wrangler.jsonc", "d1_databases"),
    "yoyo": ("yoyo.ini", "."),
    "tern": ("tern.conf", "."),
    "Liquibase": ("liquibase.properties", "."),
    "Atlas": ("atlas.hcl", "migration"),
    "node-pg-migrate": ("package.json", '"node-pg-migrate"'),
    "Postgrator": ("package.json", '"postgrator(?:-cli)?"'),
    "postgres-migrations": ("package.json", '"postgres-migrations"'),
}
# Besides plain files: those of our formats that a tool's files can pass for.
_LOOKS_LIKE = {"Drizzle": ("prisma", "supabase"), "sqlx": ("golang-migrate",), "refinery": ("flyway",)}
_MAY_BE_A_MIGRATION = re.compile(r"(?i)(?:[0-9]|migration[0-9]|version[0-9]|.*changelog).*\.\w{2,4}")
_USUAL_FOLDER = re.compile(r"(?i)migrat|drizzle|changelog|liquibase|evolutions|(^|/)(db|database|sql)$")
_FILES_READ = 3


def histories_in(connection: Connection, own_schema: str, own_tables: list[str]) -> list[str]:
    """Each other history table in the database, as `name (tool)`."""
    engine = ENGINES[connection.url.engine]
    own = {(own_schema, table.lower()) for table in own_tables}
    found = []
    for schema in dict.fromkeys([own_schema, connection.current_schema()]):
        for table in engine.table_names(connection, schema):
            if (schema, table.lower()) in own:
                continue
            if tool := _HISTORY_TABLES.get(table.lower()):
                found.append(f"{table} ({tool})")
            elif _COMMON_NAME.fullmatch(table.lower()) and _has_history_columns(connection, schema, table):
                found.append(table)
    for (schema, table), tool in _IN_OWN_SCHEMA.items():
        if engine.has_schemas and schema != own_schema and connection.table_exists(table, schema):
            found.append(f"{schema}.{table} ({tool})")
    return found


def _has_history_columns(connection: Connection, schema: str, table: str) -> bool:
    columns = {name.lower() for name in connection.column_names(table, schema)}
    if table.lower() == "changelog":  # MyBatis's, but far more often an application's
        return "applied_at" in columns
    is_list_of_versions = "version" in columns and columns <= _VERSION_ONLY
    return is_list_of_versions or any(_HISTORY_COLUMN.fullmatch(name) for name in columns)


def owner_of(folder: Folder, *, named: bool) -> str:
    """The tool whose migrations these are; empty if none shows. `named`: it is known to hold migrations."""
    for tool, paths in _FILE_SIGNS.items():
        if any(_has(folder, path) for path in paths):
            return tool
    if not named and not _USUAL_FOLDER.search(folder.path):
        return ""
    numbered = [name for name in folder.folders if name[0].isdigit()]
    for name, tool in _SUBFOLDER_SIGNS.items():
        if numbered and _has(folder, f"{numbered[0]}/{name}"):
            return tool

    names = [name for name in folder.names if _MAY_BE_A_MIGRATION.fullmatch(name)]
    for name in names[:_FILES_READ]:
        text = folder.files.text_or_nothing(folder.join(name))
        for tool, sign in _TEXT_SIGNS.items():
            is_only_a_word = tool == "Knex" and name.lower().endswith(".sql")
            if re.search(sign, text) and not is_only_a_word:
                return _OLD_TYPEORM if tool == "TypeORM" and has_old_typeorm(folder) else tool
    return _named_by_settings(folder) if any(name.lower().endswith(".sql") for name in names) else ""


def has_old_typeorm(folder: Folder) -> bool:
    """By the nearest package.json that names it."""
    for each in node_configs.upward(folder):
        manifest = each.files.text_or_nothing(each.join("package.json"))
        # A script may have the same name.
        if found := re.search(r'"typeorm"\s*:\s*"[\^~=v]?(\d[^"]*)"', manifest):
            return bool(re.fullmatch(r"0\.[0-2](?:\.[\w.-]+)?", found[1]))
    return False


def old_typeorm(otherwise: str = "") -> DevtoolsError:
    return DevtoolsError(
        "foreign_history",
        f"The project uses {_OLD_TYPEORM}, which has no DataSource. The migration tools do not support it.",
        f"{OWN_COMMAND} {otherwise}".strip(),
    )


def _has(folder: Folder, path: str) -> bool:
    first = path.partition("/")[0]
    if first in folder.folders:
        return bool(folder.files.text_or_nothing(folder.join(path)))
    return first in folder.names


def _named_by_settings(folder: Folder) -> str:
    for place in dict.fromkeys([folder.path, posixpath.dirname(folder.path)]):
        for tool, (names, sign) in _SETTINGS_SIGNS.items():
            texts = (folder.files.text_or_nothing(posixpath.join(place, name)) for name in names.split())
            if any(re.search(sign, text) for text in texts):
                return tool
    return ""


def mistaken_for(format: str, folder: Folder) -> str:
    """The tool that a folder which we read in this format really belongs to, if any."""
    tool = owner_of(folder, named=True)
    return tool if format == "plain" or format in _LOOKS_LIKE.get(tool, ()) else ""


def folder_is_foreign(path: str, tool: str, section: str, otherwise: str = "") -> DevtoolsError:
    if tool == _OLD_TYPEORM:
        return old_typeorm(otherwise)
    if tool in NODE_TOOLS:
        return DevtoolsError(
            "foreign_history",
            f"`{path or '.'}` holds migrations of {tool}: a second history beside its own would break it.",
            f'{OWN_COMMAND} A person can set `format = "{tool.lower()}"` in {section}, and `migrations` to '
            f"the folder of {NODE_TOOLS[tool]}. {otherwise}".strip(),
        )
    return DevtoolsError(
        "foreign_history",
        f"`{path or '.'}` holds migrations of {tool}, which devtools-mcp does not run: "
        "a second history beside that tool's would break it.",
        f"{OWN_COMMAND} A person can apply them to any other database. {otherwise}".strip(),
    )


def database_is_foreign(format: str, histories: list[str]) -> DevtoolsError:
    return DevtoolsError(
        "foreign_history",
        f"These are read as {format} migrations, but the database has another tool's history: "
        f"{', '.join(histories[:10])}. A second history beside it would break that tool.",
        f"{OWN_COMMAND} A person can correct `format` if that tool is one of ours, "
        "or drop its table if the project has left it.",
    )
