"""`rejected/<file name>.rejected`: a load's dead letters as CSV."""

from collections.abc import Iterable
from pathlib import Path

import polars as pl

# A spreadsheet would run a cell that starts with one of these. A leading apostrophe keeps it text.
_FORMULA = r"^('*[=+\-@\t\r])"


def as_spreadsheet_text(letters: pl.DataFrame) -> pl.DataFrame:
    """Text that no spreadsheet runs. Removing one leading apostrophe before a formula's first character undoes it."""
    try:
        record = letters["raw"].cast(pl.String)
    except pl.exceptions.PolarsError:
        record = pl.Series([raw.decode(errors="backslashreplace") for raw in letters["raw"]])
    return letters.with_columns(record=record).drop("raw").with_columns(pl.col(pl.String).str.replace(_FORMULA, "'$1"))


def flat_name(file: str) -> str:
    """A receipt's file as one file name, with room left for a suffix."""
    return file.replace("/", "_").encode()[:230].decode(errors="ignore")


def path_of(folder: Path, file: str) -> Path:
    return folder / f"{flat_name(file)}.rejected"


def write(path: Path, pages: Iterable[pl.DataFrame]) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("wb") as stream:
        for number, letters in enumerate(pages):
            as_spreadsheet_text(letters.drop("row")).write_csv(stream, include_header=not number)
