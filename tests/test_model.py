"""Any mix of loads, edits, replays, discards, undos and replacements agrees with a simple model after each step."""

import random
from dataclasses import dataclass, field

import pytest

from tests.harness import counts

LIMITS = {"Int8": 127, "Int16": 32_767, "Int64": 2**63 - 1}


@dataclass
class Load:
    id: int
    text: str
    read: int
    status: str
    rows: list = field(default_factory=list)
    letters: list = field(default_factory=list)


class Model:
    def __init__(self, streams, chance):
        self.streams, self.chance = streams, chance
        self.loads, self.files, self.types = [], [], list(LIMITS)
        self.most = 10**6
        self.write_route()

    def write_route(self):
        self.streams.route(
            "a", f"checks: ['n < {self.most}']\ncolumns: [{{name: key}}, {{name: n, type: {self.types[0]}}}]"
        )

    def sort(self, records):
        good = [(key, n) for key, n in records if n != "junk" and n <= LIMITS[self.types[0]] and n < self.most]
        return good, [record for record in records if record not in good]

    @property
    def done(self):
        return [load for load in self.loads if load.status == "done"]

    def load(self, records=None, mode="append"):
        if records is None:
            values = [self.chance.choice([1, 100, 20_000, 100_000, "junk"]) for _ in range(self.chance.randint(1, 4))]
            self.files.append(records := [(f"k{len(self.files)}.{index}", n) for index, n in enumerate(values)])
        text = "key,n\n" + "".join(f"{key},{n}\n" for key, n in records)
        rows, letters = self.sort(records)
        path = self.streams.file(f"a.{len(self.loads)}.csv", text)
        (receipt,) = self.streams.run("load", path, "--mode", mode, "--json").objects
        if any(load.text == text for load in self.done):
            new = Load(receipt["load"], text, 0, "duplicate")
        else:
            new = Load(receipt["load"], text, len(records), "done" if rows else "failed", rows, letters)
            for load in self.done if rows and mode == "replace" else ():
                load.status = "replaced"
        self.loads.append(new)

    def reload(self):
        self.load(self.chance.choice(self.files) if self.files else None)

    def replace(self):
        self.load(mode="replace")

    def edit(self):
        if len(self.types) > 1 and self.chance.random() < 0.5:
            self.types.pop(0)
        else:
            self.most = self.chance.choice([50, 10**6])
        self.write_route()

    def replay(self):
        self.streams.run("dlq", "replay")
        for load in self.done:
            rows, load.letters = self.sort(load.letters)
            load.rows += rows

    def discard(self):
        if self.loads:
            load = self.chance.choice(self.loads)
            self.streams.run("dlq", "discard", "--load", load.id)
            load.letters = [] if load.status == "done" else load.letters

    def undo(self):
        if self.done:
            load = self.chance.choice(self.done)
            self.streams.run("undo", load.id)
            load.status = "undone"

    def check(self):
        expected = []
        for load in self.loads:
            loaded = len(load.rows) if load.status == "done" else 0
            rejected = len(load.letters) if load.status in ("done", "failed") else 0
            expected.append((load.id, load.status, loaded, rejected, load.read - loaded - rejected))
        assert [(r["load"], r["status"], *counts(r)) for r in self.streams.receipts()] == expected
        stored = sorted([load.id, key, n] for load in self.done for key, n in load.rows)
        assert sorted(self.streams.query("SELECT _load, key, n FROM a")) == stored
        open_letters = sorted(f"{key},{n}" for load in self.done for key, n in load.letters)
        assert sorted(letter["record"] for letter in self.streams.letters()) == open_letters


@pytest.mark.parametrize(
    ("both_ways", "seed"),
    [("in-process", 1), pytest.param("kafka", 2, marks=pytest.mark.kafka)],
    indirect=["both_ways"],
)
def test_the_table_and_every_receipt_follow_the_model(both_ways, seed):
    model = Model(both_ways, chance := random.Random(seed))
    steps = ["load"] * 7 + ["reload", "edit", "replay"] * 4 + ["discard", "undo", "replace"] * 2
    chance.shuffle(steps)
    with both_ways.serving("--processors", 0):
        for step in ["load", *steps]:
            getattr(model, step)()
            model.check()
