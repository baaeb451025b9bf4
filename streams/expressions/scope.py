"""What the names in an expression stand for."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import UTC, datetime

import polars as pl

from streams.expressions.errors import unknown
from streams.expressions.operands import Operand, column, constant
from streams.expressions.syntax import Node
from streams.model.names import AUDIT_COLUMNS, match_key


@dataclass(frozen=True)
class Scope:
    # The frame's columns that an expression may read.
    fields: Mapping[str, pl.DataType]
    # Bare names: Python values, mappings to text, or expressions over the fields and the audit columns.
    variables: Mapping[str, pl.Expr | object]
    timezone: str = "UTC"

    def field(self, node: Node) -> Operand:
        name = self._field_name(node)
        if name is None:
            raise node.mistake(unknown("field", node.text, self.fields))
        return column(pl.col(name), self.fields[name])

    def bare_name(self, node: Node) -> Operand:
        if node.text in self.variables:
            return self._variable(node, self.variables[node.text])
        if self._field_name(node) is None:
            raise node.mistake(unknown("name", node.text, [*self.fields, *self.variables]))
        return self.field(node)

    def mapping(self, node: Node) -> Mapping[str, str] | None:
        """The mapping that the node names, if it names one."""
        variable = self.variables.get(node.text) if node.kind == "name" else None
        return variable if isinstance(variable, Mapping) else None

    def now(self, node: Node) -> Operand:
        return self._variable(node, self.variables.get("loadTime", datetime.now(UTC)))

    def _field_name(self, node: Node) -> str | None:
        if node.text in self.fields:
            return node.text
        alike = [name for name in self.fields if match_key(name) == match_key(node.text)]
        if len(alike) > 1:
            raise node.mistake(f'"{node.text}" could be the field "{alike[0]}" or "{alike[1]}"')
        return alike[0] if alike else None

    def _variable(self, node: Node, value: object) -> Operand:
        if isinstance(value, Mapping):
            raise node.mistake(f'{node.text} needs a key, as in {node.text}["1"]')
        if isinstance(value, pl.Expr):
            frame = pl.LazyFrame(schema={**dict.fromkeys(AUDIT_COLUMNS, pl.UInt64()), **self.fields})
            return column(value, frame.select(value).collect_schema().dtypes()[0])
        return constant(value)
