"""Takes lines apart into their keys and values."""

from dataclasses import dataclass

import polars as pl

from streams.values.patterns import escape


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
    pieces = _pieces(lines, marks).filter(pl.col("pair") != "")
    keys, values = pieces["pair"].str.splitn(marks.separator, 2).struct.unnest()
    if marks.delimiter != " ":
        keys, values = keys.str.strip_chars(), values.str.strip_chars()
    sound = values.is_not_null() & (keys != "")
    if marks.delimiter == " " and lines.str.contains("\u00a0", literal=True).any():
        # A no-break space in place of the delimiter would hide the next pair in a value.
        sound &= pieces["has_quote"] | ~pieces["pair"].str.contains(f"\u00a0.+{escape(marks.separator)}")
    values = values.set((values == "").fill_null(False), None)
    if (at := pieces["has_quote"].arg_true()).len():
        texts = values.gather(at)
        opens = texts.str.starts_with(marks.quote).fill_null(False)
        closes = ~opens | texts.str.contains(f"^{marks.quoted}$")
        sound = sound.scatter(at, sound.gather(at) & closes & ~keys.gather(at).str.contains(marks.quote, literal=True))
        values = values.scatter(at.filter(opens), _unquoted(texts.filter(opens), marks))
    return pl.DataFrame({"index": pieces["index"], "key": keys, "value": values, "sound": sound})


def _pieces(lines: pl.Series, marks: Marks) -> pl.DataFrame:
    """The texts between the delimiters that lie outside quoted values."""
    pair, frame = pl.col("pair"), lines.to_frame("pair").with_row_index()
    cut = pair.str.split(marks.delimiter)
    if marks.quote and lines.str.contains(marks.quote, literal=True).any():
        stops = "".join(rf"\x{{{ord(text[0]):x}}}" for text in (marks.delimiter, marks.separator))
        spaces = "" if marks.delimiter == " " else " *"
        quoted_pair = f"[^{stops}]*{escape(marks.separator)}{spaces}{marks.quoted}{spaces}"
        # A match costs more than a split, so a whole run of pairs without quotes is one match.
        run = rf"(?:[^\x{ord(marks.quote):02x}]*|{quoted_pair}|.*?){escape(marks.delimiter)}"
        frame = frame.with_columns((pair + marks.delimiter).str.extract_all(run)).explode("pair")
        frame = frame.with_columns(
            pair.str.strip_suffix(marks.delimiter), has_quote=pair.str.contains(marks.quote, literal=True)
        )
        cut = pl.when("has_quote").then(pl.concat_list(pair)).otherwise(cut)
    else:
        frame = frame.with_columns(has_quote=False)
    return frame.with_columns(cut).explode("pair").with_columns(pair.str.strip_chars())


def _unquoted(texts: pl.Series, marks: Marks) -> pl.Series:
    meanings = {marks.quote * 2: marks.quote}
    if marks.escape not in ("", marks.quote):
        plain = {marks.quote: marks.quote, marks.escape: marks.escape, "n": "\n", "r": "\r", "t": "\t"}
        meanings |= {marks.escape + letter: meaning for letter, meaning in plain.items()}
    unquoted = texts.str.slice(1).str.head(-1).str.replace_many(meanings)
    if marks.escape == "\\" and (coded := texts.str.contains("\\u", literal=True)).any():
        return texts.set(~coded, None).str.json_path_match("$").fill_null(unquoted)
    return unquoted
