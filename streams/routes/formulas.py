"""A route's expressions, compiled against its columns: generated fields, the filter and the checks."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import UTC, datetime

import polars as pl

from streams.expressions.compiler import (
    Compiled,
    ExpressionError,
    Scope,
    compile_condition,
    compile_expression,
    fields_read,
)
from streams.model.names import match_key
from streams.model.plan import Plan
from streams.model.receipt import Receipt
from streams.routes import matching
from streams.routes.columns import SKIP_PREFIX, Column
from streams.routes.options import Route
from streams.values.convert import dtype_of
from streams.values.types import parse_type


def variables(route: Route, plan: Plan | None = None, load: int = 0) -> dict[str, object]:
    """What an expression can read beside fields. Without a plan they are stand-ins, good for finding mistakes."""
    return {
        "fileName": plan.file if plan else "",
        "filePath": plan.path if plan else "",
        "groups": plan.groups if plan else {},
        "loadTime": plan.started if plan else datetime.now(UTC),
        "loadId": load,
        "customArgs": route.custom_args,
    }


def hook_variables(route: Route, plan: Plan | None, receipt: Receipt) -> dict[str, object]:
    shown = {"read", "loaded", "rejected", "skipped", "status", "table", "route"}
    return variables(route, plan, receipt.load) | receipt.model_dump(mode="json", include=shown)


@dataclass(frozen=True)
class Formula:
    compiled: Compiled
    # The columns that it reads, by the names that it has for them.
    inputs: dict[str, Column]


class Formulas:
    """Raises ExpressionError for a mistake."""

    def __init__(self, route: Route, types: Mapping[str, str], known: Mapping[str, object]) -> None:
        """`types` are the table's where they are known, and `known` the variables."""
        self._route, self._types = route, types
        self._variables = {**known, "line": pl.col("_line")}
        self._open: list[str] = []
        self._generated: dict[str, Formula] = {}

    def generated(self, column: Column) -> Formula:
        if column.name in self._open:
            raise ExpressionError(f"it depends on itself, through {' and '.join(self._open)}")
        if column.name not in self._generated:
            self._open.append(column.name)
            try:
                self._generated[column.name] = self._compile(column.expression or "", column)
            finally:
                self._open.pop()
        return self._generated[column.name]

    def condition(self, text: str) -> Formula:
        return self._compile(text, None)

    def _compile(self, text: str, target: Column | None) -> Formula:
        readable = self._readable(target)
        by_key = {match_key(name): name for name in reversed(readable)}
        names = (name if name in readable else by_key.get(match_key(name)) for name in fields_read(text))
        inputs = {name: readable[name] for name in names if name}
        for column in inputs.values():
            if column.expression:
                self.generated(column)
        fields = {
            name: dtype_of(parse_type(column.type if column.obfuscate else self._types.get(column.name, column.type)))
            for name, column in readable.items()
        }
        scope = Scope(fields, self._variables, self._route.timezone)
        return Formula(compile_expression(text, scope) if target else compile_condition(text, scope), inputs)

    def _readable(self, target: Column | None) -> dict[str, Column]:
        """Columns by name, then by header. A field with no column is text, so a column can rework its own header."""
        others = [column for column in self._route.columns if column is not target]
        readable = {column.name.removeprefix(SKIP_PREFIX): column for column in others}
        for column in self._route.file_columns:
            readable.setdefault(column.field, column)
        for field in matching.known_fields(self._route):
            if field not in readable:
                readable[field] = Column.model_construct(name=f"{SKIP_PREFIX} {field}", source=field)
        return readable
