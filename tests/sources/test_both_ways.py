"""A bucket and a table, in-process and over Kafka."""

import gzip
from decimal import Decimal

from tests.servers import seaweedfs
from tests.sources.helpers import AT_ONCE, columns, ids, rows


def test_an_s3_url_needs_only_the_usual_variables(both_ways, s3, own, monkeypatch):
    monkeypatch.setenv("AWS_ENDPOINT_URL", s3.flags[-1])
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", seaweedfs.KEY_ID)
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", seaweedfs.SECRET)
    for month in (1, 2):
        s3.put(f"{own}/2027/orders_{month}.csv.gz", gzip.compress(rows(2, 10 * month)))
    both_ways.load_all(f"{s3.url}/{own}/2027/*.csv.gz", *AT_ONCE)
    assert ids(both_ways, "orders") == [10, 11, 20, 21]
    (missing,) = both_ways.load_all("s3://no-such-bucket/*.csv", status=1)
    assert "not found" in missing["reason"]


def test_postgresql_types_are_kept(both_ways, postgres, own):
    postgres.add_to(both_ways)
    postgres.put(
        rf"""CREATE TABLE {own} (note text, small smallint, price numeric(12, 3), total numeric, ratio float8,
            paid bool, day date, at timestamptz, local timestamp, key uuid, tags text[], grid int[], raw bytea,
            doc jsonb, never int, huge numeric(50));
        INSERT INTO {own} VALUES
            (E'\uFEFF a,"b"\n', -3, 1.5, 0.1234567891, 0.30000000000000004, true, '2027-03-01',
             '2027-03-01 10:00:00.123456+02', '2027-03-01 10:00', 'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11',
             '{{"x,y",007}}', '{{{{1}},{{2}}}}', 'bytes', '{{"a": 1}}', NULL, 1e45),
            ('\N', NULL, NULL, NULL, NULL, false, NULL, NULL, NULL, NULL, '{{}}', NULL, NULL, NULL, NULL, NULL),
            ('', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, '{{NULL}}', NULL, '', NULL, NULL, NULL)"""
    )
    both_ways.load_all(f"far:public.{own}")
    assert columns(both_ways, own) == {
        "note": ("String", '\ufeff a,"b"\n', "\\N", ""),
        "small": ("Int16", -3, None, None),
        "price": ("Decimal(12, 3)", Decimal("1.5"), None, None),
        "total": ("Decimal(38, 10)", Decimal("0.1234567891"), None, None),
        "ratio": ("Float64", Decimal("0.30000000000000004"), None, None),
        "paid": ("Bool", True, False, None),
        "day": ("Date32", "2027-03-01", None, None),
        "at": ("DateTime64(6, 'UTC')", "2027-03-01 08:00:00.123456", None, None),
        "local": ("DateTime64(6, 'UTC')", "2027-03-01 10:00:00.000000", None, None),
        "key": ("UUID", "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11", None, None),
        "tags": ("Array(Nullable(String))", ["x,y", "007"], [], [None]),
        "grid": ("String", "[[1],[2]]", None, None),
        "raw": ("String", "bytes", None, ""),
        "doc": ("String", '{"a": 1}', None, None),
        "never": ("Int32", None, None, None),
        "huge": ("String", "1" + "0" * 45, None, None),
    }
