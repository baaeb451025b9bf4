"""Equality, order and membership. Numbers compare by value, whatever their types."""

from collections.abc import Callable

import polars as pl

from streams.expressions.conversions import common_type, widen
from streams.expressions.operands import Kind, Operand
from streams.expressions.program import Program


def _comparable(program: Program, left: Operand, right: Operand) -> tuple[pl.Expr, pl.Expr]:
    # Polars compares these exactly as they are, where a common type could overflow.
    if left.kind | right.kind in Kind.EXACT:
        return left.expr, right.expr
    dtype = common_type(program, left, right)
    return widen(program, left, dtype), widen(program, right, dtype)


def ordering(test: Callable[[pl.Expr, pl.Expr], pl.Expr]) -> Callable[[Program, Operand, Operand], Operand]:
    return lambda program, left, right: Operand(test(*_comparable(program, left, right)), pl.Boolean())


def equals(program: Program, left: Operand, right: Operand) -> pl.Expr:
    """Never NULL: null equals null and nothing else."""
    if Kind.NULL in left.kind | right.kind:
        return left.expr.is_null() & right.expr.is_null()
    return pl.Expr.eq_missing(*_comparable(program, left, right))


def is_among(program: Program, item: Operand, members: list[Operand]) -> pl.Expr:
    if item.kind is Kind.TEXT and members and all(isinstance(member.constant, str) for member in members):
        return item.expr.is_in([member.constant for member in members]).fill_null(False)
    return pl.any_horizontal(pl.lit(False), *(equals(program, item, member) for member in members))


def is_element(program: Program, item: Operand, items: Operand) -> pl.Expr:
    if item.kind is not Kind.TEXT or items.dtype != pl.List(pl.String):
        raise program.mistake("in takes a list in square brackets, or text and a list of texts")
    return items.expr.list.contains(item.expr).fill_null(False)


def extreme(wins: Callable[[pl.Expr, pl.Expr], pl.Expr]) -> Callable[[Program, Operand, Operand], Operand]:
    """The one of two values that wins against the other."""

    def pick(program: Program, left: Operand, right: Operand) -> Operand:
        dtype = common_type(program, left, right)
        first, second = (program.share(widen(program, operand, dtype)) for operand in (left, right))
        first_wins = wins(first, second)
        return Operand(pl.when(first_wins).then(first).when(~first_wins).then(second), dtype)

    return pick
