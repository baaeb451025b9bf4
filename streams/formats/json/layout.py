"""How a file holds its records, and so which part of the record path `split` follows and which `parse`."""

from enum import StrEnum
from itertools import takewhile

from streams.formats import jsonpath
from streams.formats.jsonpath import Steps, Wildcard
from streams.formats.options import Dialect


class Layout(StrEnum):
    # Each line, or each value at the top, is cut out, and `parse` follows the whole record path within it.
    LINES = "lines"
    VALUES = "values"
    # The items at the record path's first wildcard are cut out.
    DOCUMENT = "document"


def way_to_items(record_path: str | None) -> Steps:
    """The steps before the first wildcard."""
    return tuple(takewhile(lambda step: not isinstance(step, Wildcard), jsonpath.steps_of(record_path or "$") or ()))


def steps_followed(dialect: Dialect) -> Steps:
    """The steps that lead to the texts that `parse` reads. It puts a document's items back between brackets."""
    return way_to_items(dialect.record_path) if dialect.found["layout"] == Layout.DOCUMENT else ()


def steps_left(dialect: Dialect) -> Steps | None:
    """The steps from there to the records. None if the record path is not plain."""
    steps = jsonpath.steps_of(dialect.record_path or "$")
    if steps is None or dialect.found["layout"] != Layout.DOCUMENT:
        return steps
    return steps[len(steps_followed(dialect)) :] or (Wildcard.ELEMENTS,)
