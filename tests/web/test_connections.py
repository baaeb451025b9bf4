"""Connections in the console: to a folder and to a SQLite database, both real."""

import sqlite3
from contextlib import closing

import pytest
from playwright.sync_api import expect

from tests.harness import numbered

pytestmark = pytest.mark.xdist_group("web")


def test_a_connection_is_made_tested_browsed_and_imported_from(site, visit):
    folder = site.streams.file("exports/crm/visits.csv", numbered(70_000) + "late,x\n").parent.parent
    site.streams.file("exports/crm/leads/may.csv", "Lead Id\n7\n")
    page = visit("/connections")
    page.get_by_role("button", name="New connection").click()
    form = page.get_by_role("dialog")
    form.get_by_label("Name").fill("exports")
    form.get_by_label("Kind").select_option("local")
    form.get_by_role("textbox", name="Folder").fill(f"{folder}/nowhere")
    form.get_by_role("button", name="Test").click()
    expect(form.get_by_role("status")).to_contain_text("not found")
    form.get_by_role("textbox", name="Folder").fill(str(folder))
    form.get_by_role("button", name="Save").click()
    page.get_by_label("Edit exports").click()
    form.get_by_label("Route defaults").fill("cleanNames: false")
    form.get_by_role("button", name="Save").click()

    page.get_by_role("link", name="Browse exports").click()
    page.get_by_role("link", name="crm").click()
    page.get_by_role("button", name="Preview visits.csv").click()
    expect(page.get_by_role("cell", name="name 0", exact=True)).to_be_visible()
    for name in ("leads", "visits.csv"):
        page.get_by_label(f"Pick {name}").check()
    page.get_by_role("button", name="Import 2 items").click()
    for name, outcome in {"may.csv": "1 row loaded", "visits.csv": "70,001 rows loaded"}.items():
        card = page.get_by_role("article", name=name)
        card.get_by_role("button", name="Save and load").click()
        expect(card).to_contain_text(outcome)
    expect(card).to_contain_text("Column id is String, and not Int64 as in the sample")
    assert site.streams.types("leads") == {"Lead Id": "Int64"}


def test_a_table_is_previewed_and_becomes_a_route_with_a_cursor(site):
    with closing(sqlite3.connect(path := site.streams.folder / "shop.db")) as database:
        database.executescript("CREATE TABLE spares (id INTEGER, sku TEXT); INSERT INTO spares VALUES (1, '007');")
    site.admin.put("/api/connections/depot", json={"url": f"sqlite:///{path}"})
    assert [entry["source"] for entry in site.admin.get("/api/connections/depot/entries").json()["entries"]] == [
        "depot:spares"
    ]
    assert site.streams.run("preview", "depot:spares", "--json").objects[0]["rows"] == [["1", "007"]]

    (sample,) = site.admin.post("/api/connections/depot/samples?path=spares").json()
    choices = {"name": sample["route"], "options": sample["options"] | {"cursorColumn": "id"}}
    saved = site.admin.post("/api/drafts/save", json={"sample": sample["id"], "choices": choices, "load": True}).json()
    assert "source: depot:spares" in saved["text"]
    assert site.streams.rows("spares") == [[1, "007"]]
    assert "source of route spares" in site.admin.delete("/api/connections/depot").json()["detail"]


def test_a_secret_is_stored_encrypted_outlasts_an_edit_and_never_comes_back(site):
    replies = [
        site.admin.put("/api/connections/vendor?new=true", json={"url": "sftp://127.0.0.1/out", "password": "s3cr3t"}),
        site.admin.put("/api/connections/vendor", json={"description": "Price lists"}),
        site.admin.get("/api/connections?search=price"),
        site.admin.get("/connections/vendor"),
        site.admin.put("/api/connections/vendor", json={"url": "gopher://ada:s3cr3t@127.0.0.1"}),
    ]
    assert [reply.status_code for reply in replies] == [200, 200, 200, 200, 422]
    assert [(each["name"], each["hasPassword"]) for each in replies[2].json()] == [("vendor", True)]
    assert not any("s3cr3t" in reply.text or "enc:" in reply.text for reply in replies)
    stored = (site.streams.work / "connections.yml").read_text()
    assert "password: enc:" in stored
    assert "s3cr3t" not in stored
    assert site.user("finn", role="creator").get("/api/connections").status_code == 403
    assert site.admin.delete("/api/connections/vendor").status_code == 204
