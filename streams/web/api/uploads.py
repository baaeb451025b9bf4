"""Taking files and lines in."""

import asyncio
import time
from dataclasses import dataclass
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Depends, Header, Path, Query, Request, Response
from fastapi.concurrency import contextmanager_in_threadpool, run_in_threadpool
from pydantic import BaseModel

from streams.model.errors import FileError, OutageError
from streams.model.receipt import Receipt
from streams.pipeline.uploads.inbox import Upload
from streams.routes import documents
from streams.routes.catalog import RouteFile
from streams.web import bodies
from streams.web.access.grants import ForbiddenError, NotFoundError, allows, may_create, require
from streams.web.access.powers import checked_route
from streams.web.access.sight import Sight
from streams.web.dependencies import Seen, Uploads

router = APIRouter(prefix="/api", tags=["uploads"])
Force = Annotated[bool, Query(description="Load a file even if its content is in the table already.")]


class Outcome(BaseModel):
    id: str
    route: str | None
    names: list[str]
    status: Literal["waiting", "done", "failed"]
    detail: str
    receipts: list[Receipt]


def _described(*kinds: str) -> dict[str, Any]:
    """The body is read as a stream, so FastAPI cannot tell what it is."""
    binary = {"type": "string", "format": "binary"}
    form = {"type": "object", "properties": {"file": {"type": "array", "items": binary}}}
    content = {kind: {"schema": form if kind.startswith("multipart") else binary} for kind in kinds}
    responses = {
        202: {"model": Outcome, "description": "Safe on disk, and still to be loaded. Poll the Location."},
        409: {"description": "The Idempotency-Key came before with other content."},
        413: {"description": "Larger than maxUploadBytes."},
        422: {"description": "It could not be loaded, and `detail` says why."},
        429: {"description": "More than maxUploads are in hand."},
    }
    return {"responses": responses, "openapi_extra": {"requestBody": {"required": True, "content": content}}}


@dataclass
class Intake:
    request: Request
    response: Response
    sight: Seen
    inbox: Uploads
    wait: Annotated[float, Query(ge=0, description="Seconds to wait for the receipts; 0 to poll for them.")] = 300
    idempotency_key: Annotated[
        str | None, Header(max_length=255, description="A retry with the same key adds nothing.")
    ] = None

    async def take(self, route: str | None, kind: Literal["files", "lines"], name: str, force: bool = False) -> Outcome:
        await run_in_threadpool(self._admit, route)
        async with contextmanager_in_threadpool(self.inbox.arriving()) as folder:
            names = await bodies.receive_files(self.request, folder, name)
            if kind == "lines" and (len(names) > 1 or not (folder / "0").stat().st_size):
                raise FileError("Send one or more lines as the request's body")
            upload = Upload(kind=kind, route=route, user=self.sight.user.name, names=names, force=force)
            if self.idempotency_key:
                digest = await run_in_threadpool(bodies.digest_of, folder, len(names))
                upload = upload.keyed(self.idempotency_key, digest)
            await run_in_threadpool(self._make_route, route, names[0])
            upload = await run_in_threadpool(self.inbox.accept, folder, upload)
        upload = await self._awaited(upload)
        self.response.status_code = {"done": 200, "waiting": 202, "failed": 422}[upload.status]
        self.response.headers["Location"] = f"/api/uploads/{upload.id}"
        try:
            return await run_in_threadpool(_outcome, self.sight, upload)
        except OutageError:
            # A refusal would invite the sender to send again what is stored.
            return Outcome(**upload.model_dump(), receipts=[])

    def _admit(self, route: str | None) -> None:
        """Refuses what it can before any of the body is read."""
        catalog, user = self.sight.catalog, self.sight.user
        if route is None and not user.is_admin:
            raise ForbiddenError("Only an administrator may leave the route to the file's name. Name the route")
        if route and not self._new_route(route, ""):
            require(catalog, user, "run", route)
            catalog.get(route)
        self.request.state.body_limit = int(catalog.defaults().max_upload_bytes)

    def _new_route(self, route: str, name: str) -> RouteFile | None:
        """Inference would make one that grants nothing, so whoever is no administrator gets theirs first."""
        catalog, user = self.sight.catalog, self.sight.user
        if user.is_admin or not may_create(user) or catalog.path_of(route).exists() or not catalog.defaults().auto:
            return None
        return checked_route(self.sight.sessions, user, route, documents.new_route(route, name, {}))

    def _make_route(self, route: str | None, name: str) -> None:
        catalog = self.sight.catalog
        if route and not catalog.path_of(route).exists():
            with catalog.locked(f"route {route}"):
                if file := self._new_route(route, name):
                    catalog.save(file)
        # A long upload may have outlasted its grant, or another user may have taken the name.
        require(catalog, self.sight.user, "run", route or "")

    async def _awaited(self, upload: Upload) -> Upload:
        deadline, pause = time.monotonic() + self.wait, 0.01
        while upload.status == "waiting" and time.monotonic() < deadline and not self.request.app.state.is_stopping():
            await asyncio.sleep(pause := min(pause * 1.1, 0.1))
            latest = await run_in_threadpool(self.inbox.get, upload.id)
            upload = latest or upload
        return upload


Taking = Annotated[Intake, Depends()]


def _outcome(sight: Sight, upload: Upload) -> Outcome:
    receipts: dict[int, Receipt] = {}
    for session in sight.databases(upload.route) if upload.loads else ():
        receipts |= {receipt.load: receipt for receipt in session.store.ledger.receipts(loads=upload.loads)}
    return Outcome(**upload.model_dump(), receipts=[receipts[load] for load in upload.loads if load in receipts])


@router.put("/routes/{route}/files/{name}", **_described("application/octet-stream"))
async def put_file(route: str, name: str, intake: Taking, force: Force = False) -> Outcome:
    """Load a file, as in `curl -T orders.csv .../files/`. A route that does not exist is inferred."""
    return await intake.take(route, "files", name, force)


@router.post("/routes/{route}/files", **_described("multipart/form-data", "application/octet-stream"))
async def post_files(route: str, intake: Taking, name: str = "upload", force: Force = False) -> Outcome:
    """Load the files of a form, or the body as one file called `name`."""
    return await intake.take(route, "files", name, force)


@router.put("/routes/{route}/files", include_in_schema=False)
async def put_files(route: str, intake: Taking, name: str = "upload", force: Force = False) -> Outcome:
    """Without a slash at the end of the address, `curl -T` sends no name."""
    return await intake.take(route, "files", name, force)


@router.put("/files/{name}", **_described("application/octet-stream"))
async def put_file_by_name(name: str, intake: Taking, force: Force = False) -> Outcome:
    """Load a file under the route that its name points to, as `streams load` does. For administrators."""
    return await intake.take(None, "files", name, force)


@router.post("/routes/{route}/lines", **_described("text/plain"))
async def post_lines(route: str, intake: Taking) -> Outcome:
    """Load lines, as `streams publish` does. The same lines posted twice are stored twice, unless a key says not to."""
    return await intake.take(route, "lines", "posted lines")


@router.get("/uploads")
def waiting_uploads(sight: Seen, inbox: Uploads) -> list[Outcome]:
    """The uploads that are accepted and not finished, the oldest first."""
    waiting = [upload for upload in inbox.waiting() if upload.status == "waiting"]
    return [_outcome(sight, each) for each in waiting if allows(sight.catalog, sight.user, "view", each.route or "")]


@router.get("/uploads/{upload}")
def get_upload(upload: Annotated[str, Path(pattern="^[0-9a-f]{32}$")], sight: Seen, inbox: Uploads) -> Outcome:
    """What has become of an upload of the last seven days."""
    if (found := inbox.get(upload)) is None:
        raise NotFoundError(f"There is no upload {upload}")
    require(sight.catalog, sight.user, "view", found.route or "", f"upload {upload}")
    return _outcome(sight, found)
