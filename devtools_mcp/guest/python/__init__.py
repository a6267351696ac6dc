"""Runs pytest, unittest and Django's tests in the project's interpreter."""
