"""The view of a project's files that an agent gets: contained, redacted and paged."""
