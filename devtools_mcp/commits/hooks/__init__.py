"""The hooks that git runs before a commit, in the sandbox."""
