"""Commands for dead letters."""

import json

import click

from streams.cli import display
from streams.cli.options import Command, json_option, route_filter, with_catalog
from streams.routes.catalog import Catalog


@click.group()
def dlq() -> None:
    """Look at rejected records.

    Example: streams dlq list
    """


@dlq.command("list", cls=Command)
@route_filter
@json_option
@with_catalog()
def list_(catalog: Catalog, route: str | None, as_json: bool) -> None:
    """List the open dead letters by route, column and cause.

    Example: streams dlq list --route orders
    """
    from streams.pipeline.session import open_store

    with open_store(catalog) as store:
        groups = store.dead_letters.groups(route)
    for group in groups:
        if as_json:
            click.echo(json.dumps(group))
            continue
        column = f", column {group['column']}" if group["column"] else ""
        display.say(
            f"{group['route']}{column}: {display.counted(group['count'], 'record')} ({group['cause']})", "yellow"
        )
        display.say(f"  first at {group['file']}, line {group['line']:,}: {group['message']}")
        if any(group["samples"]):
            display.say(f"  values such as {', '.join(repr(sample[:60]) for sample in group['samples'])}")
    if not groups and not as_json:
        display.say("No open dead letters.")
