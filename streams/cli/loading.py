"""Commands that take files: load, infer and preview."""

import json
import shlex
import sys
from pathlib import Path
from typing import TYPE_CHECKING

import click

from streams.cli import display
from streams.cli.options import Command, json_option, route_option, with_catalog
from streams.model.errors import FileError
from streams.model.receipt import Status
from streams.routes.catalog import Catalog
from streams.values.types import parse_type

if TYPE_CHECKING:
    from streams.pipeline.owner import Result
    from streams.pipeline.preview import Preview

_PATH = click.Path(path_type=Path, readable=False)


@click.command(cls=Command)
@click.argument("files", nargs=-1, required=True, type=_PATH)
@route_option
@click.option("--force", is_flag=True, help="Load a file even if its content is in the table already.")
@json_option
@with_catalog(route_flags=True)
def load(catalog: Catalog, files: tuple[Path, ...], route: str | None, force: bool, as_json: bool) -> None:
    """Load files, and wait until every record is accounted for.

    A route is inferred and saved if none fits. The files are never moved or changed.

    \b
    Example: streams load orders.csv
    Exit status: 0 all loaded, 1 a file failed, 2 wrong usage or route, 3 finished with rejects.
    """
    from streams.pipeline.owner import Owner
    from streams.pipeline.session import open_store, open_transport

    catalog.get(route or "")
    results: list[Result] = []
    with display.progress_bar() as watcher, open_store(catalog) as store, open_transport(catalog, store) as transport:
        for _, own in Owner(catalog, store, transport, route, force, watcher).load(files):
            results += own
            for result in own:
                _report(result, catalog, as_json)
    if not as_json:
        _suggest_next(results)
    failed = any(result.receipt.status not in (Status.DONE, Status.DUPLICATE) for result in results)
    rejects = any(result.receipt.rejected for result in results)
    sys.exit(2 if any(result.wrong_route for result in results) else 1 if failed else 3 if rejects else 0)


def _report(result: "Result", catalog: Catalog, as_json: bool) -> None:
    from streams.pipeline.rejected_files import path_of
    from streams.pipeline.verdicts import describe

    receipt = result.receipt
    for notice in receipt.notices:
        display.notify(f"{receipt.file}: {notice}")
    if receipt.status not in (Status.DONE, Status.DUPLICATE):
        display.notify(f"{receipt.file} was not loaded: {receipt.reason.rstrip('.')}.", "red")
    if as_json:
        click.echo(receipt.model_dump_json())
    elif receipt.status == Status.DUPLICATE:
        display.say(f"{receipt.file} is a duplicate: {receipt.reason}. Use --force to load it again.")
    elif receipt.status == Status.DONE:
        rows = display.counted(receipt.loaded, "row")
        display.say(f"{receipt.file}: {rows} loaded into {receipt.table}", "yellow" if receipt.rejected else "green")
        display.say(
            f"  load {receipt.load}: read {receipt.read:,} = loaded {receipt.loaded:,} + "
            f"rejected {receipt.rejected:,} + skipped {receipt.skipped:,}"
        )
        display.say(f"  route {catalog.path_of(receipt.route)} ({receipt.route_reason})")
        for count in result.rejects[:5]:
            display.say(
                f"  {count.count:,} rejected as at {describe(count.line, count.column, count.value, count.message)}."
            )
        if receipt.rejected:
            display.say(f"  rejected records: {path_of(catalog.root / 'rejected', receipt.file)}")


def _suggest_next(results: "list[Result]") -> None:
    done = [result.receipt for result in results if result.receipt.status == Status.DONE]
    if done:
        table = done[-1].table if done[-1].table.isascii() and done[-1].table.isidentifier() else f"`{done[-1].table}`"
        display.say(f"See the rows:    streams query {shlex.quote(f'SELECT * FROM {table} LIMIT 10')}")
    if any(receipt.rejected for receipt in done):
        display.say("See the rejects: streams dlq list")


@click.command(cls=Command)
@click.argument("file", type=_PATH)
@route_option
@click.option("--save", is_flag=True, help="Write the route to configs/.")
@with_catalog(route_flags=True)
def infer(catalog: Catalog, file: Path, route: str | None, save: bool) -> None:
    """Print the route that a file would be loaded with.

    Example: streams infer orders.csv --save
    """
    from streams.pipeline.preview import infer_routes

    try:
        found = infer_routes(catalog, file, route, save)
    except FileError as error:
        raise FileError(f"{file}: {error}") from None
    click.echo("---\n".join(routed.file.text for routed in found), nl=False)
    for routed in found:
        for notice in (*routed.dialect.notices, *routed.notices):
            display.notify(notice)
        if save:
            display.notify(f"Saved as {routed.file.path}.", None)


@click.command(cls=Command)
@click.argument("file", type=_PATH)
@route_option
@click.option(
    "--rows", default=20, show_default=True, type=click.IntRange(0), help="How many rows and rejects to show."
)
@json_option
@with_catalog(route_flags=True)
def preview(catalog: Catalog, file: Path, route: str | None, rows: int, as_json: bool) -> None:
    """Show a file's first typed rows and rejects, and store nothing.

    Example: streams preview orders.csv
    """
    from streams.pipeline.preview import preview

    try:
        previews = preview(catalog, file, route)
    except FileError as error:
        raise FileError(f"{file}: {error}") from None
    for shown in previews:
        for notice in (*shown.routed.dialect.notices, *shown.routed.notices):
            display.notify(notice)
        _show(shown, rows, as_json)


def _show(shown: "Preview", limit: int, as_json: bool) -> None:
    from streams.pipeline.verdicts import describe
    from streams.values.texts import as_text

    outcome, name = shown.outcome, shown.routed.file.name
    if outcome is None:
        display.notify(f"{shown.file} has no records.")
        return
    types = outcome.plan.column_types
    columns = [as_text(outcome.rows[column].head(limit)) for column in types if outcome.rows.height]
    rows, rejects = list(zip(*columns, strict=True)), outcome.dead_letters.drop("row", "raw").head(limit).to_dicts()
    if as_json:
        click.echo(json.dumps({"file": shown.file, "route": name, "columns": types, "rows": rows, "rejects": rejects}))
        return
    counts = (
        f"{display.counted(outcome.rows.height, 'row')} and {display.counted(outcome.dead_letters.height, 'reject')}"
    )
    display.say(f"{shown.file}, by route {name}: {counts} in its first chunk")
    headings = [f"{column}\n{parse_type(type_).name}" for column, type_ in types.items()]
    display.table(headings, [["NULL" if cell is None else cell[:200] for cell in row] for row in rows])
    for reject in rejects:
        display.say(
            f"Rejected: {describe(reject['line'], reject['column'], reject['value'], reject['message'])}.", "yellow"
        )
