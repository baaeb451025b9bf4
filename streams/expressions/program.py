"""The steps and the checks that one expression compiles to.

A Polars expression is a tree, so a checked operation, which reads its operand more than once, would double in size
with each level of nesting. Here each intermediate result is a named step, computed once for a whole column.
"""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import Any

import polars as pl

from streams.expressions.errors import ExpressionError
from streams.expressions.operands import Operand, typed_constant


class Program:
    def __init__(self, timezone: str) -> None:
        self.timezone = timezone
        # Where the operation being compiled is written.
        self.place = ""
        self._steps: dict[str, pl.Expr] = {}
        self._failures: list[pl.Expr] = []
        self._guards: list[pl.Expr] = []

    def mistake(self, message: str) -> ExpressionError:
        return ExpressionError(f"{self.place}: {message}")

    def fixed(self, operand: Operand, role: str) -> Any:
        """The value of an argument that has to be known before any row is."""
        if operand.constant is None:
            raise self.mistake(f"{role} must be the same for every row, and not null")
        return operand.constant

    def step(self, expr: pl.Expr) -> pl.Expr:
        """The expression as a full column that is computed once."""
        name = f"\x1f{len(self._steps)}"
        self._steps[name] = expr
        return pl.col(name)

    def settle(self, operand: Operand) -> Operand:
        """The operand in a form that is cheap to read many times: a constant or a column."""
        if operand.is_constant or operand.expr.meta.is_column():
            return operand
        if operand.expr.meta.root_names():
            return Operand(self.step(operand.expr), operand.dtype)
        return typed_constant(pl.select(operand.expr).to_series().to_list()[0], operand.dtype)

    def share(self, expr: pl.Expr) -> pl.Expr:
        """Like `settle`, for a result that never becomes an operand."""
        if expr.meta.is_column():
            return expr
        return self.step(expr) if expr.meta.root_names() else pl.lit(pl.select(expr).to_series()).first()

    @contextmanager
    def only_where(self, *conditions: pl.Expr) -> Iterator[None]:
        """What is compiled inside can fail only on rows that meet the conditions."""
        outer = self._guards
        self._guards = [*outer, *conditions]
        yield
        self._guards = outer

    def unless_null(self, *operands: Operand) -> AbstractContextManager[None]:
        return self.only_where(*(operand.expr.is_not_null() for operand in operands if operand.constant is None))

    def fail(self, condition: pl.Expr, message: str) -> None:
        """Rows that meet the condition fail, unless they have failed before."""
        if condition.meta.root_names() or pl.select(condition).item():
            failure = pl.lit(f"{self.place}: {message}")
            self._failures.append(pl.when(condition, *self._guards).then(failure))

    def require(self, result: pl.Expr, message: str) -> pl.Expr:
        """The result, shared. Rows on which it is NULL fail."""
        result = self.share(result)
        self.fail(result.is_null(), message)
        return result

    @property
    def failure(self) -> pl.Expr | None:
        return pl.coalesce(self._failures) if self._failures else None

    def finish(self, result: pl.Expr, dtype: pl.DataType) -> pl.Expr:
        """An expression over the caller's columns, which runs the steps that the result needs and then gives it."""
        needed, steps = set(result.meta.root_names()), dict[str, pl.Expr]()
        for name, expr in reversed(self._steps.items()):
            if name in needed:
                needed.update(expr.meta.root_names())
                steps[name] = expr
        if not steps:
            return result

        def run(inputs: pl.Series) -> pl.Series:
            frame = inputs.struct.unnest()
            for name, expr in reversed(steps.items()):
                frame = frame.with_columns(expr.alias(name))
            return frame.with_columns(result.alias("result"))["result"]

        return pl.struct(sorted(needed - steps.keys())).map_batches(run, dtype, is_elementwise=True)
