"""install_packages: previews an install in a folder of its own, then moves it into the project."""
