"""The files that people are setting routes up for, kept in the work folder while they do.

Of a text file the first bytes are enough for a preview, so the rest need not arrive until the route is saved.
"""

import re
import secrets
import shutil
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from functools import lru_cache
from pathlib import Path, PurePosixPath
from typing import Literal

from pydantic import BaseModel

from streams.formats.contract import Content
from streams.ingest.fetched import Origin
from streams.ingest.sources import Source, open_sources
from streams.model.errors import FileError
from streams.pipeline.drafts.guides import is_binary
from streams.pipeline.drafts.heads import mended
from streams.routes import documents, naming
from streams.routes.catalog import Catalog

SAMPLE_BYTES = 512 << 10
# What to send of a file first. It unpacks to a sample, whatever the compression.
HEAD_BYTES = 1 << 20
_LIFE_SECONDS = 24 * 3600
_MOST_A_PERSON, _MOST_ENTRIES = 100, 30


class NeedsWholeError(FileError):
    """The file's first bytes are not enough for this."""


class Sample(BaseModel):
    version: Literal[1] = 1
    id: str
    owner: str
    # The file's own name and size, and its name once unpacked.
    name: str
    size: int
    unpacked_name: str = ""
    # Whether all of the file is here, and whether the sample is less than all of it.
    is_held: bool = False
    is_cut: bool = False
    # The files in it, if it is an archive of one series.
    entries: int = 1
    # Where a route can fetch it, if it came through a connection.
    source: str | None = None


class Samples:
    def __init__(self, catalog: Catalog) -> None:
        self._catalog, self._folder = catalog, catalog.root / "samples"

    @contextmanager
    def adding(self, owner: str, name: str, size: int) -> Iterator[Sample]:
        """Write the file or its first bytes to `path_of` it, and then `take` it. After a failure nothing is left."""
        self._sweep(owner)
        sample = Sample(id=secrets.token_hex(16), owner=owner, name=name, size=size)
        self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        (self._folder / sample.id).mkdir()
        try:
            yield sample
        except BaseException:
            self.remove(sample)
            raise

    def path_of(self, sample: Sample) -> Path:
        """Of the name, only plain extensions are kept, which formats take as hints."""
        extensions = re.search(r"(?:\.[A-Za-z0-9]{1,8}){0,2}\Z", sample.name[1:])
        return self._folder / sample.id / f"file{extensions[0] if extensions else ''}"

    def take(self, sample: Sample) -> list[Sample]:
        """An archive of unlike files gives a sample of each."""
        sample.is_held = (size := self.path_of(sample).stat().st_size) >= sample.size
        sample.size = max(sample.size, size)
        try:
            with self.whole(sample) as sources:
                if len({naming.series_name(source.name) for source in sources}) > 1 and not sample.source:
                    return self._split(sample, sources)
                sample.entries, sample.unpacked_name = len(sources), sources[0].content.name
                self._cut(sample, sources[0].content)
        except FileError:
            if sample.is_held:
                raise
            raise NeedsWholeError("a file of this kind can only be read as a whole. Send all of it") from None
        self.store(sample)
        return [sample]

    def _cut(self, sample: Sample, content: Content) -> None:
        path = self._folder / sample.id / "sample"
        with content.open() as stream:
            head = stream.read(SAMPLE_BYTES + 1)
            if not is_binary(head):
                sample.is_cut = len(head) > SAMPLE_BYTES or not sample.is_held
                path.write_bytes(mended(head[:SAMPLE_BYTES]) if sample.is_cut else head)
            elif not sample.is_held:
                raise FileError
            else:
                with path.open("wb") as copy:
                    copy.write(head)
                    shutil.copyfileobj(stream, copy)

    def _split(self, archive: Sample, sources: list[Source]) -> list[Sample]:
        if len(sources) > _MOST_ENTRIES:
            raise FileError(f"it holds {len(sources):,} unlike files. Unpack it, and import {_MOST_ENTRIES} at a time")
        found = []
        with ExitStack() as stack:
            for source in sources:
                entry = stack.enter_context(self.adding(archive.owner, source.content.name, 0))
                with source.content.open() as stream, self.path_of(entry).open("wb") as copy:
                    shutil.copyfileobj(stream, copy)
                found += self.take(entry)
        self.remove(archive)
        return found

    def store(self, sample: Sample) -> None:
        documents.write(self._folder / sample.id / "sample.json", sample.model_dump_json())

    def get(self, id_: str, owner: str) -> Sample | None:
        """None if it is gone, or is another person's."""
        text = documents.read_text(self._folder / id_ / "sample.json") if re.fullmatch("[0-9a-f]{32}", id_) else ""
        return sample if text and (sample := Sample.model_validate_json(text)).owner == owner else None

    def first_part(self, sample: Sample) -> Source:
        content = _content(self._folder / sample.id / "sample", sample.unpacked_name)
        return Source(sample.name, sample.name, Path(sample.name), 0, content, origin=self._origin(sample))

    @contextmanager
    def whole(self, sample: Sample) -> Iterator[list[Source]]:
        """All that is here of the file, under its own name."""
        with ExitStack() as stack:
            sources = open_sources(self.path_of(sample), stack)
            yield [replace(_renamed(source, sample.name), origin=self._origin(sample)) for source in sources]

    def _origin(self, sample: Sample) -> Origin:
        """An expression's `filePath` would otherwise be a path of the server."""
        return Origin(f"upload:{sample.name}", self._catalog, None)

    def remove(self, sample: Sample) -> None:
        shutil.rmtree(self._folder / sample.id, ignore_errors=True)

    def _sweep(self, owner: str) -> None:
        """Removes what was abandoned, and a person's oldest once they have too many."""
        own = []
        for folder in self._folder.glob("*"):
            with suppress(FileNotFoundError):
                if (changed := folder.stat().st_mtime) < time.time() - _LIFE_SECONDS:
                    shutil.rmtree(folder, ignore_errors=True)
                elif sample := self.get(folder.name, owner):
                    own.append((changed, sample))
        for _, sample in sorted(own, key=lambda pair: pair[0])[:-_MOST_A_PERSON]:
            self.remove(sample)


@lru_cache(maxsize=4)
def _content(path: Path, name: str) -> Content:
    """The same object each time, since a workbook's cells are remembered for as long as that lives."""
    return Content(name, lambda: path.open("rb"))


def _renamed(source: Source, name: str) -> Source:
    stored = source.path.name
    if source.file != stored:
        return replace(source, file=source.file.replace(stored, name, 1))
    unpacked = name if source.content.name == stored else PurePosixPath(name).stem
    return replace(source, file=name, name=name, content=replace(source.content, name=unpacked))
