"""describe_schema and query_readonly."""
