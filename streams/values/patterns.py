"""Java-style date patterns, translated to a strict regex and a strptime format."""

import re
from dataclasses import dataclass
from functools import lru_cache

# Digits after the second's point that each epoch unit stands for.
EPOCHS = {"epochSeconds": 0, "epochMillis": 3, "epochMicros": 6, "epochNanos": 9}

_TOKEN = re.compile(r"'(?:[^']|'')*'|\[\.S+\]|([A-Za-z])\1*|.", re.DOTALL)
_OFFSET = "(?:Z|[+-][0-9]{2}(?::?[0-9]{2})?)"
# By letter, the forms for one, two, three or more of it: (regex, strptime).
_FIELDS = {
    "y": [("[0-9]{4}", "%Y"), ("[0-9]{2}", "%y"), ("[0-9]{4}", "%Y")],
    "M": [("[0-9]{1,2}", "%m"), ("[0-9]{1,2}", "%m"), ("[A-Za-z]{3}", "%b"), ("[A-Za-z]{3,9}", "%B")],
    "d": [("[0-9]{1,2}", "%d")],
    "D": [("[0-9]{1,3}", "%j")],
    "E": [("[A-Za-z]{3}", "%a")] * 3 + [("[A-Za-z]{6,9}", "%A")],
    "H": [("[0-9]{1,2}", "%H")],
    "h": [("[0-9]{1,2}", "%I")],
    "m": [("[0-5]?[0-9]", "%M"), ("[0-5][0-9]", "%M")],
    # A leap second is refused: the parser would move it to the next minute.
    "s": [("[0-5]?[0-9]", "%S"), ("[0-5][0-9]", "%S")],
    "a": [("[AaPp][Mm]", "%p")],
    "Z": [(_OFFSET, "%#z")],
    "X": [(_OFFSET, "%#z")],
    "x": [(_OFFSET, "%#z")],
    # Other zone abbreviations are ambiguous: CST names three zones.
    "z": [("(?:UTC|GMT)", "%Z")],
}


@dataclass(frozen=True)
class Pattern:
    text: str
    # Unanchored and without capturing groups, so it can be part of a larger regex.
    regex: str
    strptime: str
    letters: frozenset[str]

    @property
    def has_date(self) -> bool:
        return self.text in EPOCHS or "y" in self.letters

    @property
    def has_time(self) -> bool:
        return self.text in EPOCHS or bool(self.letters & set("Hh"))

    @property
    def has_offset(self) -> bool:
        return bool(self.letters & set("ZXx"))


def escape(text: str) -> str:
    """Text as a regex that Python's engine and Polars' read alike."""
    return re.sub(r"[\\.+*?()|\[\]{}^$]", r"\\\g<0>", text)


@lru_cache(maxsize=1024)
def compile_pattern(text: str, precision: int = 9) -> Pattern:
    """The regex refuses a fraction that has more than `precision` digits. Raises ValueError for a wrong pattern."""
    if text in EPOCHS:
        return Pattern(text, r"-?[0-9]+(?:\.[0-9]+)?", "", frozenset())
    tokens = [match[0] for match in _TOKEN.finditer(text)]
    fraction = f"[0-9]{{1,{precision}}}0*" if precision else "0+"
    regex, strptime, letters = "", "", set()
    for index, token in enumerate(tokens):
        letter = "y" if token[0] == "u" else token[0]
        if token.startswith("[.S"):
            regex, strptime = regex + f"(?:[.,]{fraction})?", strptime + "%.f"
        elif letter == "S" and strptime.endswith((".", ",")):
            regex, strptime = regex + fraction, strptime[:-1] + "%.f"
        elif letter == "S" and len(token) in (3, 6, 9):
            kept = min(len(token), precision)
            regex, strptime = regex + f"[0-9]{{{kept}}}" + "0" * (len(token) - kept), strptime + f"%{len(token)}f"
        elif letter in _FIELDS:
            shape, field = _FIELDS[letter][min(len(token), len(_FIELDS[letter])) - 1]
            neighbours = tokens[max(index - 1, 0) : index] + tokens[index + 1 : index + 2]
            if any(other[0] in "yuMdDHhms" and not other.startswith("MMM") for other in neighbours):
                # With no separator, only full widths can be told apart.
                shape = shape.replace("{1,", "{")
            regex, strptime = regex + shape, strptime + field
            letters.add(letter)
        elif letter.isascii() and letter.isalpha():
            raise ValueError(
                f"the date pattern {text!r} has {token!r}. Known letters are y M d D E H h m s S a Z X z "
                "(yyyy is the year, dd the day); put other text in single quotes"
            )
        else:
            literal = (token[1:-1].replace("''", "'") or "'") if letter == "'" else token
            regex, strptime = regex + escape(literal).replace(" ", " +"), strptime + literal.replace("%", "%%")
    if "h" in letters and "a" not in letters:
        raise ValueError(
            f"the date pattern {text!r} has a 12-hour clock (hh) but no AM or PM (a). HH is the 24-hour one"
        )
    if "y" in letters and not ({"M", "d"} <= letters or "D" in letters):
        raise ValueError(f"the date pattern {text!r} needs a month (MM) and a day (dd). mm is the minute")
    return Pattern(text, regex, strptime, frozenset(letters))


def swapped(text: str) -> str | None:
    """The pattern with day and month exchanged, if people write it both ways."""
    match = re.fullmatch(r"(dd?|MM?)(\W+)(dd?|MM?)(\W.*)", text)
    return f"{match[3]}{match[2]}{match[1]}{match[4]}" if match else None
