"""Sizes past which a file is refused. All lie well above real use; docs/formats.md lists them."""

RECORD_BYTES = 16 << 20
COLUMNS = 2_000
NESTING = 100
MESSAGE_BYTES = 64 << 20
