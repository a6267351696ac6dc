"""Untrusted code that shares a process with project code. Standard library only, Python 3.9 and later."""
