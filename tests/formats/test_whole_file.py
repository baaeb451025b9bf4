"""The shared contract is about files of many records that are detected by content, so it does not apply here."""

import pytest

from streams.model import limits
from streams.model.errors import FileError
from tests.formats.linewise import found

TEXT = "a,b\r\n\r\n1,Süd\n"


def test_each_file_is_one_row(both_ways):
    for name, text in (("first.txt", TEXT), ("second.txt", "7")):
        both_ways.load(name, text, "--format", "wholeFile", "--route", "t")
    assert both_ways.rows("t") == [[TEXT], ["7"]]


@pytest.mark.parametrize("chunk_bytes", [1, 5, 4000])
@pytest.mark.parametrize("charset", ["utf-8", "utf-8-sig", "utf-16"])
def test_the_text_is_kept_as_it_is(charset, chunk_bytes):
    assert found(TEXT.encode(charset), format="wholeFile", chunk_bytes=chunk_bytes)[1:] == ([{"content": TEXT}], [])


def test_text_that_does_not_decode_is_rejected():
    assert found(b"caf\xe9", format="wholeFile")[1:] == ([], [1])


@pytest.mark.parametrize(("size", "word"), [(0, "empty"), (limits.RECORD_BYTES + 1, "limit")])
def test_an_empty_or_huge_file_is_refused(size, word):
    with pytest.raises(FileError, match=word):
        found(b"a" * size, format="wholeFile")
