"""A copy of a MySQL or MariaDB database."""

from devtools_mcp.migrations.rehearsal.mysql.copy import make_copy

__all__ = ["make_copy"]
