"""A file, from its route to its receipt."""
