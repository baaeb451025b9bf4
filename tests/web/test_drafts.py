"""Samples, drafts and saving, through the endpoints that the console calls."""

import gzip
import io
import json
import zipfile

import pytest

from streams.pipeline.drafts.samples import HEAD_BYTES
from tests.harness import numbered

pytestmark = pytest.mark.xdist_group("web")


def sample_of(client, name, content, **query):
    """Sends what a browser does: the file's start."""
    content = content.encode() if isinstance(content, str) else content
    params = {"name": name, "size": len(content), **query}
    return client.post("/api/samples", params=params, content=content[:HEAD_BYTES])


def drafted(client, name, content, **choices):
    (sample,) = sample_of(client, name, content).json()
    return {"sample": sample["id"], "choices": {"name": sample["route"], **choices}}


def shown(client, body, **more):
    reply = client.post("/api/drafts", json=body | more)
    assert reply.status_code == 200, reply.text
    return reply.json()


def route_text(site, name):
    return (site.streams.work / "configs" / f"{name}.yml").read_text()


def _items(count):
    return [{"id": n, "note": f'say "{n}", then ] and }}', "parts": [{"n": n}]} for n in range(count)]


LARGE = {
    "quoted.csv": lambda: "id,note\n" + "".join(f'{n},"a\nb,c,d\ne\nf"\n' for n in range(70_000)),
    "wide.tsv": lambda: numbered(50_000).replace(",", "\t").encode("utf-16"),
    "packed.csv.gz": lambda: gzip.compress(numbered(400_000).encode(), 1),
    "document.json": lambda: json.dumps({"shop": "x", "page": {"items": _items(20_000)}, "end": 1}),
    "lines.jsonl": lambda: "\n".join(map(json.dumps, _items(20_000))),
    "feed.xml": lambda: "<a><b>" + "".join(f"<r><id>{n}</id><n>é</n></r>" for n in range(50_000)) + "</b></a>",
}


@pytest.mark.parametrize("name", LARGE)
def test_the_start_of_a_large_file_previews_with_no_record_cut_short(site, name):
    content = LARGE[name]()
    assert len(content) > HEAD_BYTES
    card = shown(site.admin, drafted(site.admin, name, content))
    preview = card["preview"]
    assert (card["problem"], preview["rejected"], preview["types"][0]) == (None, 0, ["id", "Int64"])
    assert preview["loaded"] > 5_000


def test_saving_infers_untouched_types_from_the_whole_file_and_keeps_touched_ones(site):
    rows = "".join(f"{n};{n};{n},5;note {n}\n" for n in range(60_000))
    content = f"id;code;price;note\n{rows}7;A7;free;last\n".encode()
    columns = {"field:price": {"type": "Decimal(18, 2)"}, "field:code": {"name": "sku"}, "field:note": {"kept": False}}
    body = drafted(site.admin, "late_2027-01-02.csv", content, columns=columns)
    assert dict(shown(site.admin, body)["preview"]["types"])["sku"] == "Int64"

    assert site.admin.post("/api/drafts/save", json=body).status_code == 428
    assert site.admin.put(f"/api/samples/{body['sample']}", content=content[:-1]).status_code == 422
    site.admin.put(f"/api/samples/{body['sample']}", content=content)
    saved = site.admin.post("/api/drafts/save", json=body).json()
    assert saved["notices"] == [
        "Column sku is String, and not Int64 as in the sample, so that every value in the file fits."
    ]

    receipt = site.streams.load("late_2027-01-03.csv", content, status=3)
    assert (receipt["route"], receipt["loaded"], receipt["rejected"]) == ("late", 60_000, 1)
    assert site.streams.types("late") == {"id": "Int64", "sku": "String", "price": "Decimal(18, 2)"}


def test_an_untouched_draft_is_the_route_that_the_command_infers(site):
    content = "Order No;Paid;Sum\n1;13.01.2027;1,50\n"
    expected = site.streams.run("infer", site.streams.file("same.csv", content)).out
    assert site.admin.post("/api/infer?name=same.csv", content=content).json()[0]["text"] == expected
    body = drafted(site.admin, "same.csv", content)
    site.admin.post("/api/drafts/save", json=body)
    assert route_text(site, "same") == expected
    assert site.admin.post("/api/drafts/save", json=body).status_code == 409

    (preview,) = site.admin.post("/api/preview?name=x&route=same", content=content + "2;never;3\n").json()
    assert (preview["rows"], preview["rejects"][0]["value"]) == ([["1", "2027-01-13", "1.5"]], "never")


def test_a_field_past_the_sample_is_left_out_of_a_route_that_obfuscates(site):
    lines = [{"id": n, "mail": f"{n}@example.com"} for n in range(20_000)] + [{"id": 0, "card": "4111"}]
    content = "\n".join(map(json.dumps, lines))
    body = drafted(site.admin, "people.jsonl", content, columns={"field:$.mail": {"obfuscate": "mask"}})
    assert shown(site.admin, body)["preview"]["rows"][0] == ["0", "****.com"]
    assert site.admin.post("/api/drafts/save", json=body).json()["notices"] == [
        "Not in the sample, and left out: $.card."
    ]
    assert "path: $.card" not in route_text(site, "people")


def test_an_archive_of_unlike_files_is_asked_for_whole_and_gives_a_sample_of_each(site):
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        archive.writestr("../../pears.csv", numbered(100_000))
        archive.writestr("plums.jsonl", '{"a": 1}')
    assert sample_of(site.admin, "fruit.zip", packed.getvalue()).status_code == 428
    samples = site.admin.post("/api/samples?name=fruit.zip", content=packed.getvalue()).json()
    assert [(sample["name"], sample["isCut"]) for sample in samples] == [("pears.csv", True), ("plums.jsonl", False)]


def test_mistakes_are_told_on_the_card_without_the_servers_paths(site):
    body = drafted(site.admin, "faulty.csv", "a,b\n1,2\n", columns={"generated:1": {"expression": 'f("c")'}})
    card = shown(site.admin, body)
    assert "column generated" in card["problem"]
    assert str(site.streams.work) not in card["problem"]
    assert [column["name"] for column in card["columns"]] == ["a", "b", "generated"]
    assert site.admin.post("/api/drafts/save", json=body).status_code == 422
    assert "empty" in shown(site.admin, drafted(site.admin, "blank.csv", ""))["problem"]


def test_a_new_route_does_not_replace_a_table_that_happens_to_have_its_name(site):
    site.streams.sql("CREATE TABLE precious (id Int64) ORDER BY id")
    body = drafted(site.admin, "precious.csv", numbered(1), options={"mode": "replace"})
    assert "would remove its rows" in site.admin.post("/api/drafts/save", json=body).json()["detail"]


def test_drafts_give_a_creator_no_power_beyond_their_route(site):
    creator, other = site.user("dora", role="creator"), site.user("eli", role="creator")
    body = drafted(creator, "doras.csv", numbered(2))
    assert other.post("/api/drafts", json=body).status_code == 404
    for closed in ({"options": {"table": "dim_audit"}}, {"text": "onEndExpression: 'sql(\"SELECT 1\")'"}):
        for path in ("/api/drafts", "/api/drafts/save"):
            assert creator.post(path, json=body | {"choices": body["choices"] | closed}).status_code == 403
    version = creator.post("/api/drafts/save", json=body).json()["version"]

    edit = {"choices": {"name": "doras", "text": route_text(site, "doras")}, "version": version}
    assert shown(creator, edit)["problem"] is None
    assert other.post("/api/drafts/save", json=edit).status_code == 404
    assert other.post("/api/preview?name=x&route=doras", content="id\n1\n").status_code == 404
    assert other.put("/api/routes/doras", json={"text": "version: 1"}).status_code == 404
    assert creator.put("/api/routes/doras", json={"text": edit["choices"]["text"] + "# Mine.\n"}).status_code == 200
    assert creator.post("/api/drafts/save", json=edit).status_code == 409


def test_a_route_that_is_saved_but_cannot_be_loaded_says_both(site):
    creator, columns = site.user("fern", role="creator"), {"generated:1": {"name": "at", "expression": "filePath"}}
    body = drafted(creator, "ferns.csv", numbered(1), options={"canRun": ["night"]}, columns=columns)
    assert shown(creator, body)["preview"]["rows"] == [["0", "name 0", "upload:ferns.csv"]]
    reply = creator.post("/api/drafts/save", json=body | {"load": True}).json()
    assert (reply["upload"], "saved, but not loaded" in reply["notices"][0]) == (None, True)
