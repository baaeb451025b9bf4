"""Regular expressions, on Polars' engine alone: it takes linear time whatever the text."""

import re

import polars as pl

from streams.expressions.operands import Operand
from streams.expressions.program import Program
from streams.values.patterns import escape

_REPLACEMENT_PART = re.compile(r"\\(?P<escaped>.)|\$(?P<number>[0-9]+)|\$\{(?P<name>\w+)\}|\$", re.DOTALL)


def _checked(program: Program, regex: Operand, template: str = "(?:{})") -> str:
    text: str = program.fixed(regex, "the regex")
    try:
        # Alone as well, since brackets around it would balance a)(b.
        for form in (text, template.format(text)):
            pl.Series([""]).str.contains(form)
    except pl.exceptions.ComputeError as error:
        reason = re.search(r"^error: (.+)", str(error), re.MULTILINE)
        raise program.mistake(f"the regex is wrong: {reason[1] if reason else 'it is too large'}") from None
    return template.format(text)


def _groups(regex: str) -> list[str]:
    """Each group's name, or its number if it has none. The whole match is group 0."""
    return ["0", *pl.Series([""]).str.extract_groups(f"{regex}()").struct.fields[:-1]]


def _group_number(program: Program, regex: str, group: str) -> int:
    groups = _groups(regex)
    if group in groups:
        return groups.index(group)
    if group.isdecimal() and int(group) < len(groups):
        return int(group)
    raise program.mistake(f"the regex has no group {group}")


def occurs(program: Program, text: Operand, regex: Operand) -> Operand:
    return Operand(text.expr.str.contains(_checked(program, regex)), pl.Boolean())


def matches(program: Program, text: Operand, regex: Operand) -> Operand:
    return Operand(text.expr.str.contains(_checked(program, regex, r"\A(?:{})\z")), pl.Boolean())


def find(program: Program, text: Operand, regex: Operand) -> Operand:
    return Operand(text.expr.str.extract(_checked(program, regex), 0), pl.String())


def extract(program: Program, text: Operand, regex: Operand, group: Operand | None = None) -> Operand:
    pattern = _checked(program, regex)
    number = _group_number(program, pattern, str(program.fixed(group, "the group")) if group else "1")
    return Operand(text.expr.str.extract(pattern, number), pl.String())


def split(program: Program, text: Operand, regex: Operand) -> Operand:
    pattern = _checked(program, regex)
    if regex.constant == "." or pl.Series([""]).str.contains(pattern).item():
        raise program.mistake("split takes a regex, and this one matches anywhere. Escape a mark, as in /\\|/ or /\\./")
    literal = escape(regex.constant) == regex.constant
    return Operand(text.expr.str.split(regex.constant if literal else pattern, literal=literal), pl.List(pl.String))


def _replacing(program: Program, regex: Operand, replacement: Operand) -> tuple[str, str]:
    """The regex, and the replacement translated from Java's spelling to Polars'."""
    pattern = _checked(program, regex)

    def translated(part: re.Match[str]) -> str:
        if group := part["number"] or part["name"]:
            return f"${{{_group_number(program, pattern, group)}}}"
        return (part["escaped"] or "$").replace("$", "$$")

    return pattern, _REPLACEMENT_PART.sub(translated, program.fixed(replacement, "the replacement"))


def replace_all(program: Program, text: Operand, regex: Operand, replacement: Operand) -> Operand:
    return Operand(text.expr.str.replace_all(*_replacing(program, regex, replacement)), pl.String())


def replace_first(program: Program, text: Operand, regex: Operand, replacement: Operand) -> Operand:
    return Operand(text.expr.str.replace(*_replacing(program, regex, replacement)), pl.String())
