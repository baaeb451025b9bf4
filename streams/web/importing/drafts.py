"""Shows a draft as it is edited, and saves it."""

import secrets
from contextlib import AbstractContextManager
from functools import partial
from typing import Any

from fastapi import APIRouter, HTTPException
from pydantic import BaseModel

from streams.ingest.sources import Source
from streams.model.errors import FileError, RouteError, StreamsError
from streams.pipeline.drafts import remote, saving
from streams.pipeline.drafts.cards import card, in_plain_words
from streams.pipeline.drafts.choices import Choices
from streams.pipeline.drafts.drafting import Build, Draft
from streams.pipeline.drafts.samples import Sample, Samples
from streams.pipeline.remote.runs import run_route
from streams.pipeline.session import Sessions
from streams.pipeline.uploads.inbox import Inbox
from streams.routes.catalog import Catalog, RouteFile
from streams.web.access.accounts import User
from streams.web.access.grants import require, require_drafting
from streams.web.access.masking import masked
from streams.web.access.powers import checked_route
from streams.web.dependencies import CurrentUser, Pipeline, Uploads
from streams.web.importing.connections import require_administrator
from streams.web.importing.samples import NEEDS_WHOLE, own_sample
from streams.web.outages import answering

router = APIRouter(prefix="/api/drafts", tags=["drafts"])
# A new route is previewed under a name that nothing has, so a half-typed name of its own is no obstacle.
_UNNAMED = f"draft_{secrets.token_hex(8)}"


class Drafting(BaseModel):
    choices: Choices
    # The saved route's, when the edit began. None for a new route.
    version: str | None = None
    sample: str | None = None
    # The key of the column to suggest date formats for.
    opened: str | None = None
    # Whether saving also loads the sample's file.
    load: bool = False


def _draft(sessions: Sessions, user: User, given: Drafting, name: str) -> tuple[Draft, Sample | None]:
    require_drafting(sessions.catalog, user, None if given.version is None else name)
    sample = own_sample(given.sample, sessions, user) if given.sample else None
    if sample and sample.source:
        require_administrator(user)
    return Draft(sessions.catalog, given.choices, partial(checked_route, sessions, user, name)), sample


@router.post("")
def show_draft(given: Drafting, sessions: Pipeline, user: CurrentUser) -> dict[str, Any]:
    """The route that the choices give, with the sample's typed rows, rejects and suggestions. Nothing is saved."""
    draft, sample = _draft(sessions, user, given, _UNNAMED if given.version is None else given.choices.name)
    return card(draft, Samples(sessions.catalog).first_part(sample) if sample else None, given.opened)


@router.post("/save")
def save_draft(given: Drafting, sessions: Pipeline, user: CurrentUser, uploads: Uploads) -> dict[str, Any]:
    """Infers the untouched types from the whole file, saves the route, and may load the file. 428 asks for it."""
    catalog, samples, name = sessions.catalog, Samples(sessions.catalog), given.choices.name
    if not name:
        raise RouteError("Give the route a name")
    draft, sample = _draft(sessions, user, given, name)
    if given.load and given.version is not None:
        require(catalog, user, "run", name)
    if given.version is None:
        draft.build = partial(_sparing_tables, sessions, draft.build)
    first, whole = (samples.first_part(sample), partial(_whole, catalog, sample, name)) if sample else (None, None)
    try:
        saved = saving.save(draft, given.version, first, whole)
    except (RouteError, FileError) as error:
        raise type(error)(in_plain_words(error)) from None
    shown: dict[str, Any] = {"route": name, "version": saved.file.version, "text": masked(saved.file.text)}
    shown |= {"notices": saved.notices, "upload": None, "receipts": []}
    try:
        return shown | _loaded(sessions, user, uploads, sample, name) if sample and given.load else shown
    except StreamsError as error:
        # A refusal would say that the route is not saved, and a second try would find its name taken.
        return shown | {"notices": [*saved.notices, f"The route is saved, but not loaded. {in_plain_words(error)}"]}


def _loaded(sessions: Sessions, user: User, inbox: Inbox, sample: Sample, route: str) -> dict[str, Any]:
    # A new route's grants are known only once it is saved.
    require(sessions.catalog, user, "run", route)
    if sample.source:
        return {"receipts": [result.receipt for result in run_route(sessions, route)]}
    return {"upload": inbox.adopt(Samples(sessions.catalog).path_of(sample), sample.name, route, user.name).id}


def _sparing_tables(sessions: Sessions, build: Build, text: str) -> RouteFile:
    """A new route's name may happen to be a table's, whose rows a replacement or a window would remove."""
    file = build(text)
    removes = file.route.mode == "replace" or file.route.is_window
    if removes and answering(sessions.of(file.route)).store.tables.describe(file.table):
        raise RouteError(
            f"there is a table {file.table} already, and this mode would remove its rows. Choose another name"
        )
    return file


def _whole(catalog: Catalog, sample: Sample, route: str) -> AbstractContextManager[list[Source]]:
    if sample.source:
        return remote.whole(catalog, sample.source, route)
    if not sample.is_held:
        raise HTTPException(NEEDS_WHOLE, "Send the whole file first")
    return Samples(catalog).whole(sample)
