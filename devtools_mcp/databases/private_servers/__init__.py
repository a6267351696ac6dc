"""Throwaway database servers in the sandbox: found, initialised, started and stopped."""
