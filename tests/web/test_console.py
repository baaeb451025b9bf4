"""The console, as a new user walks it."""

import re
import sqlite3
from contextlib import closing

import pytest
from playwright.sync_api import expect

from tests.harness import counts, numbered

pytestmark = pytest.mark.xdist_group("web")
JANUARY = "number;customer;issued\n1;Müller;2027-01-01\n"
FEBRUARY = """\
number;customer;issued
2;Nordwind;2027-02-01
3;<img src=x onerror=alert(1)>;14.02.2027
4;Hafen;28.02.2027
5;Alpen;soon
"""


def button(scope, name):
    return scope.get_by_role("button", name=name, exact=True)


def test_a_semicolon_file_with_bad_dates_is_fixed_and_replayed(site, visit):
    site.admin.put("/api/routes/invoices/files/january.csv", content=JANUARY)
    page = visit("/routes")
    page.get_by_label("Search routes").fill("issued")
    expect(page.locator("tbody tr")).to_have_count(1)
    with page.expect_file_chooser() as chooser:
        button(page, "Upload to invoices").press("Enter")
    chooser.value.set_files(site.streams.file("february.csv", FEBRUARY))
    page.get_by_role("link", name="3 rejected").click()

    expect(page.locator("mark")).to_have_text(["14.02.2027", "28.02.2027", "soon"])
    expect(page.locator(".record").first).to_have_text("3;<img src=x onerror=alert(1)>;14.02.2027")
    button(page, "Apply fix").click()
    expect(page.get_by_role("dialog")).to_contain_text("dd.MM.yyyy")
    button(page, "Change the route").click()
    expect(button(page, "Apply fix")).to_have_count(0)
    button(page, "Dry run").click()
    expect(page.locator("output")).to_contain_text("2 rows would load, 0 would be skipped, 1 rejected again")
    button(page, "Replay").click()
    expect(page.locator("mark")).to_have_text(["soon"])
    button(page, "Correct line 5").click()
    page.get_by_label("Record", exact=True).fill("5;Alpen;2027-03-01")
    button(page, "Replay this record").click()
    expect(page.get_by_text("No open dead letters")).to_be_visible()
    assert counts(site.admin.get("/api/loads?route=invoices").json()[0]) == (4, 0, 0)

    page.goto("/routes/invoices")
    page.get_by_role("link", name="february.csv:3").click()
    expect(page.locator("tr.chosen td")).to_have_text(
        ["february.csv:3", "3", "<img src=x onerror=alert(1)>", "2027-02-14"]
    )
    button(page, "Undo february.csv").click()
    button(page, "Undo the load").click()
    expect(page.locator(".page-header .badge")).to_have_text("undone")


def test_a_viewer_cannot_edit_run_or_see_another_groups_route(site, visit):
    for name, group in (("stock", "depot"), ("wages", "personnel")):
        site.streams.route(name, f"canView: {group}\ncolumns: [{{name: id, type: Long}}, {{name: name}}]")
        site.admin.put(f"/api/routes/{name}/files/{name}.csv", content=numbered(2) + "x,y\n")
    site.user("vic", "depot")
    page = visit("/", "vic")
    for name, shown in (("Dead letters", "stock.csv:4"), ("Overview", "stock"), ("Routes", "stock")):
        page.get_by_role("navigation", name="Pages").get_by_role("link", name=name).click()
        expect(page.get_by_role("heading", level=1)).to_have_text(name)
        expect(page.get_by_role("link", name=shown, exact=True)).to_be_visible()
        expect(page.locator("main button")).to_have_count(0)
        assert "wages" not in page.content()
    page.get_by_role("link", name="stock").click()
    expect(page.locator(".tabs a")).to_have_text(["Latest rows", "History"])
    expect(page.get_by_role("link", name="Import")).to_have_count(0)

    page.get_by_role("link", name="History").click()
    expect(page.locator("tbody tr")).to_have_count(1)
    site.admin.put("/api/routes/stock/files/later.csv", content=numbered(1, 7))
    expect(page.locator("tbody a.name")).to_have_text(["later.csv", "stock.csv"])
    expect(page.locator("main button")).to_have_count(0)

    attempt = "fetch('/api/routes/stock/lines', {method: 'POST', body: '9,nine'}).then((reply) => reply.status)"
    assert page.evaluate(attempt) == 403
    assert [page.goto(path).status for path in ("/routes/stock/edit", "/routes/wages")] == [403, 404]
    button(page, "Sign out").click()
    expect(page.get_by_label("API token")).to_be_visible()


def test_a_route_with_a_source_shows_its_runs_and_is_run_now(site, visit):
    with closing(sqlite3.connect(path := site.streams.folder / "shop.db")) as database:
        database.executescript("CREATE TABLE sales (id INTEGER); INSERT INTO sales VALUES (1), (2)")
    added = site.streams.run("connections", "add", "till", f"sqlite:///{path}")
    assert added.status == 0, added.err
    site.streams.route("takings", "source: till:sales\nschedule: 0 0 29 2 *")
    page = visit("/routes/takings")
    expect(page.locator(".facts dd")).to_have_text(["0 0 29 2 *", re.compile(r"^(with)?in "), "never"])
    page.goto("/routes?search=takings")
    button(page, "Run takings now").click()
    expect(page.get_by_role("status")).to_contain_text("2 rows loaded")
    expect(page.locator("tbody tr")).to_contain_text(re.compile(r"done\s+just now\s*next: "))
