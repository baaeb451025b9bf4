"""The Import page's preview of a small and of a large file, in a real browser."""

import json
import statistics
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path

from playwright.sync_api import Page, sync_playwright

from benchmarks.inputs import as_csv, orders
from benchmarks.timing import STREAMS, Work
from tests.servers import tools

_ROUNDS, _SIZES = 7, {"1 MB": 10**6, "1 GB": 10**9}


def _files(folder: Path) -> Iterator[tuple[str, list[Path]]]:
    """A block of records is repeated, since only the file's size matters here."""
    frame = orders(1_000)
    records = json.dumps(frame.to_dicts(), default=str)[1:-1].encode()
    parts = {
        "csv": (as_csv(frame), as_csv(frame, header=False), b""),
        "json": (b'{"shop": "North", "orders": [' + records, b"," + records, b"]}"),
    }
    for kind, (start, block, end) in parts.items():
        paths = [folder / f"orders_{size}.{kind}" for size in _SIZES.values()]
        for path, size in zip(paths, _SIZES.values(), strict=True):
            with path.open("wb") as file:
                file.writelines([start, *[block] * (size // len(block)), end])
        yield kind, paths
        for path in paths:
            path.unlink()


def _until_rows_show(page: Page, path: Path) -> float:
    page.reload()
    with page.expect_file_chooser() as chooser:
        page.get_by_role("button", name="Choose files").click()
    began = time.perf_counter()
    chooser.value.set_files(path)
    page.wait_for_function("() => document.querySelector('table.data td')")
    return time.perf_counter() - began


def preview(folder: Path) -> None:
    """From choosing a file on the Import page until its typed rows show, for 1 MB and for 1 GB"""
    command = [*STREAMS, "up", "--port", "0", "--logs-level", "error", *Work(folder / "work").flags]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as service, sync_playwright() as playwright:
        try:
            page = playwright.chromium.launch(executable_path=tools.path("chromium")).new_page()
            page.goto(service.stdout.readline().split()[-1] + "&next=/import")
            for kind, paths in _files(folder):
                rounds = [[_until_rows_show(page, path) for path in paths] for _ in range(_ROUNDS)]
                medians = [statistics.median(seconds) for seconds in zip(*rounds, strict=True)]
                for size, seconds in zip(_SIZES, medians, strict=True):
                    print(f"  {f'{kind}, {size}':44}{seconds:7.2f} s  {seconds / medians[0]:5.2f} times as long")
        finally:
            service.terminate()
