"""Functions of text, and of the lists that `split` makes. Positions count Unicode characters from 0."""

from collections.abc import Callable

import polars as pl

from streams.expressions.conversions import to_string
from streams.expressions.operands import Kind, Operand, column, constant
from streams.expressions.program import Program

# A width can come from a cell, and must not be able to exhaust the memory.
MAX_PADDED_WIDTH = 1_000
_FARTHEST = 2**31 - 1


def _position(number: Operand) -> pl.Expr:
    """Any integer as an Int64 that lies on the same side of every text's ends."""
    if number.constant is not None:
        return pl.lit(max(-_FARTHEST, min(number.constant, _FARTHEST)), pl.Int64)
    return number.expr.cast(pl.Int128).clip(-_FARTHEST, _FARTHEST).cast(pl.Int64)


def plain(method: Callable[..., pl.Expr], dtype: pl.DataType) -> Callable[..., Operand]:
    """A function that Polars already has, and that cannot fail."""
    return lambda _, *arguments: Operand(method(*(argument.expr for argument in arguments)), dtype)


def join(program: Program, *parts: Operand) -> Operand:
    texts = []
    for part in parts:
        if part.kind not in Kind.SCALAR | Kind.NULL:
            raise program.mistake(f"{part.kind} cannot be made into text")
        with program.unless_null(part):
            texts.append(to_string(program, part).expr)
    return Operand(pl.concat_str(texts), pl.String())


def size(_: Program, whole: Operand) -> Operand:
    count = whole.expr.list.len() if whole.kind is Kind.LIST else whole.expr.str.len_chars()
    return Operand(count.cast(pl.Int32), pl.Int32())


def is_empty(program: Program, whole: Operand) -> Operand:
    return Operand(size(program, whole).expr == 0, pl.Boolean())


def element(program: Program, items: Operand, index: Operand) -> Operand:
    """A negative index counts from the end."""
    assert isinstance(items.dtype, pl.List)
    position, count = _position(index), size(program, items).expr
    program.fail((position >= count) | (position < -count), "the index is out of range")
    return column(items.expr.list.get(position, null_on_oob=True), pl.Series(dtype=items.dtype.inner).dtype)


def substring(program: Program, text: Operand, begin: Operand, end: Operand | None = None) -> Operand:
    first, length = _position(begin), text.expr.str.len_chars()
    past = _position(end) if end else length
    program.fail((first < 0) | (first > past) | (past > length), "the substring is out of range")
    part = text.expr.str.slice(first, (past - first).clip(0) if end else None)
    # To Polars, a length of NULL means all the rest.
    return Operand(pl.when(past.is_not_null()).then(part) if end and end.constant is None else part, pl.String())


def take(_: Program, text: Operand, count: Operand) -> Operand:
    return Operand(text.expr.str.head(_position(count).clip(0)), pl.String())


def take_right(_: Program, text: Operand, count: Operand) -> Operand:
    return Operand(text.expr.str.tail(_position(count).clip(0)), pl.String())


def drop(_: Program, text: Operand, count: Operand) -> Operand:
    return Operand(text.expr.str.slice(_position(count).clip(0)), pl.String())


def index_of(_: Program, text: Operand, part: Operand) -> Operand:
    # Polars' own find counts bytes.
    before = text.expr.str.split(part.expr).list.first().str.len_chars().cast(pl.Int32)
    found = text.expr.str.contains(part.expr, literal=True)
    index = pl.when(~found).then(-1).when(found & (part.expr == "")).then(0).when(found).then(before)
    return Operand(index.cast(pl.Int32), pl.Int32())


def replace(program: Program, text: Operand, old: Operand, new: Operand) -> Operand:
    if old.constant is not None and new.constant is not None:
        return Operand(text.expr.str.replace_all(old.constant, new.constant, literal=True), pl.String())
    # Polars neither spreads a constant text over the rows here, nor gives NULL for a NULL argument.
    program.fail(old.expr == "", "the text to replace is empty")
    source = text.expr if old.is_constant and new.is_constant else program.step(text.expr)
    return Operand(source.str.split(old.expr).list.join(new.expr), pl.String())


def _padding(program: Program, width: Operand, fill: Operand | None) -> tuple[pl.Expr, str]:
    character = program.fixed(fill or constant(" "), "the padding")
    if len(character) != 1:
        raise program.mistake("the padding must be one character")
    program.fail(_position(width) > MAX_PADDED_WIDTH, f"the width is above {MAX_PADDED_WIDTH}")
    return _position(width).clip(0, MAX_PADDED_WIDTH), character


def pad_left(program: Program, text: Operand, width: Operand, fill: Operand | None = None) -> Operand:
    return Operand(text.expr.str.pad_start(*_padding(program, width, fill)), pl.String())


def pad_right(program: Program, text: Operand, width: Operand, fill: Operand | None = None) -> Operand:
    return Operand(text.expr.str.pad_end(*_padding(program, width, fill)), pl.String())
