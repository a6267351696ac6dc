"""start_server and send_request: the project's app, kept running in the sandbox."""
