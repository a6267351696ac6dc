"""Drives Alembic and Django's migrations in the project's interpreter."""
