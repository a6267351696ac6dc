"""One module for each package manager, and what several of them share."""
