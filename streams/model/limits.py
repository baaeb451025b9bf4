"""Sizes past which a file is refused. All lie well above real use; docs/formats.md lists them."""

RECORD_BYTES = 16 << 20
COLUMNS = 2_000
NESTING = 100
MESSAGE_BYTES = 64 << 20
# An archive may unpack to the larger of these: a size, and a multiple of its own size.
UNPACKED_BYTES = 1 << 30
UNPACKED_RATIO = 2_000
PACKING_DEPTH = 4
