"""Checks and actions, which a project declares, and any other program."""
