"""The throwaway views of a project in which commands run."""
