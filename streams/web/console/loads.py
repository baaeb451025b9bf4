"""Loads: their list with its chart, and each one's receipt."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Request, Response

from streams.formats.registry import FORMATS
from streams.model.receipt import Receipt, Status
from streams.pipeline.session import Session
from streams.store import browsing
from streams.store.errors import QueryError
from streams.store.ledger import Entry
from streams.web.access.grants import visible
from streams.web.access.sight import Sight
from streams.web.api import loads, uploads
from streams.web.api.loads import LoadId, Number, Span
from streams.web.dependencies import Seen, Uploads
from streams.web.pages import render

router = APIRouter(include_in_schema=False)
_PAGE = 25


def _share(session: Session, entry: Entry) -> float | None:
    """How much of its file is stored. Only in text is a row's identity a place in the file."""
    plan = entry.parsed_plan
    if entry.size and plan.guarded and not FORMATS[plan.dialect["format"]].magic:
        # A staging table may be gone at any moment.
        with suppress(QueryError):
            return browsing.reach(session.store.database, plan.table, entry.load) / entry.size
    return None


def progress(sight: Sight, receipts: list[Receipt]) -> dict[int, float | None]:
    """For each file in flight. A topic's lines have no end to come closer to."""
    found = (sight.load(receipt.load) for receipt in receipts if receipt.status == Status.LOADING and receipt.size)
    return {entry.load: _share(session, entry) for session, entry in found}


@dataclass
class Listing:
    sight: Seen
    inbox: Uploads
    span: Span = "day"
    before: Number = None

    def of(self, route: str | None, status: Status | None = None) -> dict[str, Any]:
        """What load_list.html shows."""
        found = loads.list_loads(self.sight, route, status, self.before, _PAGE + 1)
        begun = {receipt.file for receipt in found if receipt.status == Status.LOADING}
        waiting = [each for each in uploads.waiting_uploads(self.sight, self.inbox) if route in (None, each.route)]
        return {
            "waiting": [name for upload in waiting for name in upload.names if name not in begun],
            "receipts": found[:_PAGE],
            "has_older": len(found) > _PAGE,
            "progress": progress(self.sight, found),
            "periods": loads.over_time(self.sight, route, self.span),
            "span": self.span,
        }


Listed = Annotated[Listing, Depends()]


@router.get("/loads")
def loads_page(request: Request, listing: Listed, route: str = "", status: Status | None = None) -> Response:
    choices = {"routes": visible(listing.sight.catalog, listing.sight.user), "statuses": list(Status)}
    return render(request, "loads.html", **choices, **listing.of(route or None, status))


@router.get("/loads/{load}")
def load_page(request: Request, load: LoadId, sight: Seen, line: Number = None) -> Response:
    receipt, table = loads.get_load(load, sight), loads.rows_of_load(load, sight, line, _PAGE)
    return render(request, "load.html", receipt=receipt, table=table, line=line, progress=progress(sight, [receipt]))
