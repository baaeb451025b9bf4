"""Takes lines apart into their keys and values."""

from dataclasses import dataclass

import polars as pl

from streams.values.patterns import escape

_KEY, _VALUE, _PAIR = pl.col("key"), pl.col("value"), pl.col("pair")


@dataclass(frozen=True)
class Marks:
    delimiter: str
    separator: str
    quote: str = '"'
    escape: str = "\\"

    @property
    def quoted(self) -> str:
        """The regex of a value in quotes."""
        quote, mark = (rf"\x{ord(text):02x}" for text in (self.quote, self.escape or self.quote))
        return f"{quote}(?:[^{quote}{mark}]|{quote}{quote}{f'|{mark}.' if mark != quote else ''})*{quote}"


def find_pairs(lines: pl.Series, marks: Marks) -> pl.DataFrame:
    """For each pair in order: the `index` of its line, its `key` and `value`, and whether it is `sound`."""
    pieces = pl.DataFrame({"pair": _pieces(lines, marks)}).with_row_index().explode("pair")
    halves = _PAIR.str.splitn(marks.separator, 2).struct.rename_fields(["key", "value"]).struct.unnest()
    pairs = pieces.filter(_PAIR.str.strip_chars_start() != "").select("index", halves)
    pairs = pairs.with_columns(_KEY.str.strip_chars(), _VALUE.str.strip_chars())
    sound = pairs["value"].is_not_null() & (pairs["key"] != "")
    values = pairs["value"].set((pairs["value"] == "").fill_null(False), None)
    if marks.quote and (opened := values.str.starts_with(marks.quote).fill_null(False).arg_true()).len():
        quoted = values.gather(opened)
        sound = sound.scatter(opened, sound.gather(opened) & quoted.str.contains(f"^{marks.quoted}$"))
        values = values.scatter(opened, _unquoted(quoted, marks))
    if marks.quote:
        sound &= ~pairs["key"].str.contains(marks.quote, literal=True)
    return pairs.with_columns(value=values, sound=sound)


def _pieces(lines: pl.Series, marks: Marks) -> pl.Series:
    """Each line as a list, cut at the delimiters outside quoted values."""
    pieces = lines.str.split(marks.delimiter)
    has_quote = lines.str.contains(marks.quote, literal=True)
    if not marks.quote or not has_quote.any():
        return pieces
    delimiter, separator = escape(marks.delimiter), escape(marks.separator)
    stops = "".join(rf"\x{{{ord(text[0]):x}}}" for text in (marks.delimiter, marks.separator))
    spaces = "" if marks.delimiter == " " else " *"
    quoted_pair = f"[^{stops}]*{separator}{spaces}{marks.quoted}{spaces}"
    # With a delimiter after every pair, each piece ends in exactly one.
    ended = lines.set(~has_quote, None) + marks.delimiter
    found = ended.str.extract_all(f"(?:{quoted_pair}|.*?){delimiter}")
    return found.list.eval(pl.element().str.strip_suffix(marks.delimiter)).zip_with(has_quote, pieces)


def _unquoted(texts: pl.Series, marks: Marks) -> pl.Series:
    meanings = {marks.quote * 2: marks.quote}
    if marks.escape not in ("", marks.quote):
        plain = {marks.quote: marks.quote, marks.escape: marks.escape, "n": "\n", "r": "\r", "t": "\t"}
        meanings |= {marks.escape + letter: meaning for letter, meaning in plain.items()}
    unquoted = texts.str.slice(1).str.head(-1).str.replace_many(meanings)
    if marks.escape == "\\" and (coded := texts.str.contains("\\u", literal=True)).any():
        return texts.set(~coded, None).str.json_path_match("$").fill_null(unquoted)
    return unquoted
