"""Trusted code that builds a sandbox and supervises its command. Standard library only."""
