"""What a load leaves in the work folder: its log, and its dead letters as CSV."""

from datetime import UTC, datetime
from itertools import chain
from pathlib import Path

from streams.model.receipt import Receipt
from streams.pipeline.letters import exports
from streams.pipeline.loads.verdicts import first_of
from streams.store.dead_letters import Count, Selection
from streams.store.ledger import Entry
from streams.store.store import Store


def _flat(file: str) -> str:
    """A receipt's file as one file name, with room left for a suffix."""
    return file.replace("/", "_").encode()[:230].decode(errors="ignore")


def summary(receipt: Receipt) -> str:
    counts = f"read {receipt.read}, loaded {receipt.loaded}, rejected {receipt.rejected}, skipped {receipt.skipped}"
    route = f", route {receipt.route}, table {receipt.table}" if receipt.route else ""
    reason = f": {receipt.reason}" if receipt.reason else ""
    return f"{receipt.file}: {receipt.status}{reason} (load {receipt.load}{route}, {counts})"


def append_log(folder: Path, receipt: Receipt, rejects: list[Count]) -> None:
    causes = [f"{c.count} rejected ({c.cause}), first at {first_of(c)}" for c in rejects]
    lines = [f"{datetime.now(UTC):%F %T}Z {summary(receipt)}", *receipt.notices, *causes]
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / f"{_flat(receipt.file)}.log").open("a", encoding="utf-8") as file:
        file.write("\n  ".join(lines) + "\n")


def rejected_path(folder: Path, file: str) -> Path:
    return folder / f"{_flat(file)}.rejected"


def write_rejected(folder: Path, store: Store, entry: Entry) -> None:
    """The file lists the load's open dead letters, and is removed once there are none."""
    path = rejected_path(folder, entry.file)
    pages = store.dead_letters.pages(Selection(loads=[entry.load]))
    if (first := next(pages, None)) is not None:
        folder.mkdir(parents=True, exist_ok=True)
        with path.open("wb") as stream:
            stream.writelines(exports.as_csv(exports.shown(entry, letters) for letters in chain([first], pages)))
    elif path.exists() and exports.is_of_load(path, entry.load):
        path.unlink()
