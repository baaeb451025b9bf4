"""From a tree of nodes to Polars expressions."""

from collections.abc import Mapping
from dataclasses import dataclass
from decimal import Decimal

import polars as pl

from streams.expressions import comparisons, texts
from streams.expressions.conversions import common_type, widen
from streams.expressions.errors import ExpressionError, unknown
from streams.expressions.functions import FUNCTIONS, call
from streams.expressions.operands import Kind, Operand, constant, truth, typed_constant
from streams.expressions.program import Program
from streams.expressions.scope import Scope
from streams.expressions.syntax import Node

HOOK_FUNCTIONS = ("log", "println", "sql")
_KEYWORDS = {"true": True, "false": False, "null": None}


@dataclass(frozen=True)
class Compiled:
    """Where an expression reads no column, these are constants, which `with_columns` spreads over the rows."""

    # Means nothing on a row that fails.
    value: pl.Expr
    dtype: pl.DataType
    # Why the row fails, without any cell's value, and NULL where it does not. None if no row can fail.
    failure: pl.Expr | None
    # A struct of `value` and `failure`. Selecting the two apart does their common work twice.
    outcome: pl.Expr

    def once(self) -> object:
        """The value of an expression that reads no column. Raises ExpressionError if it fails."""
        outcome = pl.select(self.outcome).item()
        if outcome["failure"]:
            raise ExpressionError(outcome["failure"])
        return outcome["value"]


def translate(node: Node, scope: Scope, *, as_condition: bool = False) -> Compiled:
    program = Program(scope.timezone)
    result = _Translation(program, scope).result(node)
    if as_condition:
        result = _boolean(truth(result))
    failure = program.failure
    outcome = pl.struct(value=result.expr, failure=pl.lit(None, pl.String) if failure is None else failure)
    return Compiled(
        program.finish(result.expr, result.dtype),
        result.dtype,
        None if failure is None else program.finish(failure, pl.String()),
        program.finish(outcome, pl.Struct({"value": result.dtype, "failure": pl.String})),
    )


def is_namespace(node: Node) -> bool:
    """Whether the node is a call such as `Date.parse(...)` or `Math.abs(...)`."""
    return node.kind == "method" and node.children[0].kind == "name" and node.children[0].text in ("Date", "Math")


def _boolean(expr: pl.Expr) -> Operand:
    return Operand(expr, pl.Boolean())


@dataclass(frozen=True)
class _Translation:
    program: Program
    scope: Scope

    def result(self, node: Node) -> Operand:
        match node.kind, node.text:
            case "number", _:
                return self._number(node)
            case "string", text:
                return constant(text)
            case "keyword", word:
                return constant(_KEYWORDS[word])
            case "name", _:
                return self.scope.bare_name(node)
            case "template", _:
                return texts.join(self.program, *self._operands(node, node.children))
            case "not", _:
                return _boolean(~truth(self._operand(node.children[0])))
            case "logic", _:
                return self._logic(node)
            case "conditional" | "elvis", _:
                return self._choice(node)
            case "membership", word:
                found = self._membership(node)
                return _boolean(found if word == "in" else ~found)
            case "binary", "==" | "!=" as sign:
                equal = comparisons.equals(self.program, *self._operands(node, node.children))
                return _boolean(equal if sign == "==" else ~equal)
            case "index" | "method", _ if (mapping := self.scope.mapping(node.children[0])) is not None:
                return self._entry(node, mapping)
            case "binary" | "negative" | "index", sign:
                return call(self.program, sign, self._operands(node, node.children))
            case ("new", "Date") | ("call", "now") if not node.children:
                return self.scope.now(node)
            case "call", "f":
                return self._field(node)
            case "call" | "method", _:
                return self._call(node)
            case "new", _:
                raise node.mistake("new makes only a Date, as in new Date()")
        raise node.mistake("a list can stand only after in")

    def _operand(self, node: Node) -> Operand:
        return self.program.settle(self.result(node))

    def _operands(self, parent: Node, nodes: tuple[Node, ...]) -> list[Operand]:
        """Leaves the program at the parent's place, ready for its operation."""
        operands = list(map(self._operand, nodes))
        self.program.place = parent.place
        return operands

    def _number(self, node: Node) -> Operand:
        digits = node.text.removesuffix("L")
        if digits[0] == "0" and digits[1:2].isdigit():
            raise node.mistake("a number cannot start with 0. Put it in quotes if it is text")
        number = Decimal(digits)
        try:
            return constant(int(number) if digits.isdigit() else number)
        except ValueError as error:
            raise node.mistake(str(error)) from None

    def _field(self, node: Node) -> Operand:
        if [child.kind for child in node.children] != ["string"]:
            raise node.mistake('f takes one name in quotes, as in f("price")')
        return self.scope.field(node.children[0])

    def _call(self, node: Node) -> Operand:
        name, arguments = node.text, node.children
        if is_namespace(node):
            name, arguments = name if arguments[0].text == "Math" else f"Date.{name}", arguments[1:]
        if name in HOOK_FUNCTIONS:
            raise node.mistake(f"{name} can only be a statement of onStartExpression or onEndExpression")
        if name not in FUNCTIONS:
            raise node.mistake(unknown("function" if node.kind == "call" else "method", name, FUNCTIONS))
        return call(self.program, name, self._operands(node, arguments))

    def _entry(self, node: Node, mapping: Mapping[str, str]) -> Operand:
        keys = self._operands(node, node.children[1:]) or [constant(node.text)]
        is_lookup = len(node.children) == 1 or node.text in ("[", "get")
        if not is_lookup or len(keys) > 1 or keys[0].kind not in Kind.TEXT | Kind.INTEGER:
            raise node.mistake(f"read {node.children[0].text} with [key], .key or .get(key), by text or an integer")
        if keys[0].constant is not None:
            return typed_constant(mapping.get(str(keys[0].constant)), pl.String())
        entry = keys[0].expr.cast(pl.String).replace_strict(dict(mapping), default=None, return_dtype=pl.String)
        return Operand(entry, pl.String())

    def _logic(self, node: Node) -> Operand:
        left = truth(self._operand(node.children[0]))
        with self.program.only_where(left if node.text == "&&" else ~left):
            right = truth(self._operand(node.children[1]))
        return _boolean(left & right if node.text == "&&" else left | right)

    def _choice(self, node: Node) -> Operand:
        program, condition = self.program, self._operand(node.children[0])
        taken = truth(condition)
        with program.only_where(taken):
            first = condition if node.kind == "elvis" else self._operand(node.children[1])
        with program.only_where(~taken):
            second = self._operand(node.children[-1])
        program.place = node.place
        dtype = common_type(program, first, second)
        with program.only_where(taken):
            then = widen(program, first, dtype)
        with program.only_where(~taken):
            otherwise = widen(program, second, dtype)
        return Operand(pl.when(taken).then(then).otherwise(otherwise), dtype)

    def _membership(self, node: Node) -> pl.Expr:
        left, right = node.children
        if right.kind != "list":
            return comparisons.is_element(self.program, *self._operands(node, node.children))
        item, *members = self._operands(node, (left, *right.children))
        return comparisons.is_among(self.program, item, members)
