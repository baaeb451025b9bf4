"""Commands that read the database: query and audit."""

import re
import sys

import click

from streams.cli import display
from streams.cli.options import Command, json_option, route_filter, with_catalog
from streams.routes.catalog import Catalog


@click.command(cls=Command)
@click.argument("sql")
@click.option("--format", "output_format", metavar="FORMAT", help="Any ClickHouse output format, such as CSV.")
@with_catalog()
def query(catalog: Catalog, sql: str, output_format: str | None) -> None:
    """Run SQL on the target database. The result is a table on a terminal, and tab-separated elsewhere.

    Example: streams query "SELECT count() FROM orders" --format JSON
    """
    from streams.pipeline.session import open_store

    if output_format and not re.fullmatch(r"\w+", output_format):
        raise click.BadParameter("give the name of a ClickHouse format, such as CSV", param_hint="--format")
    with open_store(catalog) as store:
        result = store.database.run_once(
            sql, output_format or ("PrettyCompact" if sys.stdout.isatty() else "TabSeparated")
        )
    click.echo(result, nl=False)


@click.command(cls=Command)
@route_filter
@json_option
@with_catalog()
def audit(catalog: Catalog, route: str | None, as_json: bool) -> None:
    """List the receipts, oldest first.

    Example: streams audit --route orders
    """
    from streams.pipeline.session import open_store

    with open_store(catalog) as store:
        receipts = store.ledger.receipts(route)
    if as_json:
        for receipt in receipts:
            click.echo(receipt.model_dump_json())
    elif receipts:
        display.table(
            ["load", "started (UTC)", "file", "table", "status", "read", "loaded", "rejected", "skipped"],
            [
                [str(r.load), f"{r.started:%F %R}", r.file, r.table, r.status, r.read, r.loaded, r.rejected, r.skipped]
                for r in receipts
            ],
        )
    else:
        display.say("No loads yet. Start with: streams load FILE")
