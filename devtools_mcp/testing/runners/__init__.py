"""One module for each test runner, and what they share."""
