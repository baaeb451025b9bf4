"""From a file's values to a route's columns."""
