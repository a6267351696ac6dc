"""Trusted code that builds a sandbox and supervises its command. Standard library only.

A launcher starts for every run, so it imports as little as it can: C modules such as `_socket` in place
of their slower wrappers, and a plain `TYPE_CHECKING = False` in place of `typing`.
"""
