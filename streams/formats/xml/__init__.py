"""XML: each element with the record tag is a record, and its fields are XPaths within it."""

from streams.formats.xml.detection import detect
from streams.formats.xml.fields import parse
from streams.formats.xml.names import label
from streams.formats.xml.splitting import split

__all__ = ["detect", "label", "parse", "split"]
