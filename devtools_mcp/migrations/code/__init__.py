"""Formats whose migrations are the project's own code, which their tool runs in the sandbox."""
