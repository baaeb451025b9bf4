"""Route files, routing, and the spellings of options."""

import gzip
import json
import re
import zipfile

import pytest

from tests.harness import counts

PAIR = "a,b\n1,x\n"


def test_the_stronger_layer_wins_and_routes_says_which(streams, monkeypatch):
    monkeypatch.setenv("SMARTLOADER_tablePrefix", "env_")
    monkeypatch.setenv("STREAMS_PROCESS_ID", "from the environment")
    monkeypatch.setenv("STREAMS_DB_PASSWORD", "hush")
    monkeypatch.setenv("STREAMS_TABLE", "weakest")
    streams.file("work/default.yml", "table: default\ndescription: all\n")
    route = streams.route("a", "# mine\ntable: own\nskipLines: 9\n")
    receipt = streams.load("a.csv", PAIR, "--skip-lines", 0)
    assert (receipt["table"], receipt["process_id"]) == ("env_own", "from the environment")
    assert route.read_text().startswith("# mine\ntable: own\n")
    run = streams.run("routes", "--json", "-skipLines", 0)
    assert {key: option["from"] for key, option in run.objects[0]["options"].items()} == {
        "tablePrefix": "SMARTLOADER_tablePrefix",
        "processId": "STREAMS_PROCESS_ID",
        "dbPassword": "STREAMS_DB_PASSWORD",
        "description": f"{streams.work}/default.yml, line 2",
        "table": f"{route}, line 2",
        "skipLines": "--skip-lines",
    }
    assert "hush" not in run.out + streams.run("routes").out


def test_routes_reports_every_mistake_with_its_line(streams):
    streams.route(
        "a",
        """\
        skipLine: 2
        header: many
        filter: 'f("nope") > 1'
        columns:
        - name: a
          type: Intger
        - name: b
          expression: '1 +'
        - name: c
          requird: true
        - {name: d, type: Timestamp, additionalData: 'HH:mm'}
        - {name: e, type: Long, default: x}
        - {name: f, expression: 'f("g")'}
        - {name: g, expression: 'f("f")'}
        """,
    )
    streams.route("b", "a: [1\n")
    streams.file("work/configs/routing.cfg", "no equals sign\n(=a\n?{1 +} x=a\n")
    run = streams.run("routes")
    places = re.findall(r"(\w+\.\w+), line (\d+)", run.err)
    assert run.status == 2
    assert {int(line) for file, line in places if file == "a.yml"} == {1, 2, 3, 6, 8, 10, 11, 12, 13, 14}
    assert [place for place in places if place[0] != "a.yml"] == [("b.yml", "2"), *(("routing.cfg", n) for n in "123")]
    assert "Did you mean 'skipLines'?" in run.err
    assert "Did you mean 'required'?" in run.err


def test_a_wrong_route_fails_its_own_files_only(streams):
    streams.route("a", "colums: []")
    bad, good = streams.load_all(streams.file("a.csv", PAIR), streams.file("b.csv", PAIR), status=2)
    assert "a.yml, line 1: unknown key 'colums'" in bad["reason"]
    assert good["loaded"] == 1
    assert streams.run("load", "x.csv", "--route", "../a").status == 2


def test_routing_lines_match_whole_names_in_any_case_and_the_first_wins(streams):
    streams.file(
        "work/configs/routing.cfg", "# rules\nweb_(?P<site>[a-z]+)_(\\d+)=web\nweb.*\\.csv = rest\nhttp_mon*=x\n"
    )
    streams.route("web", "columns:\n- {name: a}\n- {name: b}\n- {name: at, expression: 'groups.site + groups[2]'}")
    names = ["WEB_de_7.CSV", "web_fr_8.csv.txt", "web_7.csv", "my_web_de_7.csv"]
    receipts = streams.load_all(*(streams.file(name, PAIR) for name in names))
    assert [receipt["route"] for receipt in receipts] == ["web", "web", "rest", "my_web_de"]
    # The same content is no duplicate where the name gives it other values.
    assert [row[-1] for row in streams.rows("web")] == ["de7", "fr8"]
    assert "Did you mean http_mon.*?" in streams.run("routes").err


def test_a_file_waits_while_its_condition_is_false(streams):
    rule = '?{Date.parse("yyyy-MM-dd", "2011-03-07").format("EEE") == "%s"} http_mon.*=http\n.*=other\n'
    streams.file("work/configs/routing.cfg", rule % "Tue")
    streams.drop("http_mon_1.csv", PAIR)
    assert streams.load_all("--settle-seconds", 0) == []
    assert streams.names("incoming") == ["http_mon_1.csv"]
    streams.file("work/configs/routing.cfg", rule % "Mon")
    assert [receipt["route"] for receipt in streams.load_all("--settle-seconds", 0)] == ["http"]


def test_one_route_can_be_forced_on_all_files(streams):
    path = streams.file("elsewhere/all.yml", "table: everything\n")
    streams.route("a", "table: no")
    assert streams.load("a.csv", PAIR, "-useConfigFromPath", path)["table"] == "everything"
    assert "columns:" in path.read_text()


def test_without_auto_a_file_needs_a_route(streams):
    assert "auto is off" in streams.load("a.csv", PAIR, "-auto=false", status=1)["reason"]


SMARTLOADER = """\
    createTable:true
    addDateId
    columns:
    - !field
      name: B
      size: 25
      type: String
      generated: true
      expression: 'toInt(f("a"))*2'
    - !field
      name: a
      size: 7
      type: Integer
"""


def test_a_smartloader_route(both_ways):
    both_ways.route("test", SMARTLOADER)
    receipt = both_ways.load("test.csv", "A\n1\n2\n3\n", "-direct")
    today = int(receipt["started"][:10].replace("-", ""))
    assert both_ways.rows("test") == [["2", 1, today], ["4", 2, today], ["6", 3, today]]


def test_a_smartloader_command_line(streams):
    streams.route("a", "columns: [{name: both, expression: 'customArgs[1] + customArgs[2] + f(\"b\")'}]")
    path = streams.file("a.csv", 'junk,junk\n"\na,b,c,d\n1,x,2,3\n')
    flags = "-skipLines 2 -createTable=true -customArgs 1 red 2 green -skipColumns b -skipColumns C -filesToProcess"
    assert streams.run(*flags.split(), path).status == 0
    assert streams.rows("a") == [["redgreenx", 1, 3]]


def test_a_skip_prefix_still_stands_for_its_header(streams):
    streams.route("a", "columns: [{name: A, type: Long}, {name: _SKIP_B, type: Long}]")
    assert streams.load("a.csv", "B,A\nnot a number,1\n")["notices"] == []
    assert streams.rows("a") == [[1]]


def test_a_file_without_a_header_is_matched_by_position(streams):
    streams.route("a", "columns: [{name: id, type: Long}, {name: name}]")
    streams.load("a.csv", "1,x\n2,y\n")
    assert streams.rows("a") == [[1, "x"], [2, "y"]]
    assert "no header and 3 columns" in streams.load("a.csv", "1,x,5\n2,y,6\n", status=1)["reason"]


def test_override_extension_names_the_format(streams):
    streams.load("a.json", "[1],[2]\n[3],[4]\n", "--override-extension", "csv", "--header", 0)
    assert streams.rows("a") == [["[1]", "[2]"], ["[3]", "[4]"]]


def test_string_min_size_is_noted_in_the_route(streams):
    route = streams.run("infer", streams.file("a.csv", "s,t\nab,abcdefgh\n"), "--string-min-size", 5).out
    assert re.findall(r"size: (\d+)", route) == ["5", "8"]


@pytest.mark.parametrize(
    ("flag", "files", "loads"),
    [
        ("generateConfigOnly", ["a.yml"], False),
        ("generateSqlFileOnly", ["a.sql", "a.yml"], False),
        ("generateSqlFile", ["a.sql", "a.yml"], True),
    ],
)
def test_generating_files(streams, flag, files, loads):
    streams.drop("a.csv", PAIR)
    assert len(streams.load_all(f"-{flag}", "--settle-seconds", 0)) == loads
    assert streams.names("configs") == files
    assert streams.names("archive" if loads else "incoming") == ["a.csv"]
    assert streams.query("EXISTS TABLE a") == [[loads]]
    if flag == "generateSqlFileOnly":
        streams.sql((streams.work / "configs/a.sql").read_text())
        assert streams.load("a.csv", PAIR, "--no-create-table")["loaded"] == 1


def test_generated_fields_filter_and_checks(both_ways):
    route = {
        "filter": 'f("kind") != "NOTE"',
        "checks": [{"expression": 'f("qty") < 100', "message": "too many"}],
        "columns": [
            {"name": "label", "expression": 'fileName + ":" + line + " " + f("each")'},
            {"name": "each", "expression": 'f("total") / f("qty")', "type": "Decimal(9, 2)"},
            {"name": "twice", "expression": 'f("qty") * 2'},
            {"name": "kind", "expression": 'f("kind").toUpperCase()'},
            {"name": "qty", "type": "Long"},
            {"name": "total", "type": "Numeric"},
        ],
        "detected": {"fields": ["kind"]},
    }
    both_ways.route("a", json.dumps(route))
    text = "kind,qty,total\nsale,2,5\nnote,see below,\nsale,0,5\nsale,100,100\nsale,3,1\n"
    assert counts(both_ways.load("a.csv", text, status=3)) == (1, 3, 1)
    assert both_ways.query("SELECT label, kind, twice FROM a") == [["a.csv:2 2.5", "SALE", 4]]
    letters = both_ways.letters()
    assert [(letter["line"], letter["cause"]) for letter in letters] == [
        (4, "expression"),
        (5, "check"),
        (6, "out_of_range"),
    ]
    assert "too many" in letters[1]["message"]


def test_hooks_run_once_a_file_with_bound_values(streams):
    streams.sql("CREATE TABLE events (file String, stage String, loaded Int64) ENGINE = MergeTree ORDER BY tuple()")
    hooks = {
        "onStartExpression": 'log("starting " + fileName); '
        'sql("INSERT INTO events SELECT ?, ?, count() FROM a", fileName, "start")',
        "onEndExpression": 'sql("INSERT INTO events VALUES (?, ?, ?)", fileName, status, loaded)',
    }
    streams.route("a", json.dumps(hooks))
    run = streams.run("load", streams.file("a.'); --.csv", PAIR), streams.file("a.csv", "a,b\n2,y\n3,z\n"))
    assert "starting a.csv" in run.err
    assert streams.query("SELECT * FROM events ORDER BY file, stage DESC") == [
        ["a.'); --.csv", "start", 0],
        ["a.'); --.csv", "done", 1],
        ["a.csv", "start", 1],
        ["a.csv", "done", 2],
    ]


def test_a_failing_hook_fails_the_file_at_the_start_and_is_a_notice_at_the_end(streams):
    broken = 'sql("SELECT * FROM nowhere")'
    assert (
        "onStartExpression failed" in streams.load("a.csv", PAIR, "--on-start-expression", broken, status=1)["reason"]
    )
    assert streams.rows("a") == []
    assert "onEndExpression failed" in streams.load("b.csv", PAIR, "--on-end-expression", broken)["notices"][0]


def test_a_route_can_have_its_own_database(streams, db_url):
    address, credentials = re.sub(r"//.*@", "//", db_url), re.search(r"//(?:(.*?):(.*)@)?", db_url)
    own = {
        "dbUrl": f"jdbc:clickhouse:{address.removeprefix('http:')}",
        "dbUser": credentials[1],
        "dbPassword": credentials[2],
    }
    streams.route("far", json.dumps(own))
    streams.load_all(streams.file("far.csv", PAIR), streams.file("near.csv", PAIR))
    assert [receipt["file"] for receipt in streams.receipts()] == ["near.csv"]
    assert streams.run("query", "SELECT b FROM far", "--db-url", db_url).out == "x\n"
    assert [receipt["file"] for receipt in streams.run("audit", "--route", "far", "--json").objects] == ["far.csv"]
    assert "://" not in streams.run("query", "SELECT plan FROM _streams_loads", "--route", "far").out


def test_names_that_differ_in_a_symbol_are_told_apart(streams):
    streams.load("a.csv", "id,Change $,Change %,Price ($)\n1,100,5,7\n")
    streams.load("a.csv", "id,change %,change $,Price (€)\n2,6,200,8\n")
    assert streams.rows("a") == [[1, 100, 5, 7, None], [2, 200, 6, None, 8]]


def test_under_a_route_without_headers_a_bad_first_record_is_a_reject(streams):
    streams.load("a_1.csv", "1,Ann,Paris\n2,Bob,Rome\n")
    receipt = streams.load("a_2.csv", "X3,Cy,Oslo\n4,Di,Bern\n5,Ed,Rio\n", status=3)
    assert (receipt["table"], *counts(receipt)) == ("a", 2, 1, 0)


def test_packed_files_are_routed_by_their_own_names_too(streams):
    streams.file("work/configs/routing.cfg", r".*\.csv\.gz=packed")
    streams.route("bundle", "table: bundled")
    with zipfile.ZipFile(streams.folder / "bundle.zip", "w") as archive:
        archive.writestr("data.csv", PAIR)
    receipts = streams.load_all(streams.file("a.csv.gz", gzip.compress(PAIR.encode())), streams.folder / "bundle.zip")
    assert [receipt["route"] for receipt in receipts] == ["packed", "bundle"]
