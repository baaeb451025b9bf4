"""A short run of `make chaos`."""

import pytest

from chaos.run import run

pytestmark = [pytest.mark.kafka, pytest.mark.xdist_group("chaos")]


@pytest.mark.timeout(600)
def test_faults_lose_and_double_nothing(tmp_path):
    faults = ["drop replies", "kill ingest", "kill in-process", "kill sink", "kill clickhouse"]
    report = run(tmp_path, 1, faults)
    assert report.problems == []
    assert report.records > 10_000
