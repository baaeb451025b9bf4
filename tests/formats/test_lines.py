from typing import ClassVar

import pytest
from hypothesis import strategies as st

from tests.formats.contract import TextContract
from tests.formats.linewise import found


class TestContract(TextContract):
    format, file_name = "lines", "notes.txt"
    names = ("line",)
    rows = stored = tuple([f"{'Sehr' * (n % 4)}schön and number {n} "] for n in range(12))
    cell = st.text(st.characters(exclude_categories=["Cs", "Cc"], exclude_characters="\ufeff")).filter(str.strip)
    options: ClassVar = {"format": "lines"}

    def write(self, names, rows):
        return "".join(f"{line}\n" for (line,) in rows).encode()


@pytest.mark.parametrize(
    "text", ["Dear Ann\n\n  it rains here.\nAll the best\n", "step 1 is done\nstep 2 is late\nstep 3 is up\n"]
)
def test_free_text_is_taken_as_it_is_with_a_notice(text):
    dialect, rows, _ = found(text)
    assert [row["line"] for row in rows] == list(filter(None, text.splitlines()))
    assert "No structure" in dialect.notices[0]


def test_when_named_it_takes_any_text_as_text_without_a_notice(streams):
    receipt = streams.load("n.csv", "1\n\n2\n", "--format", "lines")
    assert (receipt["skipped"], receipt["notices"], streams.rows("n")) == (1, [], [["1"], ["2"]])
