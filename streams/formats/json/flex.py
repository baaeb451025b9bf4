"""What ClickHouse's JSON type would change or refuse."""

import numpy as np
import polars as pl

from streams.formats.json.selecting import enclosing
from streams.formats.json.syntax import ARRAY, OBJECT
from streams.formats.json.tree import Tree, UnfitError
from streams.formats.text import Offsets

_NUMBER_STARTS = list(b"-0123456789NI")
_INEXACT = "has a number that a JSON column cannot hold exactly. Put it in quotes, or load the file without flexTable"
_CLASH = "has a key with a dot that a JSON column would take for a nested key beside it. Load it without flexTable"


def check(tree: Tree, records: Offsets) -> None:
    """Raises UnfitError for records that would not be stored as they are."""
    if (inexact := _inexact_numbers(tree, records)).size:
        raise UnfitError(tree.text_of(inexact), _INEXACT)
    if tree.names.str.contains(".", literal=True).any() and (clashing := _clashing_members(tree)).size:
        raise UnfitError(tree.text_of(clashing), _CLASH)


def _inexact_numbers(tree: Tree, records: Offsets) -> Offsets:
    numbers = np.flatnonzero(np.isin(tree.kinds, _NUMBER_STARTS))
    owners = enclosing(tree, records, numbers)
    numbers = numbers[(owners >= 0) & (tree.starts[numbers] < tree.ends[records[owners]])]
    written, parents = tree.written(numbers), tree.parents[numbers]
    doubles = written.cast(pl.Float64, strict=False)
    exact = (doubles.is_finite() & (_digits(written) == _digits(doubles.cast(pl.String)))).fill_null(False).to_numpy()
    fractional = ~written.str.contains("^-?[0-9]+$").to_numpy()
    # An integer keeps its digits, unless a fraction in its array makes them all doubles.
    among_fractions = (tree.kinds[parents] == ARRAY) & np.isin(parents, parents[fractional])
    return numbers.compress((fractional | among_fractions) & ~exact)


def _digits(numbers: pl.Series) -> pl.Series:
    return numbers.str.replace_all(r"[eE].*|[-.]", "").str.strip_chars("0")


def _clashing_members(tree: Tree) -> Offsets:
    """The members whose keys, joined by dots, are another's too."""
    objects = np.flatnonzero((tree.kinds == OBJECT) & (tree.keys < 0))
    paths, leaves = pl.Series(objects).cast(pl.String), [pl.DataFrame(schema={"node": pl.Int64, "path": pl.String})]
    while (members := tree.children(objects)).size:
        paths = paths.gather(np.searchsorted(objects, tree.parents[members])) + "." + tree.names[tree.keys[members]]
        nested = tree.kinds[members] == OBJECT
        leaves.append(pl.DataFrame({"node": members, "path": paths}).filter(~nested))
        objects, paths = members[nested], paths.filter(nested)
    return pl.concat(leaves).filter(pl.col("path").is_duplicated())["node"].to_numpy()
