"""show_history: one module for each of its views."""
