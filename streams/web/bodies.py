"""Request bodies streamed to disk, in flat memory: one file as it is, or the files of a multipart form."""

import asyncio
import hashlib
import re
from collections.abc import AsyncIterator, Callable
from pathlib import Path

from fastapi import HTTPException, Request
from python_multipart.exceptions import FormParserError
from python_multipart.multipart import MultipartParser, parse_options_header
from starlette.concurrency import run_in_threadpool

# Each hand-over to a thread costs a little, so pieces are gathered first.
_WRITE_BYTES = 2 << 20
_SILENCE_SECONDS, _MOST_FILES, _NAME_BYTES = 60, 1000, 255


def file_name(given: str) -> str:
    """Without any folders. It is only ever shown, and matched against routes."""
    name = re.split(r"[/\\]", given)[-1]
    if len(name.encode()) > _NAME_BYTES:
        raise HTTPException(422, f"The name {name[:80]!r}… is longer than {_NAME_BYTES} bytes. Shorten it")
    if not name.strip(". ") or re.search(r"[\x00-\x1f\x7f-\x9f]", name):
        raise HTTPException(422, f"{given[:80]!r} cannot be a file's name. Give one such as orders.csv")
    return name


async def _pour(stream: AsyncIterator[bytes], write: Callable[[bytes], object]) -> None:
    pieces: list[bytes] = []
    size = 0
    while True:
        try:
            async with asyncio.timeout(_SILENCE_SECONDS):
                piece = await anext(stream, None)
        except TimeoutError:
            raise HTTPException(408, f"Nothing came for {_SILENCE_SECONDS} seconds, so nothing was kept") from None
        pieces.append(piece or b"")
        size += len(pieces[-1])
        if size >= _WRITE_BYTES or piece is None:
            await run_in_threadpool(write, b"".join(pieces))
            pieces, size = [], 0
        if piece is None:
            return


async def write_stream(stream: AsyncIterator[bytes], path: Path) -> None:
    with path.open("wb") as file:
        await _pour(stream, file.write)


async def receive_files(request: Request, folder: Path, name: str) -> list[str]:
    """Writes the files as 0, 1, … and gives their names. `name` is that of a body that is not a form."""
    kind, options = parse_options_header(request.headers.get("content-type"))
    if kind != b"multipart/form-data":
        name = file_name(name)
        await write_stream(request.stream(), folder / "0")
        return [name]
    try:
        form = _Form(folder, options.get(b"boundary", b""))
        await _pour(request.stream(), form.parser.write)
    except FormParserError as error:
        raise HTTPException(400, f"The multipart form is malformed ({error}), so nothing was kept") from None
    if not form.is_complete:
        raise HTTPException(400, "The multipart form ends before its last boundary, so nothing was kept")
    if not form.names:
        raise HTTPException(422, "The form has no file. Send one as in: curl -F file=@orders.csv")
    return form.names


def digest_of(folder: Path, count: int) -> str:
    """Of the files' content alone: a retry may come with another boundary, or another name."""
    digest = hashlib.sha256()
    for number in range(count):
        with (folder / str(number)).open("rb") as file:
            digest.update(hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()


class _Form:
    """Starlette's own parser would write each file to the system's temporary folder first."""

    def __init__(self, folder: Path, boundary: bytes) -> None:
        self.names: list[str] = []
        self.is_complete = False
        self._folder, self._header, self._value = folder, bytearray(), bytearray()
        self._path: Path | None = None
        self.parser = MultipartParser(
            boundary,
            {
                "on_header_field": lambda data, start, end: self._header.extend(data[start:end]),
                "on_header_value": lambda data, start, end: self._value.extend(data[start:end]),
                "on_header_end": self._end_header,
                "on_part_data": self._write,
                "on_part_end": lambda: setattr(self, "_path", None),
                "on_end": lambda: setattr(self, "is_complete", True),
            },
        )

    def _end_header(self) -> None:
        if self._header.lower() == b"content-disposition":
            self._begin(parse_options_header(bytes(self._value))[1])
        self._header.clear()
        self._value.clear()

    def _begin(self, disposition: dict[bytes, bytes]) -> None:
        if b"filename" not in disposition:
            # Passed over, a field such as wait or force would seem to have been heeded.
            field = disposition.get(b"name", b"").decode(errors="replace")
            raise HTTPException(422, f"The form's field {field!r} is no file. Options go into the address, after a ?")
        if len(self.names) == _MOST_FILES:
            raise HTTPException(413, f"The form has more than {_MOST_FILES:,} files. Send them as one archive")
        self._path = self._folder / str(len(self.names))
        self.names.append(file_name(disposition[b"filename"].decode(errors="replace")))
        self._path.touch()

    def _write(self, data: bytes, start: int, end: int) -> None:
        if self._path is None:
            raise FormParserError("a part has no Content-Disposition")
        with self._path.open("ab") as file:
            file.write(memoryview(data)[start:end])
