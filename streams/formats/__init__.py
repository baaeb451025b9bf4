"""One module a format. Each detects, splits and parses; `registry` lists them."""
