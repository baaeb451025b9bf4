"""Decides whether a file is an application's log, and finds its pattern and the shape of its time."""

import re

import polars as pl

from streams.formats.contract import Sample
from streams.formats.linewise import first_lines, head_lines, is_asked_for, is_ruled_out
from streams.formats.log4j.inference import HAS_LEVEL, infer_pattern
from streams.formats.log4j.layout import COLOUR, LEVELS, layout_of
from streams.formats.log_pattern import read_pattern
from streams.formats.log_times import find_time, is_sure, time_regex
from streams.formats.options import Dialect
from streams.model.errors import FileError

_LOG_NAME = re.compile(r"[._-](?:log|out|err)(?:[._-][0-9][0-9._-]*)?$", re.IGNORECASE)
_LEVEL_WORD = re.compile(rf"(?:^|[ \[:.m])(?:{LEVELS})[ \]:\x1b]|[\[:](?:{LEVELS.lower()})\]")
_LOGGER_LAST = r" \([A-Za-z_][A-Za-z0-9_$]*(?:\.[A-Za-z0-9_$]+)+\)$"
_CLOCK = "[0-9]:[0-9]{2}:[0-9]{2}"
_ZONE_NOTICE = "Its times are followed by a zone's abbreviation, which is not read. Name the zone with timezone."
_COLOUR_NOTICE = "Left out its terminal colour codes. Set format: lines to keep each line as it is."
_MOST_EVENTS = 300


def detect(sample: Sample) -> Dialect | None:
    options, earlier = sample.settled, sample.earlier
    sure = is_asked_for(sample, "log4j") or bool(earlier.log_pattern) or bool(_LOG_NAME.search(sample.content.name))
    if is_ruled_out(sample, "log4j") or not (sure or _may_be_log(sample)):
        return None
    lines = head_lines(sample)
    if coloured := lines.str.contains(COLOUR).any():
        lines = lines.str.replace_all(COLOUR, "")
    pattern = options.log_pattern
    given = options.timestamp_format or (read_pattern(pattern).timestamp_format if pattern else None)
    times = [given] if given else _times(lines, earlier.timestamp_format)
    if pattern:
        matches = {time: _count(lines, pattern, time)[0] for time in times}
        time = max(matches, key=matches.__getitem__, default=None)
        if not time and "timestamp" in read_pattern(pattern).fields:
            raise FileError("the spelling of its timestamps was not recognised. Give it with --timestamp-format")
    else:
        time = times[0] if times else None
        pattern = _kept(earlier.log_pattern, _inferred(lines, time, sure), lines, time)
    if not pattern:
        if sample.forced:
            raise FileError("the layout of its lines was not recognised. Give it with --log-pattern")
        return None
    known = time and "timestamp" in read_pattern(pattern).fields and (given or is_sure(time))
    return sample.dialect(
        log_pattern=pattern,
        timestamp_format=time if known else options.timestamp_format,
        fields=layout_of(pattern, time).fields,
        found={"time": time, "coloured": coloured},
        notices=(_ZONE_NOTICE,) * ("PROP(zone)" in pattern) + (_COLOUR_NOTICE,) * coloured,
    )


def _may_be_log(sample: Sample) -> bool:
    tabular = sample.extension in ("csv", "tsv", "psv", "tab")
    return not tabular and any(_LEVEL_WORD.search(line, 0, 120) for line in first_lines(sample, 40))


def _times(lines: pl.Series, earlier: str | None) -> list[str]:
    """The date patterns that are seen first in a line, the commonest first."""
    timed = lines.str.head(160).filter(lines.str.contains(rf"^(?:\S.{{0,120}})?{_CLOCK}"))
    examples = timed.gather_every(max(len(timed) // 4, 1)).head(5)
    found = dict.fromkeys(filter(None, [*map(_first_time, examples), earlier]))
    return sorted(found, key=lambda time: -int(timed.str.extract(time_regex(time), 0).str.len_bytes().sum()))


def _first_time(line: str) -> str | None:
    clock = re.search(_CLOCK, line)
    end = clock.start() + 1 if clock else 0
    starts = (word.start() for word in re.finditer(r"\b\w", line[:end]) if word.start() > end - 24)
    return next(filter(None, (find_time(line[start:]) for start in starts)), None)


def _inferred(lines: pl.Series, time: str | None, sure: bool) -> str | None:
    """`sure` where the file's name, its route or an option says that it is a log."""
    unindented = lines.filter(lines.str.contains(r"^\S")).str.strip_chars_end()
    events = unindented.filter(unindented.str.contains(rf"^\[?{time_regex(time)}")) if time else unindented.clear()
    time_first = len(events) > 0
    if not time_first:
        events = unindented.filter(unindented.str.head(120).str.contains(_LEVEL_WORD.pattern))
    if events.is_empty():
        return None
    examples = events.gather_every(len(events) // _MOST_EVENTS + 1).to_list()
    levelled = [line for line in examples if HAS_LEVEL.search(line, 0, 200)]
    examples = levelled if 3 * len(levelled) >= 2 * len(examples) else examples
    pattern = None
    if 2 * events.str.contains(_LOGGER_LAST).sum() >= len(events):
        # It follows the message's last line, so only whole events can tell.
        pattern = infer_pattern(examples, time, ends_with_logger=True)
        matches, count = _count(lines, pattern, time)
        pattern = pattern if count - matches <= max(count // 50, count > 3) else None
    pattern = pattern or infer_pattern(examples, time)
    above = unindented.head(unindented.index_of(events[0]) or 0).to_list()
    if _is_table(above, pattern, examples, sure):
        return None
    if "TIMESTAMP" in pattern:
        return pattern if "LEVEL" in pattern or (sure and time_first) else None
    opens_with_level = re.match(r"(?:PROP\(elapsed\) )?(?:\[THREAD\] )?\[?LEVEL", pattern)
    return pattern if opens_with_level and (4 if sure else 2) * len(events) > len(unindented) else None


def _is_table(above: list[str], pattern: str, events: list[str], sure: bool) -> bool:
    """Whether the supposed events are rows under a header, lie within a quoted cell, or have delimited cells."""
    headed = any(re.search(r"(?i)\b(?:level|severity|status|timestamp|time|date)\b", line) for line in above[-2:])
    headed &= not any(re.search("[:=0-9]", line) for line in above[-1:])
    in_cell = sum(line.count('"') for line in above) % 2 == 1 and any(re.search('[,;\t|]"', line) for line in above)
    marks = "\t|,;" if "LEVEL" not in pattern else "" if sure else "".join(re.findall(r"\t|\|(?! )", pattern))
    counts = [{line.partition(":")[2][9:].count(mark) for line in events} for mark in marks]
    return headed or in_cell or any(len(count) == 1 and count != {0} for count in counts)


def _count(lines: pl.Series, pattern: str, time: str | None) -> tuple[int, int]:
    """How many of the events in the lines have the pattern, and how many events there are."""
    layout = layout_of(pattern, time)
    numbered = pl.DataFrame({"line": lines, "event": lines.str.contains(layout.start).cum_sum()})
    events = numbered.filter(pl.col("event") > 0).group_by("event").agg(pl.col("line").str.join("\n"))["line"]
    return int(layout.read(events)[1].sum()), len(events)


def _kept(earlier: str | None, fresh: str | None, lines: pl.Series, time: str | None) -> str | None:
    """The route's pattern, unless the file's own fits clearly more events."""
    if not earlier or earlier == fresh or (not time and "timestamp" in read_pattern(earlier).fields):
        return fresh
    matches, events = _count(lines, earlier, time)
    rival = _count(lines, fresh, time)[0] if fresh else 0
    return earlier if matches and matches >= rival - max(events // 100, 1) else fresh
