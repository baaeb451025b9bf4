"""JSON documents, concatenated values, JSON Lines, and JSON inside log lines."""

from streams.formats.json.detection import detect
from streams.formats.json.parsing import parse
from streams.formats.json.splitting import split
from streams.formats.jsonpath import label

__all__ = ["detect", "label", "parse", "split"]
