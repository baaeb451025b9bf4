"""A small Groovy-like language, compiled to Polars expressions."""
