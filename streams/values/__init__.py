"""From text to typed columns, with no value changed."""
