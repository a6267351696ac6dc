"""Change sets: what a command changed in its view, and how that is written to the project and undone."""
