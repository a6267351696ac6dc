"""Runs SQL on one SQLite file."""
