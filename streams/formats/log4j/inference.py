"""Works out a log's pattern from the left, a field at a time, for as long as the events agree."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

from streams.formats.log4j.layout import LEVELS
from streams.formats.log_times import time_regex

_LEVEL = f"(?i:{LEVELS})"
# In lower case, a level is told from a word of the message only by the marks around it.
HAS_LEVEL = re.compile(rf"(?<![\w=.\"/])(?:{LEVELS})(?![\w=])|[\[\t]{_LEVEL} *[\]\t]|[0-9Z\]] {_LEVEL}:? ")
_WORD = r"[^\s:|\[(<][^\s:|]*"
_DOTTED = r"[A-Za-z_][\w$]*\.[\w$.\[\]/]*[A-Za-z]"
# With only a space after it, a name needs more than one dot or a capital, or it could be a host or a file.
_CLASS_NAME = r"[A-Za-z_][\w$]*\.(?:[A-Z]|[\w$]+\.[A-Za-z\[])"
_SOURCE = r"[\w./-]+\.(?:java|scala|kt|py|go|rs|rb|[jt]s|php|c|cc|cpp|cs)"
_GAP = r"(?P<before> *)(?P<mark>-{1,3}(?= |$)|[:|\t]|=?>)?(?P<after> *)"
_MOST_FIELDS = 12


@dataclass(frozen=True)
class _Piece:
    """Something that may come next in every event."""

    keywords: str
    regex: str
    # What most events must show here, where `regex` alone could be the start of a message.
    evidence: str = ""


def infer_pattern(lines: list[str], time: str | None, ends_with_logger: bool = False) -> str:
    """`lines` are the first lines of events, and `time` is the date pattern of their timestamp."""
    pattern, rests = "", [line[:400] for line in lines]
    for _ in range(_MOST_FIELDS):
        level_ahead = "LEVEL" not in pattern and 2 * sum(bool(HAS_LEVEL.search(rest)) for rest in rests) > len(rests)
        named = "LOGGER" in pattern or "FILE" in pattern
        if "LEVEL" in pattern and ((ends_with_logger and not named) or (named and re.search("[-:>] ?$", pattern))):
            break
        taken = (_take(piece, rests) for piece in _pieces(pattern, time, level_ahead))
        if not (step := next(filter(None, taken), None)):
            break
        pattern, rests = pattern + step[0], step[1]
    return f"{pattern}MESSAGE" + (" (LOGGER)" if ends_with_logger and "LOGGER" not in pattern else "")


def _pieces(pattern: str, time: str | None, level_ahead: bool) -> Iterator[_Piece]:
    """What may follow the pattern so far, the surest first."""
    known = [
        _Piece("TIMESTAMP", time_regex(time) if time else "(?!)"),
        _Piece("LEVEL", _LEVEL),
        _Piece("LOGGER:LEVEL", f"[a-z_0-9]+:{_LEVEL}"),
        _Piece("LOGGER.LEVEL", rf"[a-z]+\.(?:{LEVELS})"),
        _Piece("FILE:LINE", rf"{_SOURCE}:[0-9]+"),
        _Piece("LOGGER:METHOD:LINE", r"[A-Za-z_][\w.$]*:[\w<>$]+:[0-9]+"),
        _Piece("LOGGER:LINE", r"[A-Za-z_][\w.$]*:[0-9]+"),
    ]
    for piece in known:
        if not any(keyword in pattern for keyword in re.split("[:.]", piece.keywords)):
            yield piece
            for left, right in ("[]", "()"):
                yield _Piece(left + piece.keywords + right, rf"\{left} *(?:{piece.regex}) *\{right}")
    if pattern.endswith("TIMESTAMP "):
        yield _Piece("PROP(zone)", "[A-Z]{1,2}[SDE]T|MSK")
    if "PROP(pid)" not in pattern:
        number = "PROP(pid)" if pattern else "PROP(elapsed)"
        yield _Piece(number, "[0-9]+", "" if level_ahead else r"[0-9]+ +(?:--- |\[)")
        yield _Piece(f"[{number}]", r"\[ *[0-9]+\]")
    brackets = r"\[(?:[^\[\]]|\[[^\[\]]*\])*\]"
    if pattern.endswith("--- "):
        yield _Piece("[PROP(application)]", brackets, rf"{brackets} \[")
    other = "PROP(context)" if "THREAD" in pattern else "THREAD"
    if "LOGGER" not in pattern:
        yield _Piece("[LOGGER]", brackets, rf"\[{_DOTTED}[\w$]* *\]")
        yield _Piece("LOGGER", _WORD, rf"{_CLASS_NAME}|[^\s:|]+(?: +-| *[:|\t])")
    yield _Piece(f"[{other}]", brackets)
    if "THREAD" not in pattern:
        yield _Piece("(THREAD)", r"\((?:[^()]|\([^()]*\))*\)")
    yield _Piece(other, _WORD, "" if level_ahead else rf"{_WORD} +[(\[]{_SOURCE}:")


def _take(piece: _Piece, rests: list[str]) -> tuple[str, list[str]] | None:
    """If the events go on with the piece: its text with the gap after it, and what is left of the events."""
    # A broken line must not hide a field, but a field that sound lines lack would cost those lines.
    spare = len(rests) // 5 if piece.keywords.strip("[]()") in ("TIMESTAMP", "LEVEL") else len(rests) // 100
    needed = len(rests) - max(spare, len(rests) > 3)
    if piece.evidence and 2 * sum(bool(re.match(piece.evidence, rest)) for rest in rests) <= len(rests):
        return None
    closed = piece.keywords[0] in "[("
    regex = re.compile(f"(?:{piece.regex})" + ("" if closed else r"(?![^ :|>\t])") + _GAP)
    matches = [match for rest in rests if (match := regex.match(rest))]
    if len(matches) < needed:
        return None
    mark, count = Counter(match["mark"] for match in matches).most_common(1)[0]
    if mark and count >= needed:
        matches = [match for match in matches if match["mark"] == mark]
        before = " " if all(match["before"] for match in matches) else ""
        after = " " if all(match["after"] or match.end() == len(match.string) for match in matches) else ""
        return piece.keywords + before + mark + after, [match.string[match.end() :] for match in matches]
    spaced = [match for match in matches if match["before"] or match.end("before") == len(match.string)]
    if len(spaced) >= needed:
        return f"{piece.keywords} ", [match.string[match.end("before") :] for match in spaced]
    return (piece.keywords, [match.string[match.end("before") :] for match in matches]) if closed else None
