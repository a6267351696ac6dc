"""commit_changes and switch_branch."""
