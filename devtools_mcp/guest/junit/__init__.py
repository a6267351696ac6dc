"""Runs a declared command and reads its JUnit XML."""
