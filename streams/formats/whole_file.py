"""Text with no structure: one row for the whole file. It is used only when named."""

from collections.abc import Iterator, Sequence

import numpy as np
import polars as pl

from streams.formats.contract import Content, Parsed, Sample, positions
from streams.formats.options import Dialect
from streams.formats.text import Block, Spans, cut
from streams.model.chunk import Records


def detect(sample: Sample) -> Dialect | None:
    return sample.dialect(fields=("content",)) if sample.forced else None


def split(content: Content, dialect: Dialect) -> Iterator[Records]:
    return cut(content, dialect, _everything)


def _everything(block: Block) -> Spans:
    if not block.final:
        return Spans(np.empty(0, np.intp), np.empty(0, np.intp), 0)
    return Spans(np.array([0]), np.array([len(block.data)]), len(block.data))


def parse(records: pl.Series, dialect: Dialect, paths: Sequence[str]) -> Parsed:
    return Parsed(records.to_frame("content"), positions(len(records)), types={"content": "String"})
