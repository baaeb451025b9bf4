"""Files and lines over HTTP."""

import gzip
import io
import shutil
import socket
import subprocess
import zipfile
from contextlib import closing, contextmanager
from functools import partial
from urllib.parse import urlsplit

import polars as pl
import pytest

from streams.routes.catalog import Catalog
from tests.harness import Streams, counts, numbered, wait_for
from tests.servers.relay import Relay
from tests.web.site import cells, ended, serving

pytestmark = pytest.mark.xdist_group("web")


@contextmanager
def half_sent(site, route):
    """An upload that has declared more than it has sent, and that breaks off when the block ends."""
    address = urlsplit(site.url)
    head = f"PUT /api/routes/{route}/files/a.csv HTTP/1.1\r\nHost: {address.netloc}\r\nContent-Length: 50000\r\n"
    with closing(socket.create_connection((address.hostname, address.port))) as connection:
        connection.sendall(f"{head}Authorization: {site.admin.headers['authorization']}\r\n\r\n{numbered(9)}".encode())
        wait_for(lambda: arriving(site))
        yield


def arriving(site):
    return list((site.streams.work / "uploads/arriving").glob("*/0"))


def test_curl_loads_a_file_with_no_set_up(site):
    path = site.streams.file("curled.csv.gz", gzip.compress(b"id,price\n1,0.10\n2,12345678901234567.25\n"))
    token = site.streams.run("users", "token").out.strip()
    command = ["curl", "-sf", "--noproxy", "*", "-H", f"Authorization: Bearer {token}", "-T", path]
    subprocess.run([*command, f"{site.url}/api/routes/curled/files/"], check=True, capture_output=True)
    (receipt,) = site.admin.get("/api/loads", params={"route": "curled"}).json()
    assert (receipt["file"], receipt["status"], counts(receipt)) == ("curled.csv.gz", "done", (2, 0, 0))
    assert cells(site, "curled") == [["1", "0.1"], ["2", "12345678901234567.25"]]
    again = site.admin.put("/api/files/curled_2.csv.gz", content=path.read_bytes()).json()
    assert [(receipt["route"], receipt["status"]) for receipt in again["receipts"]] == [("curled", "duplicate")]
    site.admin.put("/api/routes/curled/files/x.gz?force=true", content=path.read_bytes())
    assert len(cells(site, "curled")) == 4


def test_a_form_is_polled_for_and_its_names_stay_names(site):
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        archive.writestr("inner.csv", numbered(1, 5))
    files = [("file", ("../../configs/évil.yml", numbered(2))), ("file", ("more.zip", packed.getvalue()))]
    reply = site.admin.post("/api/routes/formed/files?wait=0", files=files)
    assert reply.status_code == 202
    receipts = ended(site.admin, reply.headers["location"])["receipts"]
    assert [(receipt["file"], receipt["loaded"]) for receipt in receipts] == [
        ("évil.yml", 2),
        ("more.zip/inner.csv", 1),
    ]
    assert not list(site.streams.folder.rglob("évil.yml"))
    rows = site.admin.get(f"/api/loads/{receipts[0]['load']}/rows?line=3").json()["rows"]
    assert [(row["file"], row["line"], row["cells"]) for row in rows] == [("évil.yml", 3, ["1", "name 1"])]

    assert site.admin.post(f"/api/loads/{receipts[0]['load']}/undo").json()["status"] == "undone"
    assert cells(site, "formed") == [["5", "name 5"]]
    assert sum(period["loaded"] for period in site.admin.get("/api/loads/over-time?route=formed").json()) == 1


def test_bytes_that_are_no_text_are_shown_as_their_preview_shows_them(site):
    pl.DataFrame({"hash": [b"\x10\x9f", None]}).write_parquet(file := io.BytesIO())
    (previewed,) = site.admin.post("/api/preview?name=a.parquet", content=file.getvalue()).json()
    site.admin.put("/api/routes/binary/files/a.parquet", content=file.getvalue())
    assert cells(site, "binary") == previewed["rows"] == [["109f"], [None]]


def test_a_file_that_fails_is_no_success_and_is_kept(site):
    site.streams.route("picky", "columns: [{name: id, type: Long}, {name: name}]")
    reply = site.admin.put("/api/routes/picky/files/a.csv", content="id,name\nx,y\nz,w\n")
    assert (reply.status_code, reply.json()["status"]) == (422, "failed")
    assert "every record was rejected" in reply.json()["detail"]
    (kept,) = wait_for(lambda: list(site.streams.work.glob(f"rejected/uploads/*{reply.json()['id']}/0")))
    assert kept.read_text() == "id,name\nx,y\nz,w\n"


def test_an_upload_that_breaks_off_loads_nothing(site):
    with half_sent(site, "broken"):
        pass
    wait_for(lambda: not arriving(site))
    cut = f'--b\r\nContent-Disposition: form-data; name="file"; filename="a.csv"\r\n\r\n{numbered(9)}'
    headers = {"Content-Type": "multipart/form-data; boundary=b"}
    assert site.admin.post("/api/routes/broken/files", content=cut, headers=headers).status_code == 400
    for name in ("..", "é" * 200):
        assert site.admin.post(f"/api/routes/broken/files?name={name}", content=numbered(9)).status_code == 422
    assert site.admin.put("/api/routes/broken/files/a.csv", content=numbered(1)).status_code == 200
    assert cells(site, "broken") == [["0", "name 0"]]


def test_lines_are_stored_each_time_unless_a_key_says_they_came_before(site):
    def post(lines, **headers):
        return site.admin.post("/api/routes/beats/lines", content=lines, headers=headers)

    beat, key = '{"n": 1}\n', {"Idempotency-Key": "k/../1"}
    assert [post(beat).status_code, post(beat).status_code] == [200, 200]
    first, retry = post('{"n": 2, "up": true}\n{"n": "x"}', **key), post('{"n": 2, "up": true}\n{"n": "x"}', **key)
    assert first.json() == retry.json()
    assert counts(first.json()["receipts"][0]) == (1, 1, 0)
    assert post(beat, **key).status_code == 409
    assert post("").status_code == 422
    assert cells(site, "beats") == [["1", None], ["1", None], ["2", "true"]]


def test_lines_without_a_header_follow_their_route(site):
    site.admin.put("/api/routes/bare/files/a.csv", content=numbered(2))
    assert site.admin.post("/api/routes/bare/lines", content="7,seven").status_code == 200
    assert cells(site, "bare")[2:] == [["7", "seven"]]


def test_dead_letters_are_exported_corrected_replayed_and_discarded(site):
    site.streams.route("typed", "columns: [{name: id, type: Long}, {name: name}]")
    site.admin.put("/api/routes/typed/files/a.csv", content="id,name\n1,a\n=two,b\n3,c,d\n")
    letters = "/api/routes/typed/dead-letters"
    groups = site.admin.get("/api/dead-letters?route=typed").json()
    assert sorted((group["cause"], group["count"]) for group in groups) == [("bad_value", 1), ("cell_count", 1)]
    export = site.admin.get(f"{letters}/export?cause=bad_value").text
    assert "'=two" in export
    corrected = export.replace("'=two", "2")
    assert site.admin.post(f"{letters}/replay?dry_run=true", content=corrected).json()["loaded"] == 1
    assert cells(site, "typed") == [["1", "a"]]
    assert counts(site.admin.post(f"{letters}/replay", content=corrected).json()["receipts"][0]) == (2, 1, 0)
    assert [letter["record"] for letter in site.admin.get(letters).json()] == ["3,c,d"]
    assert counts(site.admin.post(f"{letters}/discard").json()[0]) == (2, 0, 1)


def test_limits_and_a_kill(tmp_path):
    streams, key = Streams(tmp_path), {"Idempotency-Key": "once"}
    with serving(streams, "--max-upload-bytes", "100KB", "--max-uploads", "3", stdout=subprocess.PIPE) as site:
        with site.process.stdout as output:
            assert site.client().get(output.readline().split()[-1].decode()).status_code == 303
        large = numbered(10_000).encode()
        assert site.admin.put("/api/routes/t/files/a.csv", content=large).status_code == 413
        assert site.admin.put("/api/routes/t/files/a.csv", content=iter([large])).status_code == 413
        # The lock that a load takes first, so that none is finished before the kill.
        with Catalog(streams.work, {}).locked("route t"):
            streams.route("t", "format: csv")
            file = site.admin.put("/api/routes/t/files/a.csv?wait=0&force=true", content=numbered(5), headers=key)
            lines = site.admin.post("/api/routes/t/lines?wait=0", content=numbered(2, 5))
            assert (file.status_code, lines.status_code) == (202, 202)
            assert "about to load: a.csv, posted lines" in site.admin.get("/loads").text
            states = [site.admin.get("/api/status").json(), *streams.run("status", "--json").objects]
            assert [state["stages"][0]["lag"] for state in states] == [2, 2]
            with half_sent(site, "t"):
                refused = site.admin.put("/api/routes/t/files/b.csv", content=numbered(1, 9))
                assert (refused.status_code, refused.headers["retry-after"]) == (429, "2")
                site.process.kill()
                site.process.wait()
    uploads = streams.work / "uploads"
    accepted = shutil.copytree(uploads / "waiting", tmp_path / "accepted")
    with serving(streams, command="ingest", stdout=subprocess.PIPE) as site:
        assert [ended(site.admin, reply.headers["location"])["status"] for reply in (file, lines)] == ["done", "done"]
        retry = site.admin.put("/api/routes/t/files/a.csv?force=true", content=numbered(5), headers=key)
        assert retry.json()["id"] == file.json()["id"]
        assert sorted(row[0] for row in cells(site, "t")) == list("0123456")
        wait_for(lambda: not arriving(site) and not any((uploads / "waiting").iterdir()))
        # As if the kill had come after the loads, and before their outcome was written.
        for folder in accepted.iterdir():
            (uploads / "done" / f"{folder.name}.json").unlink()
            folder.rename(uploads / "waiting" / folder.name)
        assert [ended(site.admin, reply.headers["location"])["status"] for reply in (file, lines)] == ["done", "done"]
        assert len(cells(site, "t")) == 7
    # In a container this is the log, which is no place for a sign-in link.
    assert site.process.communicate()[0] == b""


def test_an_outage_in_mid_request_is_a_503_but_never_for_an_upload_that_is_stored(site, tmp_path):
    url, refused = (site.streams.work / "database/url").read_text().strip(), []

    def passed_on(data):
        if any(word in data for word in refused):
            raise ConnectionError
        return data

    with closing(Relay(port := urlsplit(url).port, passed_on)) as relay:
        flags = ["--db-url", url.replace(f":{port}", f":{relay.port}"), "--wait-seconds", "1"]
        with serving(Streams(tmp_path), *flags) as far:
            post = partial(
                far.admin.post, "/api/routes/far/lines", content='{"n": 1}', headers={"Idempotency-Key": "k"}
            )
            assert post().json()["receipts"]
            # The SELECT 1 that a request begins with still passes.
            refused.append(b"_streams")
            page, retry = far.admin.get("/loads"), post()
            refused.clear()
            assert (page.status_code, "cannot be reached" in page.text) == (503, True)
            assert (retry.status_code, retry.json()["status"]) == (200, "done")
            assert cells(far, "far") == [["1"]]
