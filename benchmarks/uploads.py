"""A large upload, beside `streams load` of the same file."""

import re
import shutil
import statistics
import subprocess
import time
from functools import partial
from pathlib import Path

import httpx

from benchmarks.inputs import as_csv, orders
from benchmarks.timing import STREAMS, Timing, Work, in_turn, report

_BLOCK_ROWS, _BLOCKS = 1_000_000, 8


def _file(path: Path, blocks: int) -> Path:
    with path.open("wb") as file:
        for number in range(blocks):
            file.write(as_csv(orders(_BLOCK_ROWS, seed=number), header=not number))
    return path


def _upload(work: Work, path: Path, rows: int, as_form: bool, page_seconds: list[float]) -> Timing:
    """From curl's start to the receipt, with the service's peak memory. The page of loads is asked for throughout."""
    shutil.rmtree(work.folder / "database", ignore_errors=True)
    command = [*STREAMS, "up", "--port", "0", "--table", "t", "--remove-processed-files", "--logs-level", "error"]
    with subprocess.Popen([*command, *work.flags], stdout=subprocess.PIPE, text=True) as service:
        try:
            url = service.stdout.readline().split()[-1].partition("/sign-in")[0]
            token = f"Bearer {(work.folder / 'api.token').read_text().strip()}"
            pages = httpx.Client(base_url=url, headers={"Authorization": token}, timeout=60, trust_env=False)
            pages.get("/loads").raise_for_status()
            body = ["-F", f"file=@{path}"] if as_form else ["-T", path]
            curl = ["curl", "-sSf", "--noproxy", "*", "-H", f"Authorization: {token}", *body]
            began = time.perf_counter()
            with subprocess.Popen([*curl, f"{url}/api/routes/orders/files"], stdout=subprocess.DEVNULL) as sending:
                while _is_running_after_a_second(sending):
                    page_seconds.append(pages.get("/loads").raise_for_status().elapsed.total_seconds())
            seconds = time.perf_counter() - began
            peak = re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{service.pid}/status").read_text())
            work.check(rows)
        finally:
            service.terminate()
    return Timing(seconds, int(peak[1]) >> 10)


def _is_running_after_a_second(process: subprocess.Popen) -> bool:
    try:
        process.wait(1)
    except subprocess.TimeoutExpired:
        return True
    return False


def upload(folder: Path) -> None:
    """1 GB of CSV sent to `streams up` with curl while a page is polled, beside `streams load`"""
    work, rows, page_seconds = Work(folder / "work"), _BLOCKS * _BLOCK_ROWS, []
    large, small = _file(folder / "orders.csv", _BLOCKS), _file(folder / "orders_2.csv", _BLOCKS // 4)
    work.run("infer", small, "--save", "--lines-to-analyze", 100_000)
    loaded, sent, form = in_turn(
        partial(work.load, large, rows=rows),
        *(partial(_upload, work, large, rows, as_form, page_seconds) for as_form in (False, True)),
    )
    report("streams load", loaded, rows)
    report("curl -T", sent, rows, loaded)
    report("curl -F", form, rows, loaded)
    report("curl -T, a quarter of the file", _upload(work, small, rows // 4, False, []), rows // 4)
    median, longest = statistics.median(page_seconds), max(page_seconds)
    print(f"  the page of loads meanwhile: {median:.2f} s at the median, {longest:.2f} s at most")
