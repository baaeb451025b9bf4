"""The cuts of one partition of lines that are on their way to the table.

They are written into the partition's committed offset before they are sent, and stay there until they are stored.
Whoever takes over repeats those very cuts, so a chunk's tally is the same however often it is delivered.
"""

from dataclasses import dataclass
from itertools import pairwise

from streams.ingest.messages import POSITION_BITS
from streams.model.chunk import Records
from streams.store.store import Store

# Kafka takes a note of 4,096 bytes with an offset, and a cut needs fewer than 40.
_MOST_CUTS, _MOST_BYTES = 64, 48 << 20
_CUTS_A_QUERY = 500


@dataclass
class Cut:
    # Offsets. The first is also the chunk's number.
    start: int
    end: int
    load: int
    # None until its messages have been read, and again once it is stored.
    records: Records | None = None
    stored: bool = False


def note_of(cuts: list[Cut], topic_id: str) -> str:
    return " ".join([*(f"{cut.end} {cut.load}" for cut in cuts), topic_id])


def from_note(offset: int, note: str | None, topic_id: str) -> list[Cut] | None:
    """None if nothing is committed for this topic. An offset that an operator has set has no note."""
    words = (note or "").split()
    if offset < 0 or (len(words) % 2 and words.pop() != topic_id):
        return None
    numbers = list(map(int, words))
    spans = pairwise([offset, *numbers[::2]])
    return [Cut(start, end, load) for (start, end), load in zip(spans, numbers[1::2], strict=True)]


def has_room(cuts: list[Cut]) -> bool:
    size = sum(cut.records.frame.estimated_size() for cut in cuts if cut.records)
    return len(cuts) < _MOST_CUTS and size < _MOST_BYTES


def mark_stored(store: Store, cuts: list[Cut]) -> None:
    """A cut is stored once its tally is, which follows its rows, and its dead letters, which travel apart."""
    waiting = [cut for cut in cuts if not cut.stored]
    for first in range(0, len(waiting), _CUTS_A_QUERY):
        _mark(store, waiting[first : first + _CUTS_A_QUERY])


def _mark(store: Store, waiting: list[Cut]) -> None:
    rejected = store.tallies.rejected((cut.load, cut.start) for cut in waiting)
    tallied = [(cut, rejected[cut.load, cut.start]) for cut in waiting if (cut.load, cut.start) in rejected]
    spans = [(cut.load, cut.start << POSITION_BITS, cut.end << POSITION_BITS) for cut, count in tallied if count]
    letters = iter(store.dead_letters.arrived_within(spans))
    for cut, count in tallied:
        if not count or next(letters) >= count:
            cut.stored, cut.records = True, None
