"""Some loads' results as one message, for people and for programs."""

import html
from collections import Counter
from dataclasses import asdict, dataclass, field
from typing import Any

from streams.model.receipt import Status
from streams.pipeline.loads.job import Result
from streams.pipeline.loads.traces import summary
from streams.pipeline.loads.verdicts import first_of
from streams.routes.options.notifications import EVENTS
from streams.store.dead_letters import Count

# Of each event. The rest are only counted.
LISTED_LOADS = 100
TOP_CAUSES = 5
_WORDS = {"failure": "failed", "rejects": "loaded with rejects", "duplicate": "already loaded", "success": "loaded"}


def event_of(result: Result) -> str:
    if result.receipt.status in (Status.FAILED, Status.UNDONE):
        return "failure"
    if result.receipt.status == Status.DUPLICATE:
        return "duplicate"
    return "rejects" if result.receipt.rejected else "success"


@dataclass
class Digest:
    _events: Counter[str] = field(default_factory=Counter)
    _records: Counter[str] = field(default_factory=Counter)
    _listed: dict[str, list[Result]] = field(default_factory=lambda: {event: [] for event in EVENTS})

    def add(self, result: Result) -> None:
        event = event_of(result)
        self._events[event] += 1
        self._records.update(result.receipt.model_dump(include={"read", "loaded", "rejected", "skipped"}))
        if len(self._listed[event]) < LISTED_LOADS:
            self._listed[event].append(result)

    @property
    def _results(self) -> list[Result]:
        return [result for results in self._listed.values() for result in results]

    @property
    def _unlisted(self) -> int:
        return self._events.total() - len(self._results)

    @property
    def subject(self) -> str:
        first = self._results[0]
        if self._events.total() == 1:
            return f"streams: {' '.join(first.receipt.file.split())[:200]} {_WORDS[event_of(first)]}"
        parts = (f"{self._events[event]:,} {_WORDS[event]}" for event in EVENTS if self._events[event])
        return f"streams: {self._events.total():,} files, {', '.join(parts)}"

    def as_text(self) -> str:
        balance = "Records: read {read:,} = loaded {loaded:,} + rejected {rejected:,} + skipped {skipped:,}"
        paragraphs = [balance.format(**self._records), *map(_paragraph, self._results)]
        if self._unlisted:
            paragraphs.append(f"And {self._unlisted:,} more, which `streams audit` lists.")
        return "\n\n".join(paragraphs) + "\n"

    def as_json(self) -> dict[str, Any]:
        return {
            "version": 1,
            # Chat services show this field, and would take <…> in a file's name for a link or a mention.
            "text": html.escape(self.subject, quote=False),
            "event": event_of(self._results[0]),
            "files": {event: self._events[event] for event in EVENTS},
            "records": dict(self._records),
            "loads": [
                {
                    "event": event_of(result),
                    "receipt": result.receipt.model_dump(mode="json"),
                    "causes": list(map(asdict, _top_causes(result))),
                }
                for result in self._results
            ],
            "unlisted": self._unlisted,
        }


def _top_causes(result: Result) -> list[Count]:
    return sorted(result.rejects, key=lambda count: -count.count)[:TOP_CAUSES]


def _paragraph(result: Result) -> str:
    causes = (f"{count.count:,} rejected ({count.cause}), first at {first_of(count)}" for count in _top_causes(result))
    # A line break in a file's name must not pass for another load's line.
    return "\n  ".join(" ".join(line.split()) for line in (summary(result.receipt), *result.receipt.notices, *causes))
