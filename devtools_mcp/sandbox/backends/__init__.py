"""One module for each way to confine a command, and what they share."""
