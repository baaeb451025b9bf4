import csv
import io
from typing import ClassVar

import pytest

from tests.formats.contract import TextContract, read


class TestContract(TextContract):
    format, file_name = "delimited", "items.csv"
    options: ClassVar = {
        "format": "delimited",
        "delimiter": ",",
        "quotes": '"',
        "escape": "",
        "header": 1,
        "skip_lines": 0,
    }

    def write(self, names, rows):
        def cell(text):
            plain = text is None or (text.strip() == text and not set(text) & set('",\n'))
            return (text or "") if plain else '"' + text.replace('"', '""') + '"'

        return "".join(",".join(map(cell, row)) + "\n" for row in [names, *rows]).encode()


def table(text, name="input.csv", **options):
    dialect, rows, rejects = read(text.encode(), name, **options)
    cells = [[row.get(field) for field in dialect.fields] for _, _, row in rows]
    return list(dialect.fields), cells, [(line, cause) for _, line, cause in rejects]


CLEAN = (["id", "name", "price"], [["1", "Pump, large", "9.5"], ["2", "Valve", "3"], ["3", None, "4.25"]], [])


@pytest.mark.parametrize(
    "text",
    [
        'id,name,price\n1,"Pump, large",9.5\n2,Valve,3\n3,,4.25\n',
        "id;name;price\n1;Pump, large;9.5\n2;Valve;3\n3;;4.25\n",
        "id\tname\tprice\n1\tPump, large\t9.5\n2\tValve\t3\n3\t\t4.25\n",
        "id|name|price\n1|Pump, large|9.5\n2|Valve|3\n3||4.25\n",
        "id||name||price\n1||Pump, large||9.5\n2||Valve||3\n3||||4.25\n",
        "sep=:\nid:name:price\n1:Pump, large:9.5\n2:Valve:3\n3::4.25\n",
        'id, name, price\n1, "Pump, large" , 9.5\n 2 , Valve, 3\n3, , 4.25\n',
        '"id","name","price"\n"1","Pump, large","9.5"\n"2","Valve","3"\n"3","","4.25"\n',
        "'id','name','price'\n'1','Pump, large','9.5'\n'2','Valve','3'\n'3','','4.25'\n",
        '\n\nid,name,price\n\n1,"Pump, large",9.5\n,,\n2,Valve,3\n   \n3,,4.25\n,,\n\n',
        'id,name,price,\n1,"Pump, large",9.5,\n2,Valve,3,\n3,,4.25,\n',
        'id,name,price\n1,"Pump, large",9.5,\n2,Valve,3,\n3,,4.25,\n',
        'id,name,price,\n1,"Pump, large",9.5\n2,Valve,3\n3,,4.25\n',
        'id,name,price,,\n1,"Pump, large",9.5,,\n2,Valve,3,,\n3,,4.25,,\n',
        'Stock list\nid,name,price\n1,"Pump, large",9.5\n2,Valve,3\n3,,4.25\n',
        'Stock list,,\nExported,2027-01-02,\n,,\nid,name,price\n1,"Pump, large",9.5\n2,Valve,3\n3,,4.25\n',
        '# made by a, b, c\n# on Monday\nid,name,price\n1,"Pump, large",9.5\n# checked\n2,Valve,3\n3,,4.25\n',
        'id,name,price\n1,"Pump, large",9.5\nid,name,price\n2,Valve,3\n3,,4.25\n',
    ],
)
def test_one_table_as_people_save_it(text):
    assert table(text) == CLEAN


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("id<>name<>price\n1<>Pump, large<>9.5\n2<>Valve<>3\n3<><>4.25\n", {"delimiter": "<>"}),
        ("id,name,price\n1,Pump\\, large,9.5\n2,Valve,3\n3,,4.25\n", {"escape": "\\"}),
        ("id,name,price\n1,$Pump, large$,9.5\n2,Valve,3\n3,,4.25\n", {"enclosingSymbol": "$"}),
        ('a,b,c\n"\nid,name,price\n1,"Pump, large",9.5\n2,Valve,3\n3,,4.25\n', {"skip_lines": 2}),
        ('id,name,price\n//0,old,1\n1,"Pump, large",9.5\n2,Valve,3\n3,,4.25\n', {"comment": "//"}),
    ],
)
def test_options_settle_what_detection_cannot(text, options):
    assert table(text, **options) == CLEAN


@pytest.mark.parametrize(
    ("text", "fields", "count"),
    [
        ("1,lamp,2.5\n2,rug,4\n", ["column_1", "column_2", "column_3"], 2),
        ("1,5;2,5\n3,5;4,25\n", ["column_1", "column_2"], 2),
        ("name,city\nAda,Leeds\nBo,York\n", ["name", "city"], 2),
        ("Ada,Leeds\nBo,Leeds\nCy,York\n", ["column_1", "column_2"], 3),
        ("country,2019,2020\nChad,5,6\nPeru,7,8\n", ["country", "2019", "2020"], 2),
        (",a,a\n0,1,2\n", ["column_1", "a", "a_2"], 1),
        ('"3"" pipe",b\n1,2\n', ['3" pipe', "b"], 1),
        ("Who,,Amounts,\nname,city,net,gross\nAda,Leeds,1,2\nBo,York,3,4\n", ["name", "city", "net", "gross"], 2),
        ("SKU-001,Widget\nSKU-002,Gadget\nSKU-003,Gizmo\n", ["column_1", "column_2"], 3),
        ("A1001\nA1002\nA1003\n", ["column_1"], 3),
        ("Ann,Paris,\nBob,Rome,5\nCy,Oslo,6\n", ["column_1", "column_2", "column_3"], 3),
        ("name\nSmith, John\nDoe, Jane\nRoe, Al\n", ["name"], 3),
        ("tags\na|b\nc|d\ne|f\n", ["tags"], 3),
        ("url\nhttp://a/~b\nhttp://c/~d\n", ["url"], 2),
        ("# id,name,city\nA,Ann,Paris\nB,Bob,Rome\n", ["# id", "name", "city"], 2),
        ("Staff\nname,city\nAda,Leeds\nBo,York\n", ["name", "city"], 2),
        ("A\n1\n2\n3\n", ["A"], 3),
        ("amount\n1,5\n2,25\n", ["amount"], 2),
        ("name\nAda\nSmith, Bo\nCy\n", ["name"], 3),
        ("a,b,c\n", ["a", "b", "c"], 0),
        ("Report,Sales\n\nday,total\nMon,1\nTue,2\n", ["day", "total"], 2),
    ],
)
def test_header_detection(text, fields, count):
    found, rows, rejects = table(text)
    assert (found, len(rows), rejects) == (fields, count, [])


def test_a_header_that_may_be_a_record_gets_a_notice():
    assert "set header: 0" in read(b"Ann,Paris\nBob,Rome\nCy,Oslo\n", "a.csv")[0].notices[0]
    assert read(b"name,city\nBob,Rome\nCy,Oslo\n", "a.csv")[0].notices == ()


def test_a_header_of_several_lines_is_joined():
    assert table("sales,sales\nnet,gross\n1,2\n", header=2) == (["sales net", "sales gross"], [["1", "2"]], [])


def test_a_stray_quote_costs_its_own_line_only():
    text = 'id,note\n1,"never closed\n2,Pipe 3" long\n3,"two\nlines"\n4,"Weird Al" Yankovic\n5,"a "b" c"\n6,""\n'
    rows = [["2", 'Pipe 3" long'], ["3", "two\nlines"], ["4", '"Weird Al" Yankovic'], ["6", ""]]
    assert table(text) == (["id", "note"], rows, [(2, "malformed"), (7, "malformed")])


def test_short_and_long_rows_are_rejected_not_padded():
    assert table("a,b,c\n1,2\n1,2,3\n1,2,3,4\n4,5,6\n")[1:] == (
        [["1", "2", "3"], ["4", "5", "6"]],
        [(2, "cell_count"), (4, "cell_count")],
    )


def test_backslash_quotes_are_detected():
    assert table('id,note\n1,"say \\"hi\\", then go"\n2,"x"\n')[1] == [["1", 'say "hi", then go'], ["2", "x"]]


def test_a_path_that_ends_in_a_backslash_is_no_escape():
    assert table('id,path\n1,"C:\\temp\\"\n2,"D:\\"\n')[1] == [["1", "C:\\temp\\"], ["2", "D:\\"]]


def test_agrees_with_the_standard_writer():
    rows = [['"', '""', "a\r\nb"], [",", '",', ',"'], ["\n", '"\n"', "x"]]
    text = io.StringIO()
    csv.writer(text).writerows([["a", "b", "c"], *rows])
    assert table(text.getvalue(), delimiter=",", header=1)[1] == rows
