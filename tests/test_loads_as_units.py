"""maxRejects, undo, replace and windows."""

import os
import subprocess
import threading
from contextlib import closing, contextmanager

import pytest

from streams.store.server import Server
from tests.harness import counts, numbered, wait_for

ROUTE = "columns: [{name: id, type: Long}, {name: name}]\n"


def ids(streams, table="a"):
    return [row[0] for row in streams.rows(table)]


def statuses(streams):
    return [receipt["status"] for receipt in streams.receipts()]


@contextmanager
def reading(url, query):
    """Every distinct answer that a reader gets meanwhile."""
    seen, stop = set(), threading.Event()

    def read():
        with closing(Server(url)) as server:
            while not stop.wait(0.002):
                try:
                    seen.add(server.run(query).decode().strip())
                except Exception as error:
                    seen.add(str(error))

    thread = threading.Thread(target=read)
    thread.start()
    try:
        yield seen
    finally:
        stop.set()
        thread.join()


@pytest.mark.parametrize(("limit", "passes"), [("2", True), ("1", False), ("20%", True), ("19.9%", False)])
def test_max_rejects(streams, limit, passes):
    streams.route("a", ROUTE)
    receipt = streams.load("a.csv", numbered(8) + "x,y\nz\n", "--max-rejects", limit, status=3 if passes else 1)
    assert counts(receipt) == ((8, 2, 0) if passes else (0, 2, 8))
    assert len(ids(streams)) == receipt["loaded"]
    assert streams.query("SHOW TABLES LIKE '%staging%'") == []


def test_a_file_past_max_rejects_is_never_visible(both_ways):
    both_ways.route("a", ROUTE + "maxRejects: 0")
    both_ways.load("a.csv", numbered(1, -1))
    with both_ways.serving("--processors", "0") as url, reading(url, "SELECT count() FROM a") as seen:
        both_ways.load("a.csv", numbered(50_000) + "x,y\n", "--chunk-bytes", 50_000, status=1)
    assert seen == {"1"}


def test_a_file_whose_records_are_all_rejected_fails(both_ways):
    both_ways.route("a", ROUTE)
    receipt = both_ways.load("a.csv", "id,name\nx,1\n\ny,2\n", status=1)
    assert (receipt["status"], *counts(receipt)) == ("failed", 0, 2, 1)
    assert "line 2, column id: 'x' is not an integer" in receipt["reason"]


def test_undo_removes_rows_and_dead_letters_and_frees_the_file(both_ways):
    both_ways.route("a", ROUTE)
    both_ways.load("a.csv", numbered(1, 9))
    first = both_ways.load("a.csv", numbered(2) + "x,y\n", status=3)
    for _ in range(2):
        (receipt,) = both_ways.run("undo", first["load"], "--json").objects
    assert (receipt["status"], *counts(receipt)) == ("undone", 0, 0, 3)
    assert (ids(both_ways), both_ways.letters(), both_ways.names("rejected")) == ([9], [], [])
    assert counts(both_ways.load("a.csv", numbered(2) + "x,y\n", status=3)) == (2, 1, 0)
    assert "no load 5" in both_ways.run("undo", 5).err


def test_a_load_that_another_continues_is_undone_after_that_one(streams):
    first, second = (streams.load("a.csv", numbered(count)) for count in (2, 4))
    assert "Undo that one first" in streams.run("undo", first["load"]).err
    assert [streams.run("undo", receipt["load"]).status for receipt in (second, first)] == [0, 0]
    assert ids(streams) == []


def test_readers_see_the_old_rows_or_the_new(both_ways):
    both_ways.route("a", ROUTE + "mode: replace")
    both_ways.load("a.csv", numbered(10))
    files = [both_ways.file(f"a.{n}.csv", numbered(20_000, n * 100_000)) for n in (1, 2)]
    with both_ways.serving("--processors", "0") as url, reading(url, "SELECT count() FROM a") as seen:
        both_ways.load_all(*files, "--chunk-bytes", 50_000)
        for first in range(3):
            both_ways.load("a.csv", numbered(10, first + 1))
    assert seen == {"10", "40000"}
    assert statuses(both_ways) == ["replaced"] * 5 + ["done"]
    assert both_ways.query("SHOW TABLES LIKE '%staging%'") == []


def test_a_failed_or_empty_file_replaces_nothing(both_ways):
    both_ways.route("a", ROUTE + "mode: replace")
    both_ways.load("a.csv", numbered(2))
    good = both_ways.file("a.1.csv", numbered(1, 5))
    for bad in (both_ways.file("a.2.csv", "id,name\nx,y\n"), both_ways.folder / "a.missing.csv"):
        assert [receipt["status"] for receipt in both_ways.load_all(good, bad, status=1)] == ["failed", "failed"]
    assert "replaced nothing" in str(both_ways.load("a.csv", "id,name\n")["notices"])
    assert ids(both_ways) == [0, 1]
    both_ways.load("a.csv", "name,id\n", "--allow-empty")
    assert ids(both_ways) == []


def test_a_duplicate_stays_part_of_what_its_run_replaces_the_table_with(streams):
    streams.route("a", ROUTE + "mode: replace")
    one, two, three = (streams.file(f"a.{n}.csv", numbered(1, n)) for n in (1, 2, 3))
    streams.load_all(one, two)
    assert [receipt["status"] for receipt in streams.load_all(one, three)] == ["duplicate", "done"]
    assert ids(streams) == [1, 3]
    assert statuses(streams) == ["done", "replaced", "duplicate", "done"]


def test_a_replaced_load_makes_a_duplicate_only_of_the_very_same_file(streams):
    streams.route("a", ROUTE + "mode: replace")
    old = streams.file("a.old.csv", numbered(1))
    streams.load_all(old)
    streams.load("a.csv", numbered(1, 5))
    assert streams.load_all(old)[0]["status"] == "duplicate"
    os.utime(old, (1, 1))
    assert streams.load_all(old)[0]["status"] == "done"
    assert ids(streams) == [0]


def test_a_window_keeps_the_latest_loads(streams):
    streams.route("a", ROUTE + "mode: window\nkeepLoads: 2\nkeepFor: 1h")
    streams.load_all(*(streams.file(f"a.{n}.csv", numbered(1, n) + "x,y\n") for n in range(3)), status=3)
    streams.load("a.csv", "id,name\n")
    assert (ids(streams), len(streams.letters())) == ([1, 2], 2)
    streams.load("a.csv", numbered(1, 7), "--keep-for", "0.001s")
    assert ids(streams) == [7]
    assert statuses(streams) == ["replaced", "replaced", "replaced", "done", "done"]


def test_a_resent_file_can_take_its_earlier_load_s_place(streams):
    streams.route("a", ROUTE + "onResend: replace")
    for name, text in [("a.1.csv", numbered(2)), ("a.2.csv", numbered(1, 5)), ("a.1.csv", numbered(3))]:
        streams.load(name, text)
    assert ids(streams) == [5, 0, 1, 2]


def test_a_replaced_file_loads_again_as_one_of_several(streams):
    streams.route("a", ROUTE + "mode: replace")
    one, two, three = (streams.file(f"a.{n}.csv", numbered(1, n)) for n in (1, 2, 3))
    for files in ((one, two), (two, three), (one, two, three)):
        streams.load_all(*files)
    assert sorted(ids(streams)) == [1, 2, 3]


def test_a_damaged_packed_file_of_the_series_replaces_nothing(streams):
    streams.route("stock", ROUTE + "mode: replace")
    streams.load("stock_0.csv", numbered(1))
    streams.load_all(
        streams.file("stock_1.csv", numbered(2)), streams.file("stock_2.csv.gz", b"\x1f\x8b\x08"), status=1
    )
    assert ids(streams, "stock") == [0]


def test_a_table_that_takes_lines_is_not_replaced_until_they_are_undone(streams):
    streams.route("a", ROUTE + "mode: replace")
    with streams.serving(), streams.start("publish", "a", stdin=subprocess.PIPE, bufsize=0) as publisher:
        publisher.stdin.write(numbered(2).encode())
        wait_for(lambda: [receipt["loaded"] for receipt in streams.receipts()] == [2])
        publisher.kill()
    assert "also takes lines" in streams.load("a.csv", numbered(1, 5), status=1)["reason"]
    streams.run("undo", streams.receipts()[0]["load"])
    streams.load("a.csv", numbered(1, 5))
    assert ids(streams) == [5]


def test_undo_in_a_table_with_a_projection(streams):
    streams.sql("CREATE TABLE a (id Int32, name String, PROJECTION p (SELECT name, count() GROUP BY name)) ORDER BY id")
    assert streams.run("undo", streams.load("a.csv", numbered(2), "--add-audit-columns")["load"]).status == 0
    assert streams.query("SELECT count() FROM a") == [[0]]


def test_rows_that_cannot_be_removed_stop_no_other_table(streams):
    streams.sql("CREATE TABLE a (id Int32, name String, _load UInt64, _row UInt64, _line UInt64) ENGINE = Log")
    run = streams.run("undo", streams.load("a.csv", numbered(2))["load"])
    assert (run.status, "still in a" in run.err) == (1, True)
    assert streams.load("b.csv", numbered(2))["loaded"] == 2


def test_files_of_one_name_in_two_subfolders_are_no_resend(streams):
    streams.route("a", ROUTE + "onResend: replace")
    for number, folder in enumerate(["de", "fr"]):
        streams.drop(f"{folder}/a.csv", numbered(1, number))
    assert [receipt["file"] for receipt in streams.load_all("--settle-seconds", 0)] == ["de/a.csv", "fr/a.csv"]
    assert ids(streams) == [0, 1]
