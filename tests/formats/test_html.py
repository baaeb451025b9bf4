from html import escape

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import ValidationError

from streams.formats.options import ReadOptions
from streams.model.errors import FileError
from tests.formats.contract import Contract, read


def markup(names, rows, attributes=""):
    head = "".join(f"<th>{name}</th>" for name in names)
    body = "".join("<tr>" + "".join(f"<td>{escape(cell or '')}</td>" for cell in row) + "</tr>\n" for row in rows)
    return f"<table {attributes}><tr>{head}</tr>\n{body}</table>"


def table(text, name="input.html", **options):
    dialect, rows, _ = read(text if isinstance(text, bytes) else text.encode(), name, **options)
    return [list(dialect.fields), *([cells.get(field) for field in dialect.fields] for _, _, cells in rows)]


class TestContract(Contract):
    format, file_name = "html", "items.html"

    def write(self, names, rows):
        return f"<!DOCTYPE html><html><body>{markup(names, rows)}</body></html>".encode()


CLEAN = [["id", "name"], ["1", "Süd"], ["2", None]]
SMALL, LARGE = markup(["a", "b"], [["1", "2"]], "id=small"), markup(CLEAN[0], CLEAN[1:])
WORDS = st.lists(st.text(st.characters(categories=["L", "N", "P", "S"]), min_size=1), min_size=1, max_size=3)


@given(st.lists(st.lists(st.none() | WORDS.map(" ".join), min_size=2, max_size=2).filter(any), max_size=8))
def test_written_tables_come_back_equal(rows):
    assert table(markup(["first", "second"], rows), chunk_bytes=20) == [["first", "second"], *rows]


@pytest.mark.parametrize(
    "text",
    [
        LARGE.encode("utf-16"),
        LARGE.encode("utf-8-sig"),
        f'<head><meta charset="iso-8859-1"></head>{LARGE}'.encode("latin-1"),
        f'<?xml version="1.0"?><!-- a --><html xmlns="http://www.w3.org/1999/xhtml"><body>{LARGE}</body></html>',
        f"<html><body><p>Hello</p></body></html>{LARGE}",
        f"<table><tr><td>Menu</td></tr><tr><td>{LARGE}</td></tr></table>",
        "<TABLE><TR><TD>id<TD>name<TR><TD><div>1<TD><b>S&uuml;d<TR><TD>2</TABLE>",
        "<table><thead><th>id<th>name</thead><tr><td>1<td>Süd<tr><td>&nbsp;<td><tr><th>id<th>name<tr><th>2</table>",
        "<table><tr><th colspan=2>Stock<tr><th>id<th>name<tfoot><tr><td>2</tfoot><tbody><tr><td>1<td>Süd</table>",
        "<table><tr><td colspan=9>Stock<tr><td>id<td>name<tr><td>1<td colspan=999999>Süd<tr><td>2</table>",
        LARGE.replace("Süd", "\n <i style='display: none'>zz</i><a href=x>S</a><!-- c -->üd<script>x</script> "),
    ],
)
def test_tables_as_people_save_them(text):
    assert table(text, "export.xls") == CLEAN


def test_line_breaks_are_kept_and_other_space_is_collapsed():
    assert table("<table><tr><th>a<th>b<tr><td>x<br>\ny<td><p>x \n y</p><p>z</table>")[1] == ["x\ny", "x y\nz"]


def test_spans_fill_their_places_and_headings_are_joined():
    text = """<table>
        <tr><th rowspan=2>Region<th colspan=2>Sales
        <tr><th>Q1<th>Q2
        <tr><td colspan=3>Europe
        <tr><td rowspan=0>North<td>1<td>2
        <tr><td colspan=2>3
        <tbody><tr><td>South<td>4<td>5</table>"""
    assert table(text) == [
        ["Region", "Sales Q1", "Sales Q2"],
        ["Europe", None, None],
        ["North", "1", "2"],
        ["North", "3", "3"],
        ["South", "4", "5"],
    ]


def test_the_largest_table_is_taken_and_the_others_are_named():
    dialect, _, _ = read((SMALL + LARGE).encode(), "a.html")
    assert (dialect.html_table, dialect.fields) == ("2", ("id", "name"))
    assert "htmlTable" in dialect.notices[0]


@pytest.mark.parametrize("choice", [1, "//table[@id='small']", "//div", "//th[.='b']"])
def test_a_table_is_chosen_by_number_or_xpath(choice):
    assert table(f"<div>{SMALL}</div>{LARGE}", html_table=choice) == [["a", "b"], ["1", "2"]]


def test_a_wrong_choice_is_refused():
    for choice in ("0", "//table[", "count(//table)"):
        with pytest.raises(ValidationError):
            ReadOptions(html_table=choice)
    for choice in ("3", "//ul"):
        with pytest.raises(FileError, match="htmlTable"):
            table(LARGE, html_table=choice)


def test_a_route_finds_its_table_when_another_has_grown(streams):
    streams.load("t_1.html", SMALL)
    streams.load("t_2.html", LARGE + SMALL.replace(">1<", ">3<"))
    assert streams.rows("t") == [[1, 2], [3, 2]]


def test_header_and_skip_lines_count_the_tables_rows():
    assert table(LARGE, format="html", header=0, skip_lines=1) == [["column_1", "column_2"], *CLEAN[1:]]


def test_a_page_is_one_row():
    page = "<html><head><title> A\npage </title><style>p {}</style></head><body><h1>Hi</h1>you <b>all</b></body></html>"
    assert table(page) == [["title", "text", "source"], ["A page", "Hi\nyou all", page]]
    assert table(LARGE, html_mode="page")[1] == [None, "id name\n1 Süd\n2", LARGE]
    with pytest.raises(FileError, match="no table"):
        table(page, html_mode="table")


@pytest.mark.parametrize(
    "text",
    [
        "<table><row><a>1</a></row><row><a>2</a></row></table>",
        "<books><book><title>A</title></book><book><title>B</title></book></books>",
        f"<docs><doc>{SMALL}</doc><doc>{SMALL}</doc></docs>",
        f'<?xml version="1.0"?><body><doc>{SMALL}</doc><doc>{SMALL}</doc></body>',
    ],
)
def test_xml_is_left_alone(text):
    assert read(text.encode(), "input")[0].format != "html"


def test_text_that_does_not_decode_costs_its_row():
    _, rows, rejects = read(LARGE.encode("latin-1"), "a.html")
    assert (len(rows), rejects) == (1, [(0, 2, "undecodable")])
    assert table(LARGE.encode("latin-1"), charset="cp1252") == CLEAN
    with pytest.raises(FileError, match="--charset"):
        table(markup(["Süd", "b"], [["1", "2"]]).encode("latin-1"))


@pytest.mark.parametrize(
    ("text", "options", "says"),
    [
        (LARGE[:-20], {}, "truncated"),
        (LARGE, {"max_html_bytes": 50}, "maxHtmlBytes"),
        ("<html>" + " " * (4 << 20), {}, "maxHtmlBytes"),
        ("<div>" * 3000 + LARGE, {}, "never close"),
        ("<table><tr>" + "<td colspan=1000>a" * 3 + "</table>", {}, "2,000 columns"),
        ("<table><tr><td colspan=1000>a<td>b" + "<tr>" * 30_000 + "</table>", {}, "20,000,000"),
    ],
    ids=["cut", "limit", "default-limit", "deep", "wide", "sparse"],
)
def test_refusals(text, options, says):
    with pytest.raises(FileError, match=says):
        table(text, **options)


def test_a_superscript_does_not_join_its_number(streams):
    streams.load("a.html", "<table><tr><th>n<th>v<tr><td>1<td>10<sup>3</sup><tr><td>2<td>1<sup>st</sup></table>")
    assert streams.rows("a") == [[1, "10^3"], [2, "1st"]]
