from typing import ClassVar

import pytest
from hypothesis import strategies as st
from pydantic import ValidationError

from streams.formats.options import ReadOptions
from streams.model.errors import FileError
from tests.formats.contract import TextContract
from tests.formats.linewise import found, next_dialect

T = "2024-03-01 10:00:00,123"


class TestContract(TextContract):
    format, file_name = "log4j", "app.log"
    names = ("timestamp", "level", "thread", "logger", "message")
    rows = tuple(
        [
            f"2024-03-01 10:00:{n},250",
            "WARN",
            f"pool {n}",
            "org.shop.Till",
            f"Süd {n}" + "\n\tat a.B(B.java:1)" * (n % 3),
        ]
        for n in range(10, 19)
    )
    stored = tuple([row[0].replace(",", "."), *row[1:]] for row in rows)
    options: ClassVar = {"log_pattern": "%d{yyyy-MM-dd HH:mm:ss,SSS} %-5p [%t] %c - %m%n"}

    def write(self, names, rows):
        return "".join("{} {:5} [{}] {} - {}\n".format(*(cell or "" for cell in row)) for row in rows).encode()

    def tables(self):
        message = self.cell.map(lambda text: (text or "").strip() or None)
        return st.lists(message.map(lambda text: [*self.rows[0][:-1], text]), min_size=1, max_size=12)


@pytest.mark.parametrize(
    ("head", "pattern"),
    [
        (f"{T} [main] INFO  a.b.C - ", "TIMESTAMP [THREAD] LEVEL LOGGER - "),
        ("10:00:00.123 [main] INFO  a.b.C -- ", "TIMESTAMP [THREAD] LEVEL LOGGER -- "),
        (f"{T}  INFO 12 --- [    main] a.b.C   : ", "TIMESTAMP LEVEL PROP(pid) --- [THREAD] LOGGER : "),
        (
            "2024-03-01T10:00:00.123+01:00  INFO 12 --- [shop] [    main] a.b.C.[Tomcat].[/]   : ",
            "TIMESTAMP LEVEL PROP(pid) --- [PROP(application)] [THREAD] LOGGER : ",
        ),
        (f"{T} - root - INFO - ", "TIMESTAMP - LOGGER - LEVEL - "),
        (f"{T} - INFO - ", "TIMESTAMP - LEVEL - "),
        (f"{T}:INFO:app:", "TIMESTAMP:LEVEL:LOGGER:"),
        ("INFO:root:", "LEVEL:LOGGER:"),
        (f"{T} | INFO     | app.db:run:12 - ", "TIMESTAMP | LEVEL | LOGGER:METHOD:LINE - "),
        (f"{T} INFO org.apache.hadoop.Node: ", "TIMESTAMP LEVEL LOGGER: "),
        (f"{T} INFO [IPC Server [1]] org.apache.hadoop.Node: ", "TIMESTAMP LEVEL [THREAD] LOGGER: "),
        ("24/03/01 10:00:00 INFO SparkContext: ", "TIMESTAMP LEVEL LOGGER: "),
        (f"{T} INFO  Till:42 - ", "TIMESTAMP LEVEL LOGGER:LINE - "),
        (f"{T} INFO  [org.jboss.as] (MSC thread 1-2) ", "TIMESTAMP LEVEL [LOGGER] (THREAD) "),
        ("[2024-03-01T10:00:00,123][INFO ][o.e.n.Node   ] [node-1] ", "[TIMESTAMP][LEVEL][LOGGER] [THREAD] "),
        (f"INFO  [main] {T} Daemon.java:12 - ", "LEVEL [THREAD] TIMESTAMP FILE:LINE - "),
        (f"a.b.C INFO [{T}] main (C.java:12) - ", "LOGGER LEVEL [TIMESTAMP] THREAD (FILE:LINE) - "),
        ("176 [main] INFO a.b.C - ", "PROP(elapsed) [THREAD] LEVEL LOGGER - "),
        ("01-Mar-2024 10:00:00.123 INFO [main] a.b.C.start ", "TIMESTAMP LEVEL [THREAD] LOGGER "),
        ("2024-03-01 10:00:00.123 +01:00 [INF] ", "TIMESTAMP [LEVEL] "),
        ("[Fri Mar 01 10:00:00.123456 2024] [core:error] ", "[TIMESTAMP] [LOGGER:LEVEL] "),
        ("[2024-03-01 10:00:00] production.ERROR: ", "[TIMESTAMP] LOGGER.LEVEL: "),
        ("2024/03/01 10:00:00 [error] ", "TIMESTAMP [LEVEL] "),
        ("2024-03-01 10:00:00.123 CET [77] LOG:  ", "TIMESTAMP PROP(zone) [PROP(pid)] LEVEL: "),
    ],
)
def test_layouts_that_are_inferred(head, pattern):
    messages = ["Started in 5 s", "[cache] 3 hits, 1 miss - fine", "Lost: the link\n\tat a.B(B.java:1)", "7 rows"]
    dialect, rows, rejects = found("".join(f"{head}{message}\n" for message in messages))
    assert (dialect.log_pattern, rejects) == (pattern + "MESSAGE", [])
    assert [row["message"] for row in rows] == messages


def test_a_logger_after_the_message_is_found_between_its_lines_and_the_trace():
    text = f"[{T}] INFO [Broker 1] up (fast) (k.Server)\n"
    text += f"[{T}] WARN [Broker 1] a:\n\tb = 1\n (k.Config)\nBoom\n\tat c(D.java)\n"
    assert [(row["message"], row["logger"]) for row in found(text)[1]] == [
        ("[Broker 1] up (fast)", "k.Server"),
        ("[Broker 1] a:\n\tb = 1\n\nBoom\n\tat c(D.java)", "k.Config"),
    ]


@pytest.mark.parametrize("chunk_bytes", [1, 50, 4000])
def test_stray_lines_and_broken_events_are_rejects_of_their_own(chunk_bytes):
    good = f"{T} INFO [main] a.B - ok\n"
    text = f"\tat a.B\n\tat c.D\n\n{good}Boom\n\n since {T}\n{T} INFO [ma\n\tat e.F\n{good * 3}".encode()
    _, rows, rejects = found(text + good.encode() + b"\xff\n", chunk_bytes=chunk_bytes)
    assert [row["message"] for row in rows] == [f"ok\nBoom\n\n since {T}", "ok", "ok", "ok"]
    assert rejects == [1, 2, 8, 13]


@pytest.mark.parametrize(
    ("pattern", "text", "expected"),
    [
        (
            "LOGGER LEVEL [TIMESTAMP] THREAD (FILE:LINE) - MESSAGE",
            f"a.B WARN [{T}] Signal Dispatcher (B.java:7) - x - y",
            ["a.B", "WARN", T, "Signal Dispatcher", "B.java", "7", "x - y"],
        ),
        (
            "LEVEL CLASS.METHOD [NDC] PROP(user): MESSAGE",
            "info a.B.run [] ann: x",
            ["info", "a.B", "run", None, "ann", "x"],
        ),
        ("%d{ISO8601} [%5p] %c{1} %x - %m%n%ex", f"{T} [ INFO] B  - x", [T, "INFO", "B", None, "x"]),
        ("%-4r %X{user} %-5p%m%n", "12   ann WARN x", ["12", "ann", "WARN", "x"]),
        ("%d %-5p%m%n", f"{T} ERRORDisk full", [T, "ERROR", "Disk full"]),
        ("%d{UNIX_MILLIS}|%level|%msg|100%%%n", "1709287200123|INFO|a|b|100%", ["1709287200123", "INFO", "a|b"]),
        ("%d %C%n%p: %m%n", f"{T} a.B\nSEVERE: x", [T, "a.B", "SEVERE", "x"]),
        ("TIMESTAMP LEVEL", f"{T} INFO\nmore", [T, "INFO", "more"]),
        ("TIMESTAMP LEVEL - MESSAGE", f"{T} INFO -", [T, "INFO", None]),
    ],
)
def test_patterns_that_are_given(pattern, text, expected):
    dialect, rows, rejects = found(f"{text}\n{text}\n", log_pattern=pattern)
    assert ([[row.get(field) for field in dialect.fields] for row in rows], rejects) == ([expected] * 2, [])


def test_colour_codes_are_left_out_with_a_notice():
    dialect, rows, _ = found(f"\x1b[2m{T}\x1b[0m \x1b[32mINFO\x1b[0;39m up\n" * 2)
    assert rows == [{"timestamp": T, "level": "INFO", "message": "up"}] * 2
    assert "colour" in dialect.notices[0]


def test_a_timestamp_format_gives_the_shape_of_the_time():
    text = "20240301.1000 INFO x\n"
    with pytest.raises(FileError, match="--timestamp-format"):
        found(text, log_pattern="TIMESTAMP LEVEL MESSAGE")
    assert found(text, timestamp_format="yyyyMMdd.HHmm")[1][0]["timestamp"] == "20240301.1000"


@pytest.mark.parametrize("time", ["10:00:00.123", "01/02/2024 10:00:00", "24/03/01 10:00:00"])
def test_a_time_that_leaves_the_date_open_gets_no_format(time):
    dialect, rows, _ = found(f"{time} INFO x\n")
    assert (dialect.timestamp_format, rows[0]["timestamp"]) == (None, time)


@pytest.mark.parametrize("pattern", ["plain words", "%d %q", "%c%m", "%d{qq} %m", "%d{HH:mm}{Asia/Tokyo} %m"])
def test_a_wrong_pattern_is_a_wrong_option(pattern):
    with pytest.raises(ValidationError):
        ReadOptions(log_pattern=pattern)


def test_times_without_levels_are_a_log_only_by_the_files_name():
    text = "2024-03-01 10:00:00 started\n2024-03-01 10:00:01 took 3 orders, 1 late\n"
    assert found(text, "app.log.1")[0].log_pattern == "TIMESTAMP MESSAGE"
    assert found(text, "app.txt")[0].format != "log4j"


@pytest.mark.parametrize("name", ["input", "input.log"])
@pytest.mark.parametrize(
    "text",
    [
        "2024-03-01 10:00:00,INFO,an ERROR here\n" * 3,
        "2024-03-01 10:00:00;5;up\n" * 3,
        "time\tlevel\ttext\n" + "2024-03-01 10:00:00\tINFO\tan ERROR here\n" * 3,
        f'id,log\n1,"first\n{T} INFO a\n{T} INFO b"\n',
        "time                 level  text\n" + "2024-03-01 10:00:00  INFO   up\n" * 3,
        "WARNING: prices may change\nid,price\n1,2\n3,4\n",
    ],
)
def test_tables_are_not_claimed(text, name):
    assert found(text, name)[0].format in ("delimited", "fixedWidth")


def test_the_routes_pattern_is_kept_while_it_fits():
    first = f"{T} INFO up\n{T} INFO now down\n"
    assert next_dialect(first, f"{T} INFO Note: x\n").fields == ("timestamp", "level", "message")
    assert next_dialect(f"{T} INFO [main] up\n", first).fields == ("timestamp", "level", "message")
