"""[services]: throwaway PostgreSQL, MySQL and Redis servers, and scratch copies of SQLite files."""
