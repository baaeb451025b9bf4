"""Drives the product as a user does: by its commands, in a work folder of the test's own."""

import io
import json
import subprocess
import sys
import time
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from dataclasses import dataclass
from decimal import Decimal
from textwrap import dedent

from streams.cli.main import main
from tests.forks import forked

COMMAND = [sys.executable, "-m", "streams"]
# What the shared processors obfuscate with.
KEY = "a key for the tests"


def wait_for(condition, seconds=60):
    began = time.monotonic()
    while not (result := condition()):
        waited = time.monotonic() - began
        assert waited < seconds, "the condition never held"
        # Asking costs processor time, which whatever is awaited needs too.
        time.sleep(min(0.02 + waited / 10, 0.5))
    return result


@contextmanager
def running(command, **arguments):
    process = subprocess.Popen([str(word) for word in command], **arguments)
    try:
        yield process
    finally:
        process.terminate()
        try:
            process.wait(30)
        except subprocess.TimeoutExpired:
            process.kill()
            process.wait()


@dataclass
class Run:
    status: int
    out: str
    err: str

    @property
    def objects(self):
        return [json.loads(line) for line in self.out.splitlines()]


class Streams:
    def __init__(self, folder, *connection):
        self.folder, self.work = folder, folder / "work"
        self.flags = ["--work-dir", str(self.work), *connection]

    def run(self, *arguments):
        """Runs a command in this process, which saves the tests its start-up time."""
        out, err = (io.TextIOWrapper(io.BytesIO(), "utf-8", write_through=True) for _ in range(2))
        status = 0
        with redirect_stdout(out), redirect_stderr(err):
            try:
                main([*map(str, arguments), *self.flags])
            except SystemExit as exit_:
                status = exit_.code
        return Run(status, out.buffer.getvalue().decode(errors="replace"), err.buffer.getvalue().decode())

    def start(self, *arguments, **popen):
        """Runs a command as a process of its own, for the length of a `with` block."""
        return running([*COMMAND, *self._words(arguments)], **popen)

    def fork(self, *arguments, prepare=None):
        """As `start`, without the seconds of imports. The process has no pipes."""
        return forked(self._words(arguments), prepare)

    def _words(self, arguments):
        port = ["--port", "0"] if arguments[0] in ("up", "ingest") and "--port" not in arguments else []
        return [*arguments, *port, *self.flags]

    def file(self, name, content):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    def route(self, name, text):
        return self.file(f"work/configs/{name}.yml", dedent(text))

    def load(self, name, content, *flags, status=0):
        """Writes a file, loads it, checks the exit status and the balance, and gives its receipt."""
        (receipt,) = self.load_all(self.file(name, content), *flags, status=status)
        return receipt

    def load_all(self, *arguments, status=0):
        run = self.run("load", *arguments, "--json")
        assert run.status == status, run.out + run.err
        for receipt in run.objects:
            assert receipt["read"] == receipt["loaded"] + receipt["rejected"] + receipt["skipped"]
        return run.objects

    def query(self, sql):
        return self._result(sql)["data"]

    def rows(self, table):
        """The table without its audit columns, in source order. Decimals and floats come as Decimal."""
        return self.query(f"SELECT * EXCEPT (_load, _row, _line) FROM {table} ORDER BY _load, _row")

    def types(self, table):
        meta = self._result(f"SELECT * EXCEPT (_load, _row, _line) FROM {table} LIMIT 0")["meta"]
        return {c["name"]: c["type"][9:-1] if c["type"].startswith("Nullable(") else c["type"] for c in meta}

    def _result(self, sql):
        run = self.run("query", sql, "--format", "JSONCompact")
        assert run.status == 0, run.err
        return json.loads(run.out, parse_float=Decimal)

    def receipts(self):
        return self.run("audit", "--json").objects

    @contextmanager
    def serving(self, *arguments, **popen):
        """Runs `streams up`, and yields the address of the database that it holds."""
        url = self.work / "database" / "url"
        with (self.start if popen else self.fork)("up", *arguments, **popen):
            yield wait_for(lambda: url.exists() and url.read_text().strip())

    def letters(self, *flags):
        return self.run("dlq", "export", "--json", *flags).objects

    def sql(self, statement):
        run = self.run("query", statement)
        assert run.status == 0, run.err

    def edit(self, route, old, new):
        path = self.work / "configs" / f"{route}.yml"
        assert old in path.read_text()
        path.write_text(path.read_text().replace(old, new))

    def drop(self, name, content):
        """Puts a file into incoming/."""
        return self.file(f"work/incoming/{name}", content)

    def names(self, folder):
        return sorted(
            str(path.relative_to(self.work / folder)) for path in (self.work / folder).rglob("*") if path.is_file()
        )


def counts(receipt):
    return receipt["loaded"], receipt["rejected"], receipt["skipped"]


def numbered(count, first=0):
    return "id,name\n" + "".join(f"{n},name {n}\n" for n in range(first, first + count))
