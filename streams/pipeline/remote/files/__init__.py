"""Remote files, through fsspec."""
