"""draft_migration: the flow, and a module for each way to get a draft."""
