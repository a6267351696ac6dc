"""What starts git, and the hooks of a repository, inside the sandbox."""
