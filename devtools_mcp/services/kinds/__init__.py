"""One module for each kind of service, with the names of `Kind` in kind.py."""
