"""Takes in the files that routes are set up from."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Annotated, Any

from fastapi import APIRouter, Depends, HTTPException, Query, Request
from fastapi.concurrency import run_in_threadpool

from streams.model.errors import FileError
from streams.model.names import unique
from streams.pipeline.drafts.cards import in_plain_words
from streams.pipeline.drafts.samples import NeedsWholeError, Sample, Samples
from streams.routes import naming
from streams.routes.catalog import Catalog
from streams.web.access.accounts import User
from streams.web.access.grants import NotFoundError, require_drafting
from streams.web.bodies import file_name, write_stream
from streams.web.dependencies import CurrentUser, Pipeline

router = APIRouter(prefix="/api/samples", tags=["drafts"])
FileName = Annotated[str, Query(min_length=1, max_length=255, description="The file's name.")]
NEEDS_WHOLE = 428


def own_sample(id: str, sessions: Pipeline, user: CurrentUser) -> Sample:
    if sample := Samples(sessions.catalog).get(id, user.name):
        return sample
    raise NotFoundError("The sample is gone. Add the file again")


OwnSample = Annotated[Sample, Depends(own_sample)]


def free_name(catalog: Catalog, file_name: str) -> str:
    """For a new route of that file."""
    return unique([naming.series_name(file_name)], catalog.names())[0]


def described(catalog: Catalog, sample: Sample) -> dict[str, Any]:
    shown = sample.model_dump(include={"id", "name", "size", "entries", "source"})
    return shown | {"isCut": sample.is_cut, "route": free_name(catalog, sample.name)}


async def _receive(request: Request, catalog: Catalog, sample: Sample) -> None:
    request.state.body_limit = catalog.defaults().max_upload_bytes
    await write_stream(request.stream(), Samples(catalog).path_of(sample))


@asynccontextmanager
async def received(request: Request, catalog: Catalog, user: User, name: str, size: int = 0) -> AsyncIterator[Sample]:
    """The request's body, as the file of a new sample. After a failure nothing of it is kept."""
    with Samples(catalog).adding(user.name, file_name(name), size) as sample:
        await _receive(request, catalog, sample)
        try:
            yield sample
        except NeedsWholeError as error:
            raise HTTPException(NEEDS_WHOLE, in_plain_words(error)) from None
        except FileError as error:
            raise FileError(in_plain_words(error)) from None


@router.post("", status_code=201)
async def add_sample(
    request: Request, sessions: Pipeline, user: CurrentUser, name: FileName, size: int = 0, route: str | None = None
) -> list[dict[str, Any]]:
    """Keeps the body for drafts: a whole file, or the first MiB of one of `size` bytes. 428 asks for all of it."""
    catalog = sessions.catalog
    await run_in_threadpool(require_drafting, catalog, user, route)
    async with received(request, catalog, user, name, size) as sample:
        return [described(catalog, found) for found in await run_in_threadpool(Samples(catalog).take, sample)]


@router.put("/{id}", status_code=204)
async def complete_sample(request: Request, sessions: Pipeline, sample: OwnSample) -> None:
    """Takes the whole of a file of which only the start was sent."""
    samples = Samples(sessions.catalog)
    if sample.is_held:
        return
    await _receive(request, sessions.catalog, sample)
    if samples.path_of(sample).stat().st_size != sample.size:
        raise FileError(f"{sample.name} has changed since its sample was taken. Add it again")
    samples.store(sample.model_copy(update={"is_held": True}))


@router.delete("/{id}", status_code=204)
def remove_sample(sessions: Pipeline, sample: OwnSample) -> None:
    Samples(sessions.catalog).remove(sample)
