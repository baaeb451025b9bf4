"""The Import page and the route editor, in a browser."""

import io
import json

import pytest
import xlsxwriter
from playwright.sync_api import expect

pytestmark = pytest.mark.xdist_group("web")

ORDERS = {
    "shop": {"name": "North", "city": "Oslo"},
    "notes": [{"text": "checked"}],
    "orders": [
        {"id": 1, "buyer": {"name": "<b>Ada</b>", "mail": "a@example.com"}, "lines": [{"sku": "A"}, {"sku": "B"}]},
        {"id": 2, "buyer": {"name": "Bo", "mail": "b@example.com"}, "lines": [{"sku": "C"}]},
    ],
}


def choose(page, files, button="Choose files"):
    payloads = [
        {
            "name": name,
            "mimeType": "application/octet-stream",
            "buffer": data.encode() if isinstance(data, str) else data,
        }
        for name, data in files.items()
    ]
    with page.expect_file_chooser() as chooser:
        page.get_by_role("button", name=button).click()
    chooser.value.set_files(payloads)
    return [page.get_by_role("article", name=name) for name in files]


def first_row(card):
    return card.get_by_role("group", name="Typed rows").locator("tbody tr").first.locator("td")


def test_a_nested_json_sample_becomes_a_route_with_header_fields_that_takes_an_upload(site, visit):
    site.user("ida", role="creator")
    page = visit("/import", "ida")
    page.get_by_role("button", name="Paste a sample").click()
    page.get_by_role("dialog").get_by_role("textbox").fill(json.dumps(ORDERS, indent=1))
    page.get_by_role("button", name="Preview").click()
    card = page.get_by_role("article", name="sample")
    expect(card.get_by_role("radio", name="$.orders[*] Likeliest 4 fields · 2 records")).to_be_checked()

    card.get_by_role("radio", name="$.orders[*].lines[*]").check()
    expect(first_row(card)).to_have_text(["A"])
    for path in ("$.shop.name", "$.orders[*].buyer.name"):
        card.get_by_role("group", name="Header-level fields").get_by_role("checkbox", name=path).check()
    expect(first_row(card)).to_have_text(["A", "North", "<b>Ada</b>"])
    card.get_by_label("All columns").uncheck()
    expect(card.get_by_role("alert")).to_have_text("No column is ticked.")
    for path in ("$.sku", "^.shop.name"):
        card.get_by_label(f"Load {path}").check()
    card.get_by_label("Name of ^.shop.name").fill("shop")
    card.get_by_label("Route name").fill("shop_lines")
    card.get_by_label("Description").fill("Order lines")
    card.get_by_role("button", name="Save", exact=True).click()

    page.get_by_role("link", name="Open the route").click()
    expect(page.get_by_text("Order lines")).to_be_visible()
    choose(page, {"march.json": json.dumps(ORDERS | {"shop": {"name": "South"}})}, "Upload")
    expect(page.locator("#toasts")).to_contain_text("3")
    expect(page.get_by_role("cell", name="South")).to_have_count(3)
    assert site.streams.rows("shop_lines") == [["A", "South"], ["B", "South"], ["C", "South"]]


def test_columns_are_retyped_obfuscated_dated_and_generated_and_then_loaded(site, visit):
    content = "No;Paid On;Mail;Town\n1;01/02/2027;ada@example.com;Köln\n2;3 Mar 2027;bo@example.com;Århus\n"
    (card,) = choose(visit("/import"), {"payments.csv": content.encode("cp1252")})
    expect(card.get_by_role("alert")).to_contain_text("not valid UTF-8")
    card.get_by_label("Charset").select_option("cp1252")
    card.get_by_label("Type of No").select_option("Text")
    card.get_by_label("Obfuscate Mail").select_option("Mask")

    card.get_by_label("Formats of Paid On").click()
    card.get_by_label("Add dd/MM/yyyy").click()
    expect(card.get_by_role("tab", name="Rejects")).to_have_text("Rejects1")
    card.get_by_label("Add d MMM yyyy").click()
    card.get_by_label("Try d MMM yyyy earlier").click()
    card.get_by_role("button", name="Generated field").click()
    card.page.keyboard.type('f("town").toUpperCase()')
    expect(card.locator("output")).to_have_text("= KÖLN · ÅRHUS")

    card.get_by_role("radio", name="Window").check()
    card.get_by_label("Loads to keep").fill("3")
    card.get_by_role("button", name="Save and load").click()
    expect(card).to_contain_text("2 rows loaded, 0 rejected")
    assert site.streams.rows("payments")[0] == ["1", "2027-02-01", "****.com", "Köln", "KÖLN"]
    text = " ".join((site.streams.work / "configs/payments.yml").read_text().split())
    assert "dateFormats: - d MMM yyyy - dd/MM/yyyy" in text
    assert "mode: window keepLoads: 3" in text


_DROP = """() => {
  const dataTransfer = new DataTransfer();
  dataTransfer.items.add(new File(["n,note\\n", `1,${"x".repeat(999)}\\n`.repeat(1200), "one,y\\n"], "dropped.csv"));
  document.getElementById("intake").dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true }));
}"""


def test_the_rest_of_a_dropped_file_is_sent_only_when_its_route_is_saved(site, visit):
    page = visit("/import")
    page.evaluate(_DROP)
    expect(page.get_by_label("Type of n", exact=True)).to_have_value("Int64")
    page.get_by_role("button", name="Save and load").click()
    expect(page.get_by_role("article")).to_contain_text("1,201 rows loaded, 0 rejected")
    assert site.streams.types("dropped")["n"] == "String"


def test_each_of_several_files_gets_the_controls_of_its_format(visit):
    with xlsxwriter.Workbook(workbook := io.BytesIO()) as book:
        for name in ("May", "June"):
            book.add_worksheet(name).write_column(0, 0, [f"{name} total", 1, len(name)])
    files = {
        "a.csv": "Full Name,n|m\nAda,1|2\nBo,3|4\n",
        "b.xlsx": workbook.getvalue(),
        "c.xml": "<r><o id='1'><l>x</l><i k='a'/></o><o id='2'><l>y</l><i k='b'/></o></r>",
        "d.log": "2027-01-02 10:00:00,123 INFO [main] app.Web - up\n2027-01-02 10:00:01,000 WARN [main] Db - slow\n",
        "e.txt": "code  amount\nAB12      10\nCD34     200\nEF56       3\n",
    }
    text, sheets, xml, log, fixed = choose(visit("/import"), files)

    text.get_by_label("Delimiter").select_option("Pipe")
    expect(first_row(text)).to_have_text(["Ada,1", "2"])
    text.get_by_label("Clean names").uncheck()
    text.get_by_label("Infer types").uncheck()
    expect(text.get_by_role("group", name="Typed rows").locator("th")).to_have_text(["Full Name,nText", "mText"])
    text.get_by_label("Header").select_option("None")
    expect(first_row(text)).to_have_text(["Full Name,n", "m"])
    text.get_by_label("Detect structure").uncheck()
    expect(first_row(text)).to_have_text(["Full Name,n|m"])
    text.get_by_role("combobox", name="Format").select_option("Regex")
    text.get_by_role("textbox", name="Regex").fill(r"(?P<who>\w+),(\d).*")
    expect(first_row(text)).to_have_text(["Ada", "1"])
    expect(text.locator(".missed")).to_contain_text(["Full Name"])

    sheets.get_by_role("combobox", name="Sheet").select_option("June")
    expect(sheets.get_by_label("Name of June total")).to_have_value("june_total")
    xml.get_by_label("Record tag").fill("i")
    expect(first_row(xml)).to_have_text(["a"])
    log.get_by_label("Log pattern").fill("%d %p %m%n")
    expect(first_row(log).last).to_have_text("[main] app.Web - up")

    edge = fixed.get_by_role("slider")
    expect(edge).to_have_attribute("aria-valuenow", "5")
    edge.press("ArrowLeft")
    expect(fixed.get_by_label("Positions")).to_have_value("4")
    edge.drag_to(fixed.locator(".scale"), target_position={"x": 16, "y": 4})
    expect(first_row(fixed)).to_have_text(["AB", "12 10"])


SAVED = """\
# Kept by finance.
table: ledger_rows   # do not rename
smtpPassword: hunter2
columns:
  # The key.
  - {name: id, type: Long}
  - {name: day, type: Date32}
"""


def test_the_editor_changes_a_saved_route_and_keeps_the_rest_of_its_file(site, visit):
    path = site.streams.route("ledger", SAVED)
    page = visit("/routes/ledger/edit", color_scheme="dark")
    page.get_by_label("Name of id").fill("entry")
    (card,) = choose(page, {"more.csv": "id,day\n1,2027-01-13\n2,14.01.2027\n"}, "Try a file")
    card.get_by_role("tab", name="Rejects 1").click()
    card.get_by_role("button", name="Apply").click()
    expect(card.get_by_role("tab", name="Rejects")).to_have_text("Rejects0")

    card.get_by_role("tab", name="Rejects").press("End")
    editor = card.get_by_label("Route file")
    assert "hunter2" not in editor.input_value() + page.content()
    editor.fill(editor.input_value() + "maxRejects: 5%\n")
    card.get_by_role("button", name="Save", exact=True).click()
    expect(page.get_by_text("Route ledger is saved")).to_be_visible()
    changed = SAVED.replace("id, type: Long", "entry, type: Long, source: id")
    assert path.read_text() == changed.replace("Date32", "Date32, dateFormats: [ISO, dd.MM.yyyy]") + "maxRejects: 5%\n"
