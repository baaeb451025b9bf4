"""What the tests of the line formats share."""

import io

from streams.formats import reading
from streams.formats.contract import Content
from streams.formats.options import ReadOptions
from tests.formats.contract import read


def found(text, name="input", **options):
    """The file's dialect, its rows without their NULLs, and the lines of its rejects."""
    dialect, rows, rejects = read(text if isinstance(text, bytes) else text.encode(), name, **options)
    return dialect, [cells for _, _, cells in rows], [line for _, line, _ in rejects]


def next_dialect(first, second):
    """How the second text is read under the route that was inferred from the first."""
    dialect = found(first)[0]
    earlier = ReadOptions(**{name: getattr(dialect, name) for name in ReadOptions.model_fields})
    return reading.detect(Content("input", lambda: io.BytesIO(second.encode())), ReadOptions(), earlier, dialect.fields)
