"""What there is to choose in a JSON sample: where its records are, and which values lie around them."""

import json
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from typing import Any

from streams.formats import jsonpath, reading
from streams.formats.contract import Content
from streams.formats.json.candidates import Candidate, candidates, leaves
from streams.formats.json.cursor import Cursor
from streams.formats.json.layout import Layout
from streams.formats.jsonpath import Steps, Wildcard
from streams.formats.options import Dialect, ReadOptions

_MOST_PATHS, _MOST_HEADER_FIELDS, _DEEPEST = 12, 200, 8


@dataclass(frozen=True)
class RecordPath:
    path: str
    records: int
    fields: int
    likeliest: bool


@dataclass(frozen=True)
class HeaderField:
    path: str
    example: str


class Outline:
    def __init__(self, content: Content, options: ReadOptions) -> None:
        unaided = options.model_copy(update={"format": "json", "record_path": None, "header_fields": ()})
        self._content, self._dialect = content, reading.detect(content, unaided)
        self._documents = list(_documents(content, self._dialect))

    def record_paths(self) -> list[RecordPath]:
        """The one that detection takes comes first. Arrays within records are offered too."""
        likeliest = jsonpath.steps_of(self._dialect.record_path or "$") or ()
        found: dict[Steps, Candidate] = {}
        if self._dialect.found["layout"] == Layout.DOCUMENT and any(isinstance(top, dict) for top in self._documents):
            found = {own.steps: own for own in candidates(Cursor(self._content, self._dialect), set())}
        for steps in [likeliest, *found]:
            found |= {own.steps: own for own in _within(self._at(steps), steps)}
        ranked = sorted(found.values(), key=lambda own: (own.steps != likeliest, -own.cells))
        return [
            RecordPath(jsonpath.spelled(own.steps), own.records, own.fields, own.steps == likeliest)
            for own in ranked[:_MOST_PATHS]
        ]

    def header_fields(self, record_path: str) -> list[HeaderField]:
        """The values beside the way from the top of the document to the records."""
        steps, found = jsonpath.steps_of(record_path) or (), dict[Steps, str]()
        for depth, step in enumerate(steps):
            for holder in self._at(steps[:depth])[:20] if isinstance(step, str) else ():
                beside = (
                    {key: value for key, value in holder.items() if key != step} if isinstance(holder, dict) else {}
                )
                for path in leaves(beside) if beside else ():
                    (value,) = _follow([beside], path)
                    found.setdefault((*steps[:depth], *path), _example(value))
        return [HeaderField(jsonpath.spelled(path), text) for path, text in islice(found.items(), _MOST_HEADER_FIELDS)]

    def _at(self, steps: Steps) -> list[Any]:
        return _follow(self._documents, steps)


def _documents(content: Content, dialect: Dialect) -> Iterator[Any]:
    layout = Layout.LINES if dialect.found["layout"] == Layout.LINES else Layout.VALUES
    for records in reading.split(content, dialect.model_copy(update={"found": dialect.found | {"layout": layout}})):
        for raw in records.frame["raw"]:
            text = raw.decode(errors="replace")
            # The preview shows a broken record as a reject.
            with suppress(ValueError, RecursionError):
                yield _DECODER.raw_decode(text, max(text.find("{"), 0) if dialect.ignore_text_around else 0)[0]


_DECODER = json.JSONDecoder(strict=False)


def _follow(values: list[Any], steps: Steps) -> list[Any]:
    for step in steps:
        if isinstance(step, Wildcard):
            groups = (value.values() if isinstance(value, dict) else value for value in values)
            values = [item for group in groups if not isinstance(group, str | int | float | None) for item in group]
        elif isinstance(step, str):
            values = [value[step] for value in values if isinstance(value, dict) and step in value]
        else:
            values = [value[step] for value in values if isinstance(value, list) and -len(value) <= step < len(value)]
    return values


def _within(records: list[Any], steps: Steps) -> Iterator[Candidate]:
    """These records, and then each array of objects in them."""
    first = records[:200]
    paths = dict.fromkeys(path for record in first for path in leaves(record))
    widest = max((len(record) for record in first if isinstance(record, list)), default=0)
    yield Candidate(steps, len(records), widest or len(paths))
    for path in paths if len(steps) < _DEEPEST else ():
        if any(isinstance(v, list) and any(isinstance(item, dict) for item in v) for v in _follow(first, path)):
            arrays = [value for value in _follow(records, path) if isinstance(value, list)]
            yield from _within(_follow(arrays, (Wildcard.ELEMENTS,)), (*steps, *path, Wildcard.ELEMENTS))


def _example(value: Any) -> str:
    return (value if isinstance(value, str) else json.dumps(value, ensure_ascii=False))[:80]
