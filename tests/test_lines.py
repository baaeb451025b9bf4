"""Lines: published by our command, or by any Kafka producer."""

import subprocess
import uuid
from contextlib import contextmanager, nullcontext

import pytest
from confluent_kafka import Consumer, Producer, TopicPartition

from streams.bus.topics import Topics
from tests.harness import Streams, counts, numbered, wait_for

ROUTE = "columns: [{name: id, type: Long}, {name: name}]\n"
EVENT = "2027-01-02 10:00:0{},000 {} [main] org.example.App - {}\n"


@pytest.fixture
def name():
    """Topics outlive a test, so each has a route of its own."""
    return f"r{uuid.uuid4().hex[:8]}"


def service(streams):
    """Over Kafka, lines are stored by the service and not by the command that publishes them."""
    return streams.serving("--processors", 0) if "--kafka" in streams.flags else nullcontext()


def wait_until_read(streams, count):
    wait_for(lambda: sum(receipt["read"] for receipt in streams.receipts()) >= count)


@contextmanager
def piping(streams, name):
    with streams.start("publish", name, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL, bufsize=0) as process:
        yield lambda text: process.stdin.write(text.encode())
        process.stdin.close()
        assert process.wait() == 0


def produce(address, topic, *values):
    producer = Producer({"bootstrap.servers": address})
    for value in values:
        producer.produce(topic, value, partition=0)
    assert producer.flush(30) == 0


def test_a_published_file_is_typed_audited_and_replayed_like_a_loaded_one(both_ways, name):
    both_ways.route(name, "columns: [{name: id, type: Int8}, {name: name}]")
    with service(both_ways):
        for text in ('id,name\n1,"two\nlines"\n300,big\n', "name;id\nx;2\ny;400\n"):
            assert both_ways.run("publish", name, both_ways.file("lines.csv", text)).status in (0, 3)
        wait_until_read(both_ways, 4)
        wait_for(lambda: len(both_ways.letters()) == 2)
        assert [(letter["line"], letter["record"]) for letter in both_ways.letters()] == [(4, "300,big"), (3, "y;400")]
        both_ways.edit(name, "Int8", "Long")
        assert both_ways.run("dlq", "replay").status == 0
        assert both_ways.rows(name) == [[1, "two\nlines"], [300, "big"], [2, "x"], [400, "y"]]
        assert [counts(receipt) for receipt in both_ways.receipts()] == [(2, 0, 0)] * 2


def test_a_pipe_is_sent_as_it_comes_with_stack_traces_whole(both_ways, name):
    trace = "java.io.IOException: gone\n\tat org.example.App.run(App.java:1)"
    with both_ways.serving("--processors", 0), piping(both_ways, name) as write:
        write(EVENT.format(0, "INFO", "Started") + EVENT.format(1, "INFO", "Working"))
        wait_until_read(both_ways, 2)
        write(EVENT.format(2, "ERROR", "Failed"))
        write(f"{trace}\n")
        wait_until_read(both_ways, 3)
        assert both_ways.query(f"SELECT message, _line FROM {name} ORDER BY _row") == [
            ["Started", 1],
            ["Working", 2],
            [f"Failed\n{trace}", 3],
        ]
        assert "DateTime" in both_ways.types(name)["timestamp"]


def test_a_long_pipe_with_a_late_key(both_ways, name):
    with both_ways.serving("--processors", 0):
        with piping(both_ways, name) as write:
            for start in range(0, 100_000, 1000):
                write("".join(f'{{"id": {n}}}\n' for n in range(start, start + 1000)))
            write('{"id": -1, "late": true}')
        wait_for(lambda: [counts(receipt) for receipt in both_ways.receipts()] == [(100_001, 0, 0)])
        assert both_ways.query(f"SELECT count(), uniqExact(id), countIf(late) FROM {name}") == [[100_001, 100_001, 1]]


def test_publish_refuses_what_is_not_lines_and_says_when_kafka_is_away(tmp_path):
    streams = Streams(tmp_path, "--kafka", "127.0.0.1:1")
    for text, said in [("<a><b><c>1</c></b><b><c>2</c></b></a>", "not lines"), (numbered(1), "cannot be reached")]:
        run = streams.run("publish", "a", streams.file("input", text))
        assert (run.status, said in run.err) == (1, True)


@pytest.mark.kafka
def test_any_producer_s_lines_wait_for_their_route(tmp_path, kafka, name):
    streams = Streams(tmp_path, "--kafka", kafka)
    produce(kafka, f"streams.lines.{name}", b"id,name", b"1,a\n2,b\n", b"x,bad", None, b"\xff\0", b'3,"c"')
    with service(streams):
        assert streams.receipts() == []
        streams.route(name, ROUTE)
        wait_until_read(streams, 7)
        wait_for(lambda: len(streams.letters()) == 2)
        assert streams.rows(name) == [[1, "a"], [2, "b"], [3, "c"]]
        assert [(letter["line"], letter["cause"]) for letter in streams.letters()] == [
            (2, "bad_value"),
            (4, "undecodable"),
        ]
        assert "cannot be undone" in streams.run("undo", streams.receipts()[0]["load"]).err
    produce(kafka, f"streams.lines.{name}", b"4,d")
    with service(streams):
        wait_until_read(streams, 8)
        assert [counts(receipt) for receipt in streams.receipts()] == [(4, 2, 2)]
    chosen = (f"lines.{name}", "live", "dead", f"rows.{name}")
    shown = [
        record
        for topic in chosen
        for record in streams.run("tail", topic, "--json", "--last", 3 + 9 * (name in topic)).objects
    ]
    own = [record for record in shown if name in (record.get("route"), record["topic"][-9:])]
    assert {record["topic"] for record in own if record.get("record") == "x,bad"} == {
        f"streams.lines.{name}",
        "streams.live",
        "streams.dead",
    }
    assert {"id": "4", "name": "d"} in [record.get("row") for record in own]


@pytest.mark.kafka
@pytest.mark.parametrize(
    ("values", "rows"),
    [
        ([b'{"id": 1, "items": [{"a": 1}]}', b'{"id": 2}'], [[1], [2]]),
        ([b"id=1 level=info", b"id=2 level=warn\nid=3 level=info"], [[1], [2], [3]]),
    ],
    ids=["json", "key-value"],
)
def test_a_route_can_name_an_existing_topic(tmp_path, kafka, name, values, rows):
    streams = Streams(tmp_path, "--kafka", kafka)
    produce(kafka, f"theirs-{name}", *values)
    streams.route(name, f"topics: theirs-{name}\ncolumns: [{{name: id, type: Long}}]")
    with service(streams):
        wait_for(lambda: [receipt["loaded"] for receipt in streams.receipts()] == [len(rows)])
        assert streams.query(f"SELECT id FROM {name} ORDER BY _row") == rows


@pytest.mark.kafka
def test_a_cut_that_was_committed_but_not_finished_is_repeated_exactly(tmp_path, kafka, name):
    streams, topic = Streams(tmp_path, "--kafka", kafka), f"streams.lines.{name}"
    streams.route(name, ROUTE)
    produce(kafka, topic, b"1,a", b"x,bad", b"2,b")
    with service(streams):
        wait_until_read(streams, 3)
    # As a crash right after sending leaves it, with more lines behind that a fresh cut would take in.
    (identity,), (load,) = streams.query("SELECT id FROM _streams_meta"), streams.query("SELECT load FROM dim_audit")
    consumer = Consumer({"bootstrap.servers": kafka, "group.id": Topics("streams").bridges(identity[0])})
    consumer.commit(offsets=[TopicPartition(topic, 0, 0, f"3 {load[0]}")], asynchronous=False)
    consumer.close()
    produce(kafka, topic, b"3,c")
    with service(streams):
        wait_until_read(streams, 4)
        assert streams.query("SELECT number FROM _streams_tallies FINAL ORDER BY number") == [[0], [3]]
        assert [counts(receipt) for receipt in streams.receipts()] == [(3, 1, 0)]
        assert streams.rows(name) == [[1, "a"], [2, "b"], [3, "c"]]


@pytest.mark.kafka
@pytest.mark.parametrize("odd", [b"<html><body>502 Bad Gateway</body></html>", b"level=info msg=started"])
def test_an_odd_first_message_or_a_stray_quote_costs_only_itself(tmp_path, kafka, name, odd):
    streams = Streams(tmp_path, "--kafka", kafka)
    streams.route(name, ROUTE)
    produce(kafka, f"streams.lines.{name}", odd)
    with service(streams):
        produce(kafka, f"streams.lines.{name}", b'1,"5 disk', b"2,b", b'3,7"')
        wait_until_read(streams, 4)
        assert streams.rows(name) == [[2, "b"], [3, '7"']]
        assert [counts(receipt) for receipt in streams.receipts()] == [(2, 2, 0)]
