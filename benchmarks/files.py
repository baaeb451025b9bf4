"""Cases that load files."""

import shutil
import sys
from functools import partial
from pathlib import Path

import polars as pl

from benchmarks.inputs import as_csv, orders
from benchmarks.timing import STREAMS, Timing, Work, in_turn, kafka_with_processors, report, timed
from benchmarks.writers import json, lines, tables, xml

ROWS = 3_000_000
_OWN_IMPORT = """
import sys, chdb
folder, definition, path = sys.argv[1:]
connection = chdb.connect(folder)
connection.query(definition)
connection.query(f"INSERT INTO t (* EXCEPT (_load, _row, _line)) SELECT * FROM file('{path}', CSVWithNames)")
assert connection.query("SELECT count() FROM t", "CSV").bytes() == b"%d\\n"
connection.close()
"""
_GENERATED = """\
- {name: total, type: "Decimal(18, 4)", expression: 'f("quantity") * f("price")'}
- {name: shouted, type: String, expression: 'f("region").toUpperCase()'}
- {name: number, type: String, expression: 'f("sku").substring(4)'}
- {name: size, type: String, expression: 'f("quantity") > 50 ? "bulk" : "single"'}
- {name: month, type: String, expression: 'f("day").format("yyyy-MM")'}
"""


def routed(folder: Path, data: bytes, name: str = "work") -> tuple[Work, Path]:
    """A work folder with the saved route of a CSV file."""
    work, path = Work(folder / name), folder / name / "orders.csv"
    path.parent.mkdir()
    path.write_bytes(data)
    work.run("load", path, "--table", "t", "--generate-sql-file-only", "--lines-to-analyze", 100_000)
    return work, path


def csv(folder: Path) -> None:
    """3 million rows of 12 columns under a saved route, beside ClickHouse's own import into the same table"""
    work, path = routed(folder, as_csv(orders(ROWS)))
    definition = (work.folder / "configs/orders.sql").read_text()

    def own_import() -> Timing:
        shutil.rmtree(folder / "own", ignore_errors=True)
        return timed(sys.executable, "-c", _OWN_IMPORT % ROWS, folder / "own", definition, path)

    own, ours = in_turn(own_import, partial(work.load, path, rows=ROWS))
    report("ClickHouse: INSERT ... SELECT FROM file()", own, ROWS)
    report("streams, in-process", ours, ROWS, own)
    report("streams, first load with inference", Work(folder / "first").load(path, rows=ROWS), ROWS, own)
    with kafka_with_processors() as address:
        # Once only: each new database would have to pass over the messages of the rounds before it.
        report("streams, Kafka and two processors", work.load(path, "--kafka", address, rows=ROWS), ROWS, own)


def generated(folder: Path) -> None:
    """The same file with five generated fields"""
    plain, path = routed(folder, as_csv(orders(ROWS)))
    more = Work(folder / "more")
    shutil.copytree(plain.folder / "configs", more.folder / "configs")
    with (more.folder / "configs/orders.yml").open("a") as route:
        route.write(_GENERATED)
    without, with_ = in_turn(partial(plain.load, path, rows=ROWS), partial(more.load, path, rows=ROWS))
    report("no generated field", without, ROWS)
    report("five generated fields", with_, ROWS, without)


def small(folder: Path) -> None:
    """100,000 rows as one file, and as 1,000 files in one command"""
    frame = orders(100_000)
    work, path = routed(folder, as_csv(frame))
    paths = [folder / f"orders_{number}.csv" for number in range(1000)]
    for part, own in zip(frame.iter_slices(100), paths, strict=True):
        own.write_bytes(as_csv(part))
    one, many = in_turn(partial(work.load, path, rows=100_000), partial(work.load, *paths, rows=100_000))
    report("one file", one, 100_000)
    report(f"1,000 files ({many.seconds / one.seconds:.1f} times as long)", many, 100_000, one)


def rejects(folder: Path) -> None:
    """A tenth of the rows bad, and a replay of a million dead letters, beside the clean file's rate"""
    frame = orders(ROWS)
    work, clean = routed(folder, as_csv(frame))
    quantity = pl.col("quantity").cast(pl.String)
    tenth, third = folder / "orders_10.csv", folder / "orders_3.csv"
    for path, every in ((tenth, 10), (third, 3)):
        fractions = pl.when(pl.col("id") % every == 0).then(quantity + ".5").otherwise(quantity)
        path.write_bytes(as_csv(frame.with_columns(quantity=fractions)))
    whole, spoiled = in_turn(partial(work.load, clean, rows=ROWS), partial(work.load, tenth, rows=ROWS * 9 // 10))
    report("clean", whole, ROWS)
    report("10% bad rows", spoiled, ROWS, whole)
    route = work.folder / "configs/orders.yml"
    strict = route.read_text()

    def replay() -> Timing:
        work.load(third, rows=ROWS * 2 // 3)
        work.run("dlq", "fix")
        timing = timed(*STREAMS, "dlq", "replay", *work.flags)
        work.check(ROWS)
        route.write_text(strict)
        return timing

    (replayed,) = in_turn(replay)
    report("replay, with the column widened", replayed, ROWS // 3, Timing(whole.seconds / 3, 0))


def formats(folder: Path) -> None:
    """Each format under a saved route, and then ten times the rows"""
    writers = {"delimited": ("orders.csv", lambda frame, path: path.write_bytes(as_csv(frame)))}
    for module in (json, xml, lines, tables):
        writers |= module.WRITERS
    for name, (file, write) in writers.items():
        work, rows = Work(folder / name), {"excel": 10_000, "html": 1_500}.get(name, 200_000)
        for count in (rows, 10 * rows):
            write(orders(count), path := folder / file)
            if count == rows:
                work.run("infer", path, "--save")
            report(f"{name}, {count:,} rows, {path.stat().st_size >> 20} MiB", work.load(path, rows=count), count)
            path.unlink()
    (path := folder / "whole.txt").write_bytes(as_csv(orders(100_000)))
    report(
        f"wholeFile, {path.stat().st_size >> 20} MiB",
        Work(folder / "whole").load(path, "--format", "wholeFile", rows=1),
        1,
    )
