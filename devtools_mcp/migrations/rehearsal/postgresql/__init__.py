"""A copy of a PostgreSQL database."""

from devtools_mcp.migrations.rehearsal.postgresql.copy import make_copy

__all__ = ["make_copy"]
