"""The language's public face. Every mistake in an expression is an ExpressionError, raised before any row is read."""

from collections.abc import Iterator, Mapping

from streams.expressions.errors import ExpressionError
from streams.expressions.scope import Scope
from streams.expressions.syntax import Node, parse_expression
from streams.expressions.translation import Compiled, is_namespace, translate

__all__ = [
    "Compiled",
    "ExpressionError",
    "Scope",
    "compile_condition",
    "compile_expression",
    "evaluate_condition",
    "fields_read",
]


def compile_expression(text: str, scope: Scope) -> Compiled:
    return translate(parse_expression(text), scope)


def compile_condition(text: str, scope: Scope) -> Compiled:
    """The value is the expression's Groovy truth: Boolean, and never NULL."""
    return translate(parse_expression(text), scope, as_condition=True)


def evaluate_condition(text: str, variables: Mapping[str, object], timezone: str = "UTC") -> bool:
    """A condition that reads no row. Also raises ExpressionError if it fails."""
    return bool(compile_condition(text, Scope({}, variables, timezone)).once())


def fields_read(text: str) -> list[str]:
    """The names given to `f` and the bare names, variables among them: each once, as it is written."""
    return list(dict.fromkeys(_names(parse_expression(text))))


def _names(node: Node) -> Iterator[str]:
    if node.kind == "name":
        yield node.text
    elif (node.kind, node.text) == ("call", "f"):
        yield from (child.text for child in node.children if child.kind == "string")
    else:
        for child in node.children[1:] if is_namespace(node) else node.children:
            yield from _names(child)
