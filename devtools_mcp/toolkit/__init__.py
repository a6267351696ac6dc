"""What a tool is made of: its declaration, its call, and waiting for a job."""
