"""Paths with wildcards and parameters, such as sales/{region}/{date:yyyy-MM-dd}.csv, and filters on those."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime
from fnmatch import fnmatchcase
from zoneinfo import ZoneInfo

from streams.model.errors import RouteError
from streams.routes.options import parse_age
from streams.routes.options.sources import PARAMETER_NAME

_PIECE = re.compile(
    rf"\{{({PARAMETER_NAME})(?::([^{{}}]+))?\}}|\{{([^{{}}/]*,[^{{}}/]*)\}}|\[(!?[^/][^]/]*)\]|\*\*|.", re.S
)
# The parts of a time in ISO order, each with the text before it there.
_PARTS = {"yyyy": "", "MM": "-", "dd": "-", "HH": " ", "mm": ":", "ss": ":"}
_EARLIEST = "0000-01-01 00:00:00"
# What a path's folders and name have given so far, by parameter and by the part of a time.
Captured = dict[tuple[str, str], str]


def escaped(path: str) -> str:
    """The pattern that matches just this path."""
    return re.sub(r"[*?[{]", r"[\g<0>]", path)


@dataclass
class Segment:
    """One level of a pattern."""

    regex: str = ""
    # What each of the regex's groups captures.
    captures: list[tuple[str, str]] = field(default_factory=list)
    # The one name that fits, unless it has a wildcard or a parameter.
    literal: str | None = ""
    is_any_folders: bool = False

    def add_text(self, text: str) -> None:
        self.regex += re.escape(text)
        self.literal = None if self.literal is None else self.literal + text

    def add_regex(self, regex: str, *capture: tuple[str, str]) -> None:
        self.regex, self.literal, self.captures = self.regex + regex, None, [*self.captures, *capture]

    def match(self, name: str, captured: Captured) -> Captured | None:
        """Names such as .tmp and _SUCCESS fit only a pattern that starts as they do."""
        hidden = name.startswith((".", "_")) and not self.regex.startswith(re.escape(name[0]))
        if hidden or not (found := re.fullmatch(self.regex, name, re.DOTALL)):
            return None
        more = dict(captured)
        agree = all(more.setdefault(key, text) == text for key, text in zip(self.captures, found.groups(), strict=True))
        return more if agree else None


class Pattern:
    """A path that ends in a slash stands for every file below it. Raises RouteError for a mistake."""

    def __init__(self, text: str, filters: Mapping[str, str] = {}, timezone: str = "UTC") -> None:
        self.segments = [Segment()]
        # For each parameter, the parts of a time that it has. A text has the one part "".
        self._parts: dict[str, set[str]] = {}
        for piece in _PIECE.finditer(f"{text}**/*" if text.endswith("/") or not text else text):
            self._add(piece)
        if self.segments[-1].is_any_folders:
            self.segments.append(Segment(".*", literal=None))
        for name, parts in self._parts.items():
            if parts not in ({""}, set(list(_PARTS)[: len(parts)])):
                raise RouteError(
                    f"The parameter {name} in {text} must have yyyy, then MM, dd, HH, mm, ss without a gap"
                )
        if unknown := set(filters) - set(self._parts):
            raise RouteError(
                f"pathFilter: {text} has no parameter {min(unknown)}. Write it there as {{{min(unknown)}}}"
            )
        self._ranges = {name: self._ranges_of(name, given, timezone) for name, given in filters.items()}

    @property
    def fixed(self) -> list[str]:
        """The names before the first wildcard or parameter."""
        names = [segment.literal for segment in self.segments]
        return [name for name in names[: [*names, None].index(None)] if name]

    @property
    def is_exact(self) -> bool:
        return all(segment.literal is not None for segment in self.segments)

    @property
    def types(self) -> dict[str, str]:
        """A column type for each parameter."""
        return {
            name: "String" if "" in parts else "DateTime64(0, 'UTC')" if "HH" in parts else "Date32"
            for name, parts in self._parts.items()
        }

    def values(self, captured: Captured) -> dict[str, str] | None:
        """The parameters that are complete, times in ISO form. None if one is no real time, or is filtered out."""
        values = {}
        for name, parts in self._parts.items():
            if any((name, part) not in captured for part in parts):
                continue
            text = captured.get((name, "")) or "".join(_PARTS[p] + captured[name, p] for p in _PARTS if p in parts)
            values[name] = text if "" in parts else text + _EARLIEST[len(text) : 19 if "HH" in parts else 10]
            if "" not in parts and not _is_time(values[name]):
                return None
            if name in self._ranges and not any(_is_within(text, *r, "" not in parts) for r in self._ranges[name]):
                return None
        return values

    def _add(self, piece: re.Match[str]) -> None:
        name, spelling, choices, characters = piece.groups()
        segment = self.segments[-1]
        if name and spelling:
            for part in re.findall(r"([A-Za-z])(\1*)|'([^']*)'|(.)", spelling):
                self._add_time_part(name, part[0] + part[1], part[2] + part[3])
        elif name:
            self._parts.setdefault(name, set()).add("")
            segment.add_regex("(.+?)", (name, ""))
        elif choices:
            segment.add_regex(f"(?:{'|'.join(map(re.escape, choices.split(',')))})")
        elif characters and len(characters) > 1:
            members = re.escape(characters.removeprefix("!")).replace(r"\-", "-")
            try:
                segment.add_regex(re.compile(f"[{'^' * characters.startswith('!')}{members}]").pattern)
            except re.error as error:
                raise RouteError(f"{piece[0]} in {piece.string}: {error.msg}") from None
        elif piece[0] in ("*", "**", "?"):
            alone = not segment.regex and piece.string[piece.end() :][:1] in ("", "/")
            segment.is_any_folders = alone and piece[0] == "**"
            segment.add_regex("." if piece[0] == "?" else ".*")
        else:
            self._add_text(characters or piece[0])

    def _add_text(self, text: str) -> None:
        for character in text:
            if character != "/":
                self.segments[-1].add_text(character)
            elif self.segments[-1].regex:
                self.segments.append(Segment())

    def _add_time_part(self, name: str, letters: str, text: str) -> None:
        if letters and letters not in _PARTS:
            raise RouteError(
                f"The parameter {name} has {letters}, which is none of {', '.join(_PARTS)}. Quote a letter"
            )
        if letters:
            self._parts.setdefault(name, set()).add(letters)
            self.segments[-1].add_regex(f"([0-9]{{{len(letters)}}})", (name, letters))
        self._add_text(text)

    def _ranges_of(self, name: str, given: str, timezone: str) -> list[tuple[str, str | None]]:
        """Each value alone, or a range as its two ends."""
        ranges = []
        for item in given.split(","):
            ends = [end.strip() for end in item.split("..", 1)]
            low, *high = ends if "" in self._parts[name] else (end and _time(name, end, timezone) for end in ends)
            ranges.append((low, high[0] if high else None))
        return ranges


def _is_time(text: str) -> bool:
    try:
        datetime.fromisoformat(text)
    except ValueError:
        return False
    return True


def _time(name: str, text: str, timezone: str) -> str:
    try:
        if found := re.fullmatch(r"(today|now)(?: *- *(.+))?", text.replace("yesterday", "today-1d")):
            moment = datetime.now(ZoneInfo(timezone)) - parse_age(found[2] or "0s")
            return f"{moment:%Y-%m-%d}" if found[1] == "today" else f"{moment:%Y-%m-%d %H:%M:%S}"
        text = text.replace("T", " ")
        datetime.strptime(text + _EARLIEST[len(text) :], "%Y-%m-%d %H:%M:%S")
    except ValueError:
        raise RouteError(f"pathFilter: {text!r} is no time for {name}. Write 2027-03-01, today or today-7d") from None
    return text


def _is_within(value: str, low: str, high: str | None, is_time: bool) -> bool:
    """Both ends count. Times are compared as far as both go, so 2027-03 takes in each day of that month."""
    if is_time:
        high = low if high is None else high
        return low[: len(value)] <= value[: len(low)] and value[: len(high)] <= high[: len(value)]
    if high is None:
        return fnmatchcase(value, low)
    if (value + low + high).isdecimal():
        return int(low or value) <= int(value) <= int(high or value)
    return low <= value <= (high or value)
