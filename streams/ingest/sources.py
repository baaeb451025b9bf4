"""A path as the contents that it holds: itself, or what is packed in it."""

import bz2
import gzip
import io
import lzma
import shutil
import sys
import tarfile
import tempfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO, Any

from streams.formats.contract import Content
from streams.model import limits
from streams.model.errors import FileError

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

Opener = Callable[[], AbstractContextManager[IO[bytes]]]

_COMPRESSIONS: dict[tuple[bytes, ...], Callable[[IO[bytes]], Any]] = {
    (b"\x1f\x8b",): gzip.open,
    (b"\xfd7zXZ\0",): lzma.open,
    (b"\x28\xb5\x2f\xfd",): zstd.open,
    tuple(b"BZh%d%s" % (level, start) for level in range(1, 10) for start in (b"1AY&SY", b"\x17rE8P")): bz2.open,
}
_PACKED_SUFFIXES = {".gz", ".gzip", ".xz", ".zst", ".zstd", ".bz2", ".tgz", ".jzip"}
_DAMAGE = (EOFError, OSError, zlib.error, lzma.LZMAError, zstd.ZstdError, zipfile.BadZipFile, tarfile.TarError)
# A workbook is a zip too, but its format reads it whole.
_WORKBOOK_PARTS = {"[Content_Types].xml", "META-INF/manifest.xml"}


@dataclass(frozen=True)
class Source:
    """What one load reads."""

    # As receipts show it: orders.csv.gz, or may.zip/orders.csv.
    file: str
    # Its own name, packing included: orders.csv.gz, or orders.csv.
    name: str
    path: Path
    modified_ns: int
    content: Content
    # Of a file that holds several tables: the one meant, and the options that pick it.
    part: str | None = None
    picks: dict[str, Any] = field(default_factory=dict)


class _Bounded(io.RawIOBase):
    """A stream that ends at `size`, and reports damage or an excess over `limit` as the file's fault."""

    def __init__(self, stream: IO[bytes], size: int = sys.maxsize, limit: int = sys.maxsize) -> None:
        self._stream, self._size, self._limit = stream, size, limit

    def read(self, size: int = -1) -> bytes:
        if size < 0:
            return b"".join(iter(partial(self.read, 1 << 24), b""))
        with _as_file_error():
            data = self._stream.read(max(min(size, self._size - self.tell()), 0))
        if self.tell() > self._limit:
            raise FileError(f"it unpacks to more than {self._limit:,} bytes, which is the limit for its size")
        return data

    def readinto(self, buffer: Any) -> int:
        data = self.read(len(buffer))
        buffer[: len(data)] = data
        return len(data)

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        with _as_file_error():
            return self._stream.seek(offset, whence)

    def tell(self) -> int:
        return self._stream.tell()

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True


@contextmanager
def _as_file_error() -> Iterator[None]:
    try:
        yield
    except _DAMAGE as error:
        if isinstance(error, OSError) and error.strerror:
            raise FileError(f"it cannot be read: {error.strerror}. Check the path and its permissions") from None
        raise FileError(f"the archive is truncated or corrupt ({error}). Get a new copy of it") from None


def shown_name(path: Path, folder: Path | None = None) -> str:
    """With its subfolders, if it is within `folder`."""
    return str(path.relative_to(folder) if folder else path.name).encode(errors="replace").decode()


def open_sources(path: Path, stack: ExitStack, folder: Path | None = None) -> list[Source]:
    """The sources stay readable until `stack` closes. What is appended to the file from now on is not read."""
    with _as_file_error():
        readable = path
        if not (path.is_file() or path.is_dir()):
            # A pipe can be read only once.
            readable = _spooled(stack.enter_context(path.open("rb")), stack)
        stat = readable.stat()
        unpacker = _Unpacker(stack, max(limits.UNPACKED_BYTES, limits.UNPACKED_RATIO * stat.st_size))
        opener = partial(_open_plain, readable, stat.st_size)
        found = list(unpacker.contents(shown_name(path, folder), shown_name(path), opener, depth=0))
    if not found:
        raise FileError("the archive is empty")
    return [Source(file, file.rpartition("/")[2], path, stat.st_mtime_ns, content) for file, content in found]


@contextmanager
def _open_plain(path: Path, size: int = sys.maxsize) -> Iterator[Any]:
    with _as_file_error():
        stream = path.open("rb")
    with stream:
        yield _Bounded(stream, size)


def _spooled(stream: Any, stack: ExitStack) -> Path:
    path = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="streams-"))) / "content"
    with path.open("wb") as copy:
        shutil.copyfileobj(stream, copy)
    return path


@dataclass
class _Unpacker:
    stack: ExitStack
    # Bytes that may still be unpacked.
    room: int

    def contents(self, file: str, name: str, opener: Opener, depth: int) -> Iterator[tuple[str, Content]]:
        with opener() as stream:
            head = stream.read(512)
        unpack = next((unpack for magic, unpack in _COMPRESSIONS.items() if head.startswith(magic)), None)
        entries = self._zip if head.startswith((b"PK\x03\x04", b"PK\x05\x06")) else None
        entries = self._tar if head[257:263] in (b"ustar\0", b"ustar ") else entries
        if (unpack or entries) and depth >= limits.PACKING_DEPTH:
            raise FileError(f"it is packed more than {limits.PACKING_DEPTH} levels deep, which is the limit")
        if unpack:
            inner = PurePosixPath(name).stem if PurePosixPath(name).suffix.lower() in _PACKED_SUFFIXES else name
            yield from self.contents(file, inner, partial(self._through, opener, unpack), depth + 1)
        elif entries and (listed := entries(opener)) is not None:
            for entry, open_entry in listed:
                parts = PurePosixPath(entry).parts
                if "__MACOSX" not in parts and not parts[-1].startswith(("._", ".DS_Store", "Thumbs.db")):
                    yield from self.contents(f"{file}/{entry}", parts[-1], open_entry, depth + 1)
        else:
            yield file, Content(name, opener)

    @contextmanager
    def _through(self, opener: Callable[[], Any], unpack: Callable[[IO[bytes]], Any]) -> Iterator[Any]:
        with opener() as packed, unpack(packed) as stream:
            yield _Bounded(stream, limit=self.room)

    def _take(self, size: int) -> None:
        self.room -= size
        if self.room < 0:
            raise FileError("it unpacks to more than the limit for its size")

    def _zip(self, opener: Opener) -> list[tuple[str, Opener]] | None:
        archive = self.stack.enter_context(zipfile.ZipFile(self.stack.enter_context(opener())))
        if _WORKBOOK_PARTS & set(archive.namelist()):
            self._take(sum(entry.file_size for entry in archive.infolist()))
            return None

        @contextmanager
        def open_entry(entry: zipfile.ZipInfo) -> Iterator[Any]:
            try:
                with _as_file_error():
                    stream = archive.open(entry)
            except (RuntimeError, NotImplementedError):
                raise FileError("it has a password or an unusual compression. Unpack it first") from None
            with stream:
                yield _Bounded(stream)

        entries = [entry for entry in archive.infolist() if not entry.is_dir()]
        self._take(sum(entry.file_size for entry in entries))
        return [(entry.filename, partial(open_entry, entry)) for entry in entries]

    def _tar(self, opener: Opener) -> list[tuple[str, Opener]]:
        """A compressed tar cannot be entered in the middle, so its entries are copied out in one pass."""
        entries: list[tuple[str, Opener]] = []
        with opener() as stream, tarfile.open(fileobj=stream, mode="r:") as archive:
            for member in filter(tarfile.TarInfo.isfile, archive):
                self._take(member.size)
                copy = _spooled(archive.extractfile(member), self.stack)
                entries.append((member.name.encode(errors="replace").decode(), partial(_open_plain, copy)))
            # tarfile takes a cut between entries for the end. The real end is two blocks of zeros.
            if stream.tell() < archive.offset + 512 or any(stream.read(512)):
                raise EOFError("it has no end mark")
            while stream.read(1 << 20):
                pass
        return entries
