"""run_tests and list_tests."""
