"""What every format must do. A format's tests subclass `Contract`, or `TextContract`, and say how to write a file."""

import io
from decimal import Decimal

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from streams.formats import reading, registry
from streams.formats.contract import Content
from streams.formats.options import ReadOptions
from streams.model.errors import FileError
from streams.values.texts import as_text

NAMES = ["item", "place", "count", "price"]
ROWS = [[f"item{n}", ["North", "Süd", "東"][n % 3], str(n * 7), f"{n}.25"] for n in range(1, 41)]


class Dribble(io.BytesIO):
    """Gives a few bytes at a time once detection is over."""

    def read(self, size=-1):
        return super().read(min(size, 7) if 0 < size < reading.HEAD_BYTES else size)


def read(data, name, stream=io.BytesIO, paths=(), **options):
    """The file's dialect, its rows as (_row, _line, cells by field), and its rejects as (_row, _line, cause)."""
    content = Content(name, lambda: stream(data))
    dialect = reading.detect(content, ReadOptions(**options))
    dialect = type(dialect).model_validate_json(dialect.model_dump_json())
    rows, rejects = [], []
    for records in reading.split(content, dialect):
        frame = records.frame
        parsed = reading.parse(frame, dialect, paths)
        assert parsed.index.n_unique() + parsed.rejects.height + parsed.skipped == frame.height
        texts = pl.DataFrame([as_text(column) for column in parsed.cells]).to_dicts() or [{}] * len(parsed.index)
        for index, cells in zip(parsed.index, texts, strict=True):
            present = {field: text for field, text in cells.items() if text is not None}
            rows.append((frame["_row"][index], frame["_line"][index], present))
        rejects += [
            (frame["_row"][i], frame["_line"][i], cause) for i, cause in parsed.rejects["index", "cause"].rows()
        ]
    return dialect, rows, sorted(rejects)


class Contract:
    format: str
    file_name: str
    # The fixed table that detection and loading are tried on, and what ClickHouse then holds.
    names, rows = NAMES, ROWS
    stored = tuple([item, place, int(count), Decimal(price)] for item, place, count, price in ROWS)

    def write(self, names, rows):
        """A file of this format, as bytes. Cells are text, or None."""
        raise NotImplementedError

    @pytest.fixture
    def data(self):
        return self.write(self.names, self.rows)

    def test_is_detected_by_content_alone(self, data):
        assert read(data, "input")[0].format == self.format

    def test_loads_with_no_set_up(self, both_ways, data):
        receipt = both_ways.load(self.file_name, data, "--table", "t")
        assert (receipt["loaded"], receipt["rejected"]) == (len(self.rows), 0)
        assert both_ways.rows("t") == list(self.stored)

    def test_the_saved_route_reads_the_next_file(self, streams, data):
        streams.load(self.file_name, data, "--table", "t")
        receipt = streams.load(self.file_name, self.write(self.names, self.rows[::-1]))
        assert (receipt["table"], receipt["rejected"]) == ("t", 0)
        assert streams.rows("t") == [*self.stored, *self.stored[::-1]]

    def test_an_empty_file_is_refused(self):
        with pytest.raises(FileError, match="empty"):
            read(b"", self.file_name, format=self.format)

    def test_rows_rise_and_any_chunk_size_gives_the_same(self, data):
        whole = read(data, self.file_name)[1:]
        identities = [row for row, _, _ in whole[0]]
        assert identities == sorted(set(identities))
        for options in ({"chunk_bytes": 1}, {"chunk_bytes": 100}, {"chunk_records": 1}, {"chunk_records": 7}):
            assert read(data, self.file_name, **options)[1:] == whole

    def test_a_cut_file_is_refused_or_keeps_its_whole_records(self, data):
        whole = [cells for _, _, cells in read(data, self.file_name)[1]]
        for size in range(len(data) // 2, len(data), max(len(data) // 40, 1)):
            try:
                kept = [cells for _, _, cells in read(data[:size], self.file_name, format=self.format)[1]]
            except FileError:
                continue
            assert kept[:-1] == whole[: max(len(kept) - 1, 0)]

    def test_a_dead_letter_parses_as_its_record_did(self, data):
        content = Content(self.file_name, lambda: io.BytesIO(data))
        dialect = reading.detect(content, ReadOptions())
        frame = next(reading.split(content, dialect)).frame
        again = frame.select("_row", "_line", raw=reading.raw_of(frame))
        first, second = (reading.parse(records, dialect).cells for records in (frame, again))
        assert [as_text(column).to_list() for column in second] == [as_text(column).to_list() for column in first]


class TextContract(Contract):
    # What a cell can hold and still come back, and the options that leave nothing to detect.
    cell = st.none() | st.text(
        st.characters(exclude_categories=["Cs", "Cc"]) | st.sampled_from("\"',;\n \\"), min_size=1
    )
    options: dict

    def tables(self):
        row = st.lists(self.cell, min_size=len(self.names), max_size=len(self.names)).filter(any)
        return st.lists(row, min_size=1, max_size=12)

    def test_written_tables_come_back_equal(self):
        @given(self.tables(), st.integers(1, 200))
        def check(rows, chunk_bytes):
            data = self.write(self.names, rows)
            dialect, found, rejects = read(data, self.file_name, chunk_bytes=chunk_bytes, **self.options)
            named = [
                {registry.label(dialect.format, field): text for field, text in cells.items()} for _, _, cells in found
            ]
            assert [[cells.get(name) for name in self.names] for cells in named] == rows
            assert not rejects

        check()

    def test_damage_gives_the_same_rows_lines_and_rejects_at_any_chunk_size(self, data):
        def outcome(damaged, **options):
            try:
                return read(damaged, self.file_name, **self.options, **options)[1:]
            except FileError:
                return "refused"

        junk = st.lists(st.sampled_from([bytes([byte]) for byte in b"\"'\n\r,{}[]<>&=\\ \xff"]), max_size=3)

        @given(st.lists(st.tuples(st.integers(0, len(data)), junk), max_size=4), st.integers(16, 300))
        def check(edits, chunk_bytes):
            damaged = data
            for position, inserted in edits:
                damaged = damaged[:position] + b"".join(inserted) + damaged[position + 1 :]
            assert outcome(damaged, chunk_bytes=chunk_bytes) == outcome(damaged)

        check()

    def test_reads_of_a_few_bytes_give_the_same(self, data):
        assert read(data, self.file_name, Dribble, chunk_bytes=1000)[1:] == read(data, self.file_name)[1:]

    @pytest.mark.parametrize(
        "saved",
        [
            lambda text: text.replace("\n", "\r\n").encode(),
            lambda text: text.replace("\n", "\r").encode(),
            lambda text: text.rstrip("\n").encode(),
            lambda text: (text + "\n\n").encode(),
            lambda text: text.encode("utf-8-sig"),
            lambda text: text.encode("utf-16"),
        ],
        ids=["crlf", "cr", "no-final-line-end", "blank-lines-at-the-end", "byte-order-mark", "utf-16"],
    )
    def test_however_it_was_saved(self, data, saved):
        clean, other = (read(variant, self.file_name) for variant in (data, saved(data.decode())))
        assert [row[1:] for row in other[1]] == [row[1:] for row in clean[1]]
        assert not other[2]
