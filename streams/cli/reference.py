"""Prints docs/options.md from the option model. `make reference` runs it."""

import json
from collections.abc import Iterator
from itertools import groupby

from pydantic import BaseModel
from pydantic.fields import FieldInfo

from streams.cli.options import group_of
from streams.routes.columns import Check, Column
from streams.routes.layers import spellings
from streams.routes.options import FLAGS
from streams.values.options import ValueOptions

_INTRODUCTION = """\
# Options

This page is generated from the option model by `make reference`.

Each key can stand in a route or in `default.yml`. `skipLines` is also the flag `--skip-lines` and the variable
`STREAMS_SKIP_LINES`; [routes](routes.md) says which wins, and lists SmartLoader's spellings. A switch is turned off by
`--no-`, as in `--no-infer-types`. A flag that takes a list is repeated. An option for reading that has no default is
detected for each file."""


def _table(title: str, fields: list[tuple[str, FieldInfo]]) -> Iterator[str]:
    yield f"\n## {title}\n\n| key | default | meaning |\n| --- | --- | --- |"
    for name, field in fields:
        keys = ", ".join(f"`{key}`" for key in spellings(name, field))
        unset = field.is_required() or field.default in (None, "", (), {})
        default = "" if unset else f"`{json.dumps(field.default).strip(chr(34))}`"
        yield f"| {keys} | {default} | {field.description} |"


def _own(model: type[BaseModel]) -> list[tuple[str, FieldInfo]]:
    return [item for item in model.model_fields.items() if item[0] not in ValueOptions.model_fields]


def page() -> str:
    lines = [_INTRODUCTION]
    for title, fields in groupby(FLAGS.items(), lambda item: group_of(item[0])):
        lines += _table(title, list(fields))
    lines += _table("An item of `columns`, beside the options for values", _own(Column))
    lines += _table("An item of `checks`", _own(Check))
    return "\n".join(lines) + "\n"


if __name__ == "__main__":
    print(page(), end="")
