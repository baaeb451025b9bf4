"""Cases that load from a server, which runs on the same cores."""

import os
from functools import partial
from pathlib import Path

from benchmarks.inputs import as_csv, orders
from benchmarks.timing import Timing, Work, in_turn, report, timed
from tests.servers import seaweedfs, tools
from tests.servers.postgresql import postgresql as postgresql_server

S3_ROWS, TABLE_ROWS = 3_000_000, 5_000_000
_TABLE = """CREATE TABLE orders (id bigint, customer bigint, quantity bigint, price numeric(10, 2),
    latitude double precision, paid boolean, day date, at timestamp, place text, region text, sku text, email text)"""


def s3(folder: Path) -> None:
    """3 million rows of CSV from SeaweedFS under a saved route, beside the same file on disk"""
    os.environ["AWS_EC2_METADATA_DISABLED"] = "true"
    (path := folder / "orders.csv").write_bytes(as_csv(orders(S3_ROWS)))
    work = Work(folder / "work")
    work.run("infer", path, "--save", "--lines-to-analyze", 100_000)
    with seaweedfs.seaweedfs(tools.path("weed")) as server:
        server.put(path.name, path.read_bytes())
        login = ["--user", seaweedfs.KEY_ID, "--password", seaweedfs.SECRET]
        work.run("connections", "add", "lake", "s3://lake", "--endpoint", f"http://127.0.0.1:{server.port}", *login)
        local, remote = in_turn(*(partial(work.load, source, rows=S3_ROWS) for source in (path, "lake:orders.csv")))
    report("from disk", local, S3_ROWS)
    report("from S3", remote, S3_ROWS, local)


def postgresql(folder: Path) -> None:
    """A table of 5 million rows under a saved route, beside psql's \\copy to a file and a load of that"""
    path, psql = folder / "orders.csv", tools.path("psql")
    path.write_bytes(as_csv(orders(TABLE_ROWS)))
    by_file, direct = Work(folder / "by_file"), Work(folder / "direct")
    with postgresql_server(tools.path("initdb"), tools.path("postgres")) as server:
        server.run(_TABLE)
        timed(psql, server.url, "-c", f"\\copy orders FROM '{path}' CSV HEADER")
        server.run(f"CREATE VIEW fifth AS SELECT * FROM orders LIMIT {TABLE_ROWS // 5}")
        server.run("VACUUM (FREEZE) orders")
        export = partial(timed, psql, server.url, "-c", f"\\copy orders TO '{path}' CSV HEADER")
        export()
        by_file.run("infer", path, "--save", "--lines-to-analyze", 100_000)
        direct.run("connections", "add", "shop", server.url)
        direct.run("load", "shop:fifth", "--route", "orders", "--generate-config-only")

        def export_and_load() -> Timing:
            path.unlink()
            exported, loaded = export(), by_file.load(path, rows=TABLE_ROWS)
            return Timing(exported.seconds + loaded.seconds, loaded.megabytes)

        both, ours = in_turn(export_and_load, partial(direct.load, "shop:orders", rows=TABLE_ROWS))
        report("psql \\copy, then streams load", both, TABLE_ROWS)
        report("streams load from the table", ours, TABLE_ROWS, both)
        fifth = direct.load("shop:fifth", "--route", "orders", rows=TABLE_ROWS // 5)
        report("a fifth of the rows, for its memory", fifth, TABLE_ROWS // 5)
