import pytest

from tests.harness import Streams, counts, numbered
from tests.web.site import cells, serving


@pytest.mark.kafka
def test_files_and_lines_over_kafka(tmp_path, kafka):
    with serving(Streams(tmp_path, "--kafka", kafka), "--processors", "0") as site:
        assert site.admin.put("/api/routes/relayed/files/a.csv", content=numbered(2)).status_code == 200
        (receipt,) = site.admin.post("/api/routes/relayed/lines", content="2,name 2\nx,y\n").json()["receipts"]
        assert counts(receipt) == (1, 1, 0)
        assert [row[0] for row in cells(site, "relayed")] == ["0", "1", "2"]
        assert [stage["name"] for stage in site.admin.get("/api/status").json()["stages"] if stage["members"]] == [
            "ingest",
            "process",
            "sink",
        ]
