"""Two stray quotes that join the lines between them."""

import pytest

from tests.harness import counts

JOINED = 'id,name,price\n1,Nut,4\n2,"Pipe,5\n3,Bolt,6\n4,Rod 3",7\n5,Cap,8\n'


def notices(streams, text, *flags):
    run = streams.run("preview", streams.file("parts.csv", text), *flags)
    assert run.status == 0, run.err
    return run.err


def test_a_load_says_so_and_the_remedy_costs_only_the_stray_quotes_line(streams):
    receipt = streams.load("parts.csv", JOINED)
    assert ["join lines 3 to 5 into one record" in notice for notice in receipt["notices"]] == [True]
    streams.run("undo", receipt["load"])
    receipt = streams.load("parts.csv", JOINED, "--multiline-cells", "false", status=3)
    assert (counts(receipt), receipt["notices"]) == ((4, 1, 0), [])
    assert [row[1] for row in streams.rows("parts")] == ["Nut", "Bolt", 'Rod 3"', "Cap"]


@pytest.mark.parametrize(
    ("text", "flags", "lines"),
    [
        (JOINED.replace("\n", "\r\n"), [], "3 to 5"),
        (JOINED.replace(",", "||"), [], "3 to 5"),
        (JOINED.replace("\n", ",\n"), [], "3 to 5"),
        (JOINED.replace('"', "'"), ["--quotes", "'"], "3 to 5"),
        (JOINED.replace("3,Bolt", "\n3,Bolt"), [], "3 to 6"),
        (JOINED.replace('2,"Pipe', '"2,0","Pipe'), [], "3 to 5"),
        (JOINED.removesuffix("\n5,Cap,8\n"), [], "3 to 5"),
        ("sep=,\n" + JOINED, ["--chunk-bytes", "7"], "4 to 6"),
        (JOINED + '6,"a,1\n7,b",2\n', [], "3 to 5, 7 to 8"),
        (JOINED.replace("Bolt", "B\udce9lt").encode(errors="surrogateescape"), [], "3 to 5"),
        ('id,"name,price\n1,Nut,4\n2,Rod 3",7\n3,Cap,8\n4,Pin,9\n', [], "1 to 3"),
    ],
)
def test_it_is_noticed_in_any_dialect_and_place(streams, text, flags, lines):
    assert f"join lines {lines} into" in notices(streams, text, *flags)


@pytest.mark.parametrize(
    ("text", "flags"),
    [
        ('id,name,price\n1,"Pipe\nlarge",5\n2,Nut,4\n', []),
        ('id,name,price\n1,"Pipe, large, red\nand, so, on",5\n2,Nut,4\n', []),
        ('id,name,price\n1,"Pipe,5\nlarge\n2,Rod 3",7\n3,Nut,4\n', []),
        (JOINED, ["--multiline-cells", "true"]),
    ],
)
def test_real_cells_of_several_lines_pass_without_a_word(streams, text, flags):
    assert notices(streams, text, *flags) == ""
