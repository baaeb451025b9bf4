"""Routes that the service runs when they are due."""

import json
from datetime import UTC, datetime, timedelta

import pytest

from streams.pipeline.remote.runs import LastRun, Runs, next_run
from streams.routes.catalog import Catalog
from streams.routes.options import Route
from tests.harness import wait_for
from tests.sources.helpers import AT_ONCE, ids, on, rows


def timetable(streams, route):
    return next(each for each in streams.run("schedules", "--json").objects if each["route"] == route)


@pytest.mark.parametrize(
    ("schedule", "last", "due"),
    [
        ("90m", "2027-03-01 10:00Z", "2027-03-01 11:30Z"),
        ("0 6 * * MON-FRI", "2027-03-05 05:00:01Z", "2027-03-08 05:00Z"),
        ("0 6 * * *", "2027-03-27 05:00:01Z", "2027-03-28 04:00Z"),
        # Half past two does not exist on the first of these nights, and comes twice on the second.
        ("30 2 * * *", "2027-03-27 01:30:01Z", "2027-03-28 01:00Z"),
        ("30 2 * * *", "2027-10-31 00:30:01Z", "2027-11-01 01:30Z"),
        ("30 2 * * *", "2027-10-31 01:10Z", "2027-11-01 01:30Z"),
    ],
)
def test_the_next_run_follows_the_zones_clock(schedule, last, due):
    route, last = Route(schedule=schedule, schedule_timezone="Europe/Berlin"), datetime.fromisoformat(last)
    assert next_run(route, LastRun(last_started=last, last_finished=last), last) == datetime.fromisoformat(due)


@on("local")
def test_a_service_runs_routes_on_an_interval_whatever_is_wrong_with_others(both_ways, far):
    both_ways.route("orders", "source: far:orders/\nschedule: 1s")
    both_ways.route("misspelt", "source: far:orders/\nschedule: hourly")
    both_ways.route("missing", "source: far:nothing.csv\nschedule: 1d")
    both_ways.route("later", "source: far:orders/\nschedule: 0 0 29 2 *")
    far.put("orders/a.csv", rows(1))

    def statuses():
        return sorted((receipt["route"], receipt["status"]) for receipt in both_ways.receipts())

    with both_ways.serving(*AT_ONCE):
        wait_for(lambda: ("orders", "done") in statuses())
        far.put("orders/b.csv", rows(1, 1))
        wait_for(lambda: statuses() == [("missing", "failed"), ("orders", "done"), ("orders", "done")])
    assert ids(both_ways, "orders") == [0, 1]
    (both_ways.work / "configs/misspelt.yml").unlink()
    assert "not found" in timetable(both_ways, "missing")["summary"]
    later = timetable(both_ways, "later")
    assert later["last_started"] is None and "-02-29T00:00" in later["next"]


@on("sqlite")
def test_missed_and_interrupted_runs_happen_once_however_many_instances_there_are(streams, far, db_url):
    far.put("CREATE TABLE orders (id integer); INSERT INTO orders VALUES (1)")
    streams.flags += ["--db-url", db_url]
    now = datetime.now(UTC)
    before = {"missed": (now - timedelta(days=1500),) * 2, "interrupted": (now, None), "busy": (None, None)}
    for route, (started, finished) in before.items():
        streams.route(route, f"source: far:orders\nschedule: {'0 0 1 1 *' if started else '1w'}")
        last = {"version": 1, "noticed": started, "last_started": started, "last_finished": finished}
        streams.file(f"work/.runs/{route}.json", json.dumps(last, default=str))

    def have_run(*routes):
        return all(timetable(streams, route)["outcome"] == "done" for route in routes)

    with Runs(Catalog(streams.work, {}), "busy").turn(), streams.fork("up"), streams.fork("up"):
        wait_for(lambda: have_run("missed", "interrupted"))
        assert timetable(streams, "busy")["last_started"] is None
    with streams.fork("up"), streams.fork("up"):
        wait_for(lambda: have_run("busy"))
    # A second run of any would have left the receipt of a duplicate.
    assert sorted(receipt["route"] for receipt in streams.receipts()) == sorted(before)
    assert datetime.fromisoformat(timetable(streams, "missed")["next"]) > now
