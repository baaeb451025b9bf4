"""The `streams` command: parses a request, calls the pipeline and shows the result."""
