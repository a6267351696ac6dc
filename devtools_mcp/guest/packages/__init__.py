"""Runs in the sandbox while packages are installed."""
