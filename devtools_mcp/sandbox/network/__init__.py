"""The ways through a sandbox's closed network."""
