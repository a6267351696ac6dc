"""The work of switch_branch."""
