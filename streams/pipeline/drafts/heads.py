"""Makes a file's first bytes into a small file of the same kind, which ends as a whole one does."""

import numpy as np

from streams.formats import reading
from streams.formats.contract import Content, Sample
from streams.formats.json import syntax
from streams.formats.json.layout import Layout
from streams.formats.json.recognising import below_title, layout_of
from streams.formats.options import Dialect
from streams.formats.xml.outline import MARKUP, prolog_length

# How far back a line end outside quotes is looked for.
_LINES = 200


def mended(head: bytes) -> bytes:
    """Without the record that was cut short, and with the brackets or tags closed that are still open."""
    charset = reading.marked_charset(head) or "utf-8"
    if charset != "utf-8":
        return mended(head.decode(charset, "ignore").encode()).decode().encode(charset)
    if head.lstrip(b"\xef\xbb\xbf \t\r\n").startswith(b"<"):
        return _closed_xml(head) or _whole_lines(head)
    return _closed_json(head) or _whole_lines(head)


def _whole_lines(head: bytes) -> bytes:
    end = last = max(head.rfind(b"\n"), head.rfind(b"\r")) + 1 or len(head)
    quotes = head.count(b'"', 0, end)
    for line in reversed(head[:last].splitlines(keepends=True)[1:][-_LINES:]):
        if quotes % 2 == 0:
            last = end
            break
        end, quotes = end - len(line), quotes - line.count(b'"')
    # A line end of UTF-16 without a byte-order mark has a zero byte after it.
    return head[: last + (head[last : last + 1] == b"\0" and last % 2)]


def _closed_json(head: bytes) -> bytes | None:
    """Ends at the least deep comma of the second half, which lies between two records if any does."""
    sample = Sample(Content("", bytes), head, False, Dialect())  # type: ignore[arg-type]
    sample = sample if layout_of(sample) else below_title(sample) or sample
    if layout_of(sample) in (None, Layout.LINES):
        return None
    at, marks = syntax.punctuation(sample.head)
    changes = syntax.depth_changes(marks)
    depths = np.cumsum(changes)
    ends = np.flatnonzero(((marks == syntax.COMMA) | (changes < 0)) & (at > at[-1] // 2))
    if not ends.size:
        return None
    last = ends[depths[ends] == depths[ends].min()][-1]
    opened = np.flatnonzero(changes[:last] > 0)
    still_open = (opened[depths[opened] == depth][-1] for depth in range(depths[last], 0, -1))
    end = sample.settled.start + at[last] + (changes[last] < 0)
    return head[:end] + bytes(marks[opening] + syntax.TO_CLOSER for opening in still_open)


def _closed_xml(head: bytes) -> bytes | None:
    """Ends after the least deep element of the second half."""
    # Latin-1 keeps every byte where it is, whatever the charset.
    text = head.decode("latin-1")
    if prolog_length(text) is None:
        return None
    open_: list[str] = []
    best: tuple[int, list[str]] | None = None
    for tag in (markup for markup in MARKUP.finditer(text) if markup["name"]):
        if not (tag["closes"] or tag["rest"].endswith("/")):
            open_.append(tag["name"])
            continue
        if tag["closes"] and tag["name"] in open_:
            while open_.pop() != tag["name"]:
                pass
        if tag.end() > len(text) // 2 and (best is None or len(open_) <= len(best[1])):
            best = tag.end(), open_.copy()
    return best and head[: best[0]] + "".join(f"</{name}>" for name in reversed(best[1])).encode("latin-1")
