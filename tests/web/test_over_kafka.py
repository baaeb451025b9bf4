import pytest

from tests.harness import Streams, counts, numbered
from tests.web.site import cells, ended, serving


@pytest.mark.kafka
def test_files_lines_and_a_saved_draft_over_kafka(tmp_path, kafka):
    with serving(Streams(tmp_path, "--kafka", kafka), "--processors", "0") as site:
        assert site.admin.put("/api/routes/relayed/files/a.csv", content=numbered(2)).status_code == 200
        (receipt,) = site.admin.post("/api/routes/relayed/lines", content="2,name 2\nx,y\n").json()["receipts"]
        assert counts(receipt) == (1, 1, 0)
        assert [row[0] for row in cells(site, "relayed")] == ["0", "1", "2"]
        (sample,) = site.admin.post("/api/samples?name=drafted.csv", content=numbered(1)).json()
        draft = {"choices": {"name": "drafted"}, "sample": sample["id"], "load": True}
        upload = site.admin.post("/api/drafts/save", json=draft).json()["upload"]
        assert counts(ended(site.admin, f"/api/uploads/{upload}")["receipts"][0]) == (1, 0, 0)
        assert [stage["name"] for stage in site.admin.get("/api/status").json()["stages"] if stage["members"]] == [
            "ingest",
            "process",
            "sink",
        ]
