import pytest

from tests.harness import numbered

AT_ONCE = ("--settle-seconds", "0")


def rows(count, first=0):
    return numbered(count, first).encode()


def ids(streams, table):
    return [row[0] for row in streams.query(f"SELECT id FROM {table} ORDER BY id")]


def listing(streams, path):
    return [each["name"] for each in streams.run("connections", "browse", "far", path, "--json").objects]


def columns(streams, table):
    """Each column's type, and then its values."""
    values = zip(*streams.rows(table), strict=True)
    return {name: (type_, *own) for (name, type_), own in zip(streams.types(table).items(), values, strict=True)}


def on(*kinds):
    return pytest.mark.parametrize("far", kinds, indirect=True)
