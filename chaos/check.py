"""Compares the tables with the inputs. It uses nothing of streams: only plain SQL over HTTP, and the folders."""

import base64
import csv
import json
import urllib.request
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from chaos.flow import BAD_AMOUNT, Inputs, Record, as_csv

_VALUES = "toString(id), toString(level), toDecimalString(amount, 2), toString(day), note"


def query(url: str, sql: str) -> list[list[Any]]:
    parts = urlsplit(url)
    login = base64.b64encode(f"{parts.username}:{parts.password}".encode()).decode()
    request = urllib.request.Request(
        f"http://{parts.hostname}:{parts.port}/?database=streams&output_format_json_quote_64bit_integers=0",
        f"{sql} FORMAT JSONCompactEachRow".encode(),
        {"Authorization": f"Basic {login}"},
    )
    with urllib.request.urlopen(request, timeout=120) as reply:
        return [json.loads(line) for line in reply]


def problems(url: str, work: Path, inputs: Inputs) -> Iterator[str]:
    receipts = query(url, "SELECT load, file, table, status, read, loaded, rejected, skipped, reason FROM dim_audit")
    by_table = {"lines": inputs.lines} if inputs.lines else {}
    for name, records in inputs.files.items():
        table, statuses = name.split("_")[0], [r[3] for r in receipts if r[1] == name]
        # A file that is taken again, after its owner died just before archiving it, is a duplicate.
        if statuses.count("done") + (statuses.count("replaced") if table == "replaced" else 0) < 1:
            yield f"{name} has no good receipt: {[(r[3], r[8]) for r in receipts if r[1] == name]}"
        by_table.setdefault(table, []).extend(records * statuses.count("done") if table == "replaced" else records)
    replacing = sorted(r for r in receipts if r[2] == "replaced" and r[3] in ("done", "replaced"))
    if replacing and [r for r in replacing if r[3] == "done"] != replacing[-1:]:
        yield f"table replaced does not hold just its latest load: {[(r[1], r[3]) for r in replacing]}"
    for table, records in by_table.items():
        good, bad = [r for r in records if r[2] != BAD_AMOUNT], [r for r in records if r[2] == BAD_AMOUNT]
        yield from _compare(f"rows of {table}", good, query(url, f"SELECT {_VALUES} FROM {table}"))
        yield from _compare(f"dead letters of {table}", bad, csv.reader(_open_letters(url, table)))
        yield from _unbalanced(url, table, [r for r in receipts if r[2] == table], inputs)
    archived = {path.name: path.read_bytes() for path in work.glob("archive/*")}
    if archived != {name: as_csv(records) for name, records in inputs.files.items()}:
        yield f"the archive differs from the inputs: {sorted(set(archived) ^ set(inputs.files))[:5]}"


def _open_letters(url: str, table: str) -> list[str]:
    live = f"SELECT load FROM dim_audit WHERE table = '{table}' AND status IN ('loading', 'done')"
    still_open = f"load IN ({live}) AND (load, row) NOT IN (SELECT load, row FROM _streams_closures)"
    return [raw for (raw,) in query(url, f"SELECT raw FROM _streams_dead_letters FINAL WHERE {still_open}")]


def _compare(what: str, expected: list[Record], found: Iterable[list[str]]) -> Iterator[str]:
    wanted, there = Counter(expected), Counter(map(tuple, found))
    doubled = Counter({record: count for record, count in (there - wanted).items() if record in wanted})
    for fate, records in (("lost", wanted - there), ("doubled", doubled), ("wrong", there - wanted - doubled)):
        if records:
            yield f"{records.total():,} {what} {fate}, such as {next(iter(records))}"


def _unbalanced(url: str, table: str, receipts: list[list[Any]], inputs: Inputs) -> Iterator[str]:
    counts = dict(query(url, f"SELECT _load, count() FROM {table} GROUP BY _load"))
    for load, file, _, status, read, loaded, rejected, skipped, _ in receipts:
        if read != loaded + rejected + skipped or loaded != counts.get(load, 0):
            yield f"the receipt of {file} says {read} = {loaded} + {rejected} + {skipped} of {counts.get(load)} rows"
        if table != "lines" and status in ("loading", "done"):
            yield from _miscounted(file, inputs.files[file], [loaded, rejected, skipped])
        if table != "lines" and status == "loading":
            yield f"{file} is still loading"
    if table == "lines":
        yield from _miscounted("the lines", inputs.lines, [sum(r[n] for r in receipts) for n in (5, 6, 7)])


def _miscounted(what: str, records: list[Record], counts: list[int]) -> Iterator[str]:
    bad = sum(record[2] == BAD_AMOUNT for record in records)
    if counts != (expected := [len(records) - bad, bad, 0]):
        yield f"the receipt of {what} has loaded, rejected and skipped {counts}, not {expected}"
