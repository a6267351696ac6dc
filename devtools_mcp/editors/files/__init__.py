"""Edits files that belong to the user. Everything but our own entries stays as it is, byte for byte."""
